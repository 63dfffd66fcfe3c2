package loadtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/loadtest/internal/clients"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
	"github.com/sheaf-archive/sheaf/loadtest/internal/server"
)

// How many files an incremental harvest finds changed.
const changes = 10

func (e *experiment) serverConfig(r row) *caddymodule.Config {
	if r.Name == results.PlainCaddy {
		return nil
	}
	config := e.config
	config.Plugins, config.Budget, config.CacheOff = r.plugins, r.Budget, r.Name != results.Cached
	if len(r.plugins) == 0 {
		config.Plugins = pluginSet{{Name: "none"}}
	}
	return &config
}

func (e *experiment) list(verb, prefix string) clients.List {
	return clients.List{Address: e.bench.Address, Path: server.EndpointPath, Verb: verb, Prefix: prefix}
}

// harvestOf returns nil for a row without one. No server may be running.
func (e *experiment) harvestOf(ctx context.Context, r row) (clients.Harvest, error) {
	switch {
	case r.Group == results.NoHarvest:
		return nil, nil
	case r.Group == results.Crawls:
		return atLeast(e.reachable[r.Name], e.crawler(r)), nil
	case r.Name == results.Static:
		return clients.Download(e.bench.SideAddress, "/"+staticFile), nil
	case r.Name == results.Identifiers:
		return e.list("ListIdentifiers", r.prefix).Exactly(e.identifiers), nil
	case r.Name == results.Incremental:
		return e.incremental(ctx, r)
	}
	return e.list("ListRecords", r.prefix).Exactly(e.identifiers), nil
}

func (e *experiment) scratch() string { return filepath.Join(e.folder.work, "harvests") }

func (e *experiment) clearScratch() error { return os.RemoveAll(e.scratch()) }

func (e *experiment) crawler(r row) clients.Harvest {
	switch r.Name {
	case results.Crawl:
		return clients.Crawl(e.bench.Address)
	case results.Harvest:
		return clients.Sheaf(e.Program, e.bench.Address, e.scratch())
	}
	return clients.Wget(e.bench.Address, e.scratch(), r.Name == results.WgetWARC)
}

func atLeast(items int, crawl clients.Harvest) clients.Harvest {
	return func(ctx context.Context) (clients.Outcome, error) {
		outcome, err := crawl(ctx)
		if err == nil && outcome.Items < items {
			err = fmt.Errorf("only %d of %d files were received", outcome.Items, items)
		}
		return outcome, err
	}
}

var globSyntax = regexp.MustCompile(`[\\*?\[\]{}]`)

// incremental changes no file. It runs a server that leaves some out, so that to
// the next server they are new.
func (e *experiment) incremental(ctx context.Context, r row) (clients.Harvest, error) {
	config := e.serverConfig(r)
	config.Exclude = slices.Clone(config.Exclude)
	for _, i := range rand.New(rand.NewPCG(e.Seed, 3)).Perm(len(e.identifiers))[:min(changes, len(e.identifiers))] {
		u, err := url.Parse(e.identifiers[i])
		if err != nil {
			return nil, err
		}
		config.Exclude = append(config.Exclude, globSyntax.ReplaceAllString(u.Path, `\$0`))
	}
	before, err := e.bench.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	// Letter case and symlinks can make a glob leave out more than its file.
	kept := map[string]bool{}
	_, err = e.list("ListIdentifiers", r.prefix).Each(func(identifier string) error { kept[identifier] = true; return nil })(before.Life)
	err = deathOr(before, err)
	if before.Stop(); err != nil {
		return nil, err
	}
	changed := slices.DeleteFunc(slices.Clone(e.identifiers), func(identifier string) bool { return kept[identifier] })

	list, from := e.list("ListRecords", r.prefix), time.Now().Truncate(time.Second).Add(time.Second)
	list.From = from.UTC().Format(time.RFC3339)
	return list.Exactly(changed), wait.For(ctx, time.Until(from))
}
