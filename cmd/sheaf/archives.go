package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

var (
	errNoArchive   = errors.New("name the archive's folder with --archive DIR, or its cluster with --cluster URL")
	errNoCluster   = errors.New("name the cluster's database with --cluster postgres://USER@HOST/DATABASE")
	errInterrupted = errors.New("interrupted; run the same command to resume")
)

// A place is where a command finds its archive.
type place struct{ dir, cluster string }

func (p *place) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.dir, "archive", "", "the archive's folder `DIR`")
	addClusterFlag(flags, &p.cluster)
}

// asFlag is for a command that the user may paste. A cluster's URL may have a password, so it is not repeated.
func (p place) asFlag() string {
	if p.cluster != "" {
		return "--cluster URL"
	}
	return "--archive " + printable.ShellWord(p.dir)
}

func addClusterFlag(flags *pflag.FlagSet, url *string) {
	flags.StringVar(url, "cluster", "", "the `URL` of a cluster's PostgreSQL database; the password is read from PGPASSWORD or PGPASSFILE")
}

// A holding is an open archive, with its cluster if it has one.
type holding struct {
	*archive.Archive
	// location is where its files are.
	location string
	cluster  *cluster.Cluster
}

// use does some work on the archive. A local one is opened with open.
func (p place) use(open func(context.Context, string) (*archive.Archive, error), use func(context.Context, holding) error) error {
	if p.cluster != "" {
		return inCluster(p.cluster, cluster.Options{Archive: p.dir}, func(ctx context.Context, c *cluster.Cluster) error {
			return use(ctx, holding{c.Archive(), c.Settings().Archive, c})
		})
	} else if p.dir == "" {
		return errNoArchive
	}
	return work(func(ctx context.Context) error {
		a, err := open(ctx, p.dir)
		if err != nil {
			return err
		}
		return errors.Join(use(ctx, holding{Archive: a, location: p.dir}), a.Close())
	})
}

func inCluster(url string, options cluster.Options, use func(context.Context, *cluster.Cluster) error) error {
	if url == "" {
		return errNoCluster
	}
	return work(func(ctx context.Context) error {
		c, err := cluster.Connect(ctx, url, options)
		if err != nil {
			return err
		}
		return errors.Join(use(ctx, c), c.Close())
	})
}

// planning is for the commands that run for days, and so outlast a service's outage.
func planning(dir string) cluster.Options {
	return cluster.Options{Archive: dir, MaySetUp: true, Waiting: func(err error) { console.NewDisplay(os.Stderr).Notice("waiting: " + err.Error()) }}
}

func (h holding) hasOpenSearch() bool {
	return h.cluster != nil && h.cluster.Settings().OpenSearch != ""
}

// A fullText is the embedded index, or OpenSearch.
type fullText interface {
	search.Engine
	Update(context.Context, search.UpdateOptions) (search.Progress, error)
	Close() error
}

func (h holding) openText(ctx context.Context, emptied bool) (fullText, error) {
	if !h.hasOpenSearch() && emptied {
		return search.Rebuild(ctx, h.Archive)
	} else if !h.hasOpenSearch() {
		return search.Open(ctx, h.Archive)
	}
	x, err := h.cluster.OpenSearch()
	if err == nil && emptied {
		if err := x.Empty(ctx); err != nil {
			return nil, cmp.Or(err, x.Close())
		}
	}
	return x, err
}

// migrate is for commands that go by the method and body of requests. An archive that
// cannot be migrated now is still read.
func (h holding) migrate(ctx context.Context) {
	store := archivestore.Of(h.Archive)
	if !store.NeedsMigration() {
		return
	}
	fmt.Fprintln(os.Stderr, "migrating the index of an earlier release")
	if err := store.MigrateIfIdle(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "the index was not migrated, so imported POST requests cannot be replayed: %s\n", printable.Line(err.Error()))
	}
}
