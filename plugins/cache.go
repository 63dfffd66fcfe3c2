package plugins

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sheaf-archive/sheaf/plugins/internal/diskcache"
)

// A Cache keeps results on disk, by the content's digest, its served type and
// extension, and the rule's [Rule.Identity]. It keeps no failures, and of several
// callers who want the same result at once only one does the work.
//
// A Cache may be shared between Runners. If its disk fails, it just misses.
type Cache struct {
	store   *diskcache.Store
	flights singleflight.Group
}

// OpenCache opens or makes a cache in a folder of its own, which no other
// process may use.
func OpenCache(dir string, maxBytes int64, log *slog.Logger) (*Cache, error) {
	store, err := diskcache.Open(dir, maxBytes, log)
	if err != nil {
		return nil, fmt.Errorf("opening the plugin cache in %s: %w", dir, err)
	}
	return &Cache{store: store}, nil
}

// Resize sets a new bound.
func (c *Cache) Resize(maxBytes int64) { c.store.Resize(maxBytes) }

// Clear removes every result, from the disk too.
func (c *Cache) Clear() error { return c.store.Clear() }

// Close saves the cache. One that was not closed starts empty next time.
func (c *Cache) Close() error { return c.store.Close() }

func cacheKey(rule Rule, r *Resource) string {
	circumstances := sha256.Sum256([]byte(r.ContentType + "\x00" + r.Extension + "\x00" + rule.Identity()))
	return string(r.SHA256[:]) + string(circumstances[:16])
}

// get returns a result for each rule. That of a miss has a zero Generated.
func (c *Cache) get(r *Resource, rules ...Rule) []Result {
	results := make([]Result, len(rules))
	if c == nil {
		return results
	}
	keys := make([]string, len(rules))
	for i, rule := range rules {
		keys[i] = cacheKey(rule, r)
	}
	for i, stored := range c.store.Get(keys...) {
		results[i] = decodeResult(stored)
		results[i].Name, results[i].Version = rules[i].Name, rules[i].Plugin.Version()
	}
	return results
}

// fill returns what run gives, here or for another caller, and keeps it.
func (c *Cache) fill(ctx context.Context, rule Rule, r *Resource, run func() Result) Result {
	if c == nil {
		return run()
	}
	for key := cacheKey(rule, r); ; {
		flight := c.flights.DoChan(key, func() (any, error) {
			result := c.get(r, rule)[0] // a flight may just have landed
			if result.Generated.IsZero() {
				if result = run(); result.Err == nil {
					c.store.Put(key, encodeResult(result))
				}
			}
			return result, nil
		})
		select {
		case landed := <-flight:
			if result, _ := landed.Val.(Result); !errors.Is(result.Err, errCallerLeft) || ctx.Err() != nil {
				return result
			}
		case <-ctx.Done():
			return Result{Err: errCallerLeft}
		}
	}
}

// A stored result is its time, one of these, its output, and a checksum of all
// that. XML goes into records unparsed, so damage must show here.
const (
	storedText = 't'
	storedXML  = 'x'
)

func encodeResult(r Result) []byte {
	stored := binary.BigEndian.AppendUint64(nil, uint64(r.Generated.UnixNano()))
	if r.XML == nil {
		stored = append(append(stored, storedText), r.Text...)
	} else {
		stored = append(append(stored, storedXML), r.XML...)
	}
	return binary.BigEndian.AppendUint32(stored, crc32.ChecksumIEEE(stored))
}

func decodeResult(stored []byte) (r Result) {
	const timeSize = 8
	end := len(stored) - crc32.Size
	if end <= timeSize || crc32.ChecksumIEEE(stored[:end]) != binary.BigEndian.Uint32(stored[end:]) {
		return r
	}
	r.Generated = time.Unix(0, int64(binary.BigEndian.Uint64(stored)))
	if output := stored[timeSize+1 : end : end]; stored[timeSize] == storedText {
		r.Text = string(output)
	} else {
		r.XML = output
	}
	return r
}
