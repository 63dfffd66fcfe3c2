package opensearch

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/search/internal/bm25"
)

//go:embed index.json
var definition string

// The index is an alias for its name with this version of the definition. A write
// to a missing alias fails, where one to a missing index would create it wrongly.
const versionSuffix = "-1"

// CapturesPerShard keeps a shard at about 25 GB, if a capture and its links take 5 kB.
const CapturesPerShard = 5_000_000

// OpenSearch allows no more shards in an index.
const maxShards = 1024

// Shards says how an index is divided.
type Shards struct {
	// Now cannot change while the index has documents.
	Now int
	// Planned is the least number that the index gets when it is next emptied.
	Planned int
}

func shardsFor(captures int64) int {
	return int(min(1+(max(captures, 1)-1)/CapturesPerShard, maxShards))
}

// Prepare checks the server's version, and creates the index with one shard if it is
// missing. The URL's path is its name.
func Prepare(ctx context.Context, url string) error {
	return withClient(url, func(c *client) error { return c.prepare(ctx, 1) })
}

// PrepareFor is Prepare with enough shards for so many captures. An index that exists
// keeps its shards until it is emptied, and remembers the new number.
func PrepareFor(ctx context.Context, url string, captures int64) error {
	return withClient(url, func(c *client) error {
		if err := c.prepare(ctx, shardsFor(captures)); err != nil {
			return err
		}
		return c.order(ctx, http.MethodPut, c.path()+"/_mapping", fmt.Appendf(nil, `{"_meta":{"planned_shards":%d}}`, shardsFor(captures)))
	})
}

// ShardsOf asks about the index at a URL.
func ShardsOf(ctx context.Context, url string) (shards Shards, err error) {
	err = withClient(url, func(c *client) error {
		shards, err = c.shards(ctx)
		return err
	})
	return shards, err
}

func withClient(url string, use func(*client) error) error {
	c, err := newClient(url)
	if err != nil {
		return err
	}
	err = use(c)
	return errors.Join(err, c.sdk.Close())
}

// Empty replaces the index with one that has nothing. It has the planned number of
// shards, or more if the archive has outgrown that.
func (x *Index) Empty(ctx context.Context) error {
	shards, err := x.shards(ctx)
	if err != nil && !isFault(err, "index_not_found_exception") {
		return err
	}
	files, err := x.archive.Files(ctx)
	if err != nil {
		return err
	}
	var captures int64
	for _, file := range files {
		captures += int64(file.Captures)
	}
	if err := x.order(ctx, http.MethodDelete, x.path()+"?ignore_unavailable=true", nil); err != nil {
		return err
	}
	return x.create(ctx, max(shards.Planned, shardsFor(captures)))
}

// path is that of the index itself, and not of its alias.
func (c *client) path() string { return "/" + c.name + versionSuffix }

func (c *client) prepare(ctx context.Context, shards int) error {
	isKnown, err := c.checkVersion(ctx)
	if err != nil {
		return err
	}
	if err := c.create(ctx, shards); err != nil || isKnown {
		return err
	}
	return c.trySearch(ctx)
}

func (c *client) create(ctx context.Context, shards int) error {
	filled := strings.NewReplacer(
		"$NAME", c.name, "$SHARDS", fmt.Sprint(shards),
		"$MOST", fmt.Sprint(bm25.MaxCount), "$K", fmt.Sprint(bm25.Saturation), "$B", fmt.Sprint(bm25.LengthEffect),
	).Replace(definition)
	err := c.order(ctx, http.MethodPut, c.path(), []byte(filled))
	if isFault(err, "resource_already_exists_exception") {
		return nil
	}
	return err
}

type indexDescription struct {
	Settings struct {
		Index struct {
			Shards int `json:"number_of_shards,string"`
		}
	}
	Mappings struct {
		Meta struct {
			PlannedShards int `json:"planned_shards"`
		} `json:"_meta"`
	}
}

func (c *client) shards(ctx context.Context) (Shards, error) {
	indexes, err := call[map[string]indexDescription](ctx, c, http.MethodGet, c.path(), nil)
	index := indexes[c.name+versionSuffix]
	now := index.Settings.Index.Shards
	return Shards{Now: now, Planned: cmp.Or(index.Mappings.Meta.PlannedShards, now)}, err
}
