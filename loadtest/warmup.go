package loadtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/loadtest/internal/clients"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
	"github.com/sheaf-archive/sheaf/loadtest/internal/server"
	"github.com/sheaf-archive/sheaf/loadtest/internal/visitors"
)

const staticFile = "static.bin"

// warmUp tries the configuration, learns what a whole harvest holds, brings the
// files into the page cache and finds the capacity. written is 0 for a user's site.
func (e *experiment) warmUp(ctx context.Context, root string, written int) error {
	e.say("Warming up")
	s, err := e.bench.Start(ctx, e.serverConfig(row{plugins: e.config.Plugins}))
	if err != nil {
		return err
	}
	defer s.Stop()
	err = e.survey(s.Life, root)
	if err == nil {
		err = e.findReachable(s.Life, written)
	}
	if err == nil {
		err = e.findCapacity(s.Life)
	}
	return deathOr(s, err)
}

// deathOr prefers the server's end to the errors that follow from it.
func deathOr(s *server.Server, err error) error {
	if err != nil {
		_ = wait.For(s.Life, deathNotice) // the cause is looked at next
	}
	if cause := context.Cause(s.Life); cause != nil {
		return cause
	}
	return err
}

func (e *experiment) survey(ctx context.Context, root string) error {
	var files []visitors.File
	// oai_didl is a CRATE without plugins.
	whole, err := e.list("ListRecords", crate.PrefixDIDL).Each(func(identifier string) error {
		u, err := url.Parse(identifier)
		if err != nil {
			return err
		}
		info, err := os.Stat(filepath.Join(root, filepath.FromSlash(u.Path)))
		if err != nil {
			return err
		}
		e.identifiers, files = append(e.identifiers, identifier), append(files, visitors.File{URL: identifier, Size: info.Size()})
		e.results.Site.Files, e.results.Site.Bytes = len(files), e.results.Site.Bytes+info.Size()
		return nil
	})(ctx)
	switch {
	case errors.Is(err, clients.ErrNoRecords):
		return fmt.Errorf("the endpoint lists nothing in %s; name the folder that holds the site's files with --site", root)
	case err != nil:
		return fmt.Errorf("the first harvest failed: %w", err)
	}
	slices.Sort(e.identifiers)
	e.crowd = visitors.Crowd{Mix: visitors.NewMix(files, e.Seed), Seed: e.Seed, Transport: func() *http.Transport { return clients.Transport(e.bench.Address) }}
	if slices.ContainsFunc(e.rows, func(r row) bool { return r.Name == results.Static }) {
		return writeNoise(e.bench.SideDir, whole.Bytes)
	}
	return nil
}

func writeNoise(dir string, size int64) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, staticFile))
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(rand.NewChaCha8([32]byte{}), size), make([]byte, 1<<20))
	// Synced now, or the disk would be at work during some row.
	return errors.Join(err, file.Sync(), file.Close())
}

// findReachable sets what each crawler must find. Links lead to all of the
// paper's site; on any other, a crawler is held to its own first result.
func (e *experiment) findReachable(ctx context.Context, written int) error {
	e.reachable = map[string]int{}
	for _, r := range e.rows {
		switch _, known := e.reachable[r.Name]; {
		case r.Group != results.Crawls || known:
		case r.Name == results.Harvest:
			e.reachable[r.Name] = len(e.identifiers)
		case written > 0:
			e.reachable[r.Name] = written
		default:
			// A crawl that fails here will fail its row, and tell why there.
			first, _ := e.crawler(r)(ctx)
			e.reachable[r.Name] = first.Items
		}
	}
	return e.clearScratch()
}

func (e *experiment) findCapacity(ctx context.Context) (err error) {
	if e.Rate > 0 {
		e.results.Capacity.Rate = e.Rate
		return nil
	}
	e.say("Finding the server's capacity")
	e.results.Capacity, err = visitors.FindCapacity(func(rate int) (results.Visits, error) {
		trial := e.crowd.During(ctx, rate, func() { _ = wait.For(ctx, e.pace.trial) })
		return trial, ctx.Err()
	})
	if err == nil {
		e.say("Full load is %s", e.results.Capacity)
	}
	return err
}
