package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/describer"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
	"github.com/sheaf-archive/sheaf/plugins"
)

// archiveDescribing is "sheaf describe --archive".
type archiveDescribing struct {
	at          place
	collection  string
	retryFailed bool
}

func (d archiveDescribing) run(rules []plugins.Rule, asJSON bool) error {
	use := func(ctx context.Context, h holding) error {
		totals, err := d.describe(ctx, h, rules)
		if ctx.Err() != nil {
			err = errInterrupted
		}
		if err != nil && totals.Captures == 0 {
			return err
		}
		if err == nil && totals.Damaged > 0 {
			err = fmt.Errorf("%d of the captures cannot be read; run sheaf verify %s", totals.Damaged, d.at.asFlag())
		}
		return errors.Join(printResult(asJSON, totals, console.Described(totals)), err)
	}
	if d.at.cluster == "" {
		return d.at.use(archive.OpenExisting, use)
	}
	// It may run for days, and so must outlast a service's outage.
	options := planning(d.at.dir)
	options.MaySetUp = false
	return inCluster(d.at.cluster, options, func(ctx context.Context, c *cluster.Cluster) error {
		return use(ctx, holding{Archive: c.Archive(), cluster: c})
	})
}

func (d archiveDescribing) describe(ctx context.Context, h holding, rules []plugins.Rule) (describer.Totals, error) {
	display := console.NewDisplay(os.Stderr)
	defer display.Clear()
	store := archivestore.Of(h.Archive)
	lock, err := store.LockDescribing(ctx, func() { display.Notice("waiting: another sheaf describe is running on this archive") })
	if err != nil {
		return describer.Totals{}, err
	}
	defer lock.Close()
	files, captures, err := d.files(ctx, h.Archive)
	if err != nil {
		return describer.Totals{}, err
	}

	options := describer.Options{
		Rules:    rules,
		Advanced: func(t describer.Totals) { display.Step(t.Captures, captures, console.Describing(t, captures)) },
		Damaged:  func(damage archive.Damage) { display.Notice(console.Damage(damage)) },
	}
	if d.retryFailed {
		options.RetryBefore = time.Now()
	}
	if h.cluster == nil {
		return describer.Local(ctx, store, files, options)
	}
	names := []string{}
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	return h.cluster.Describe(ctx, files, cluster.DescribeOptions{
		Plugins: names, RetryBefore: options.RetryBefore, Advanced: options.Advanced, Notice: display.Notice,
	})
}

// files returns the WARC files to describe, and the number of their captures.
func (d archiveDescribing) files(ctx context.Context, a *archive.Archive) (files []archive.File, captures int, _ error) {
	all, err := a.Files(ctx)
	if err != nil {
		return nil, 0, err
	}
	var collections []string
	for _, file := range all {
		if !slices.Contains(collections, file.Collection) {
			collections = append(collections, file.Collection)
		}
		if file.Captures > 0 && (d.collection == "" || d.collection == file.Collection) {
			files = append(files, file)
			captures += file.Captures
		}
	}
	switch {
	case d.collection == "" || slices.Contains(collections, d.collection):
		return files, captures, nil
	case len(collections) == 0:
		return nil, 0, fmt.Errorf("there is no collection %q; the archive is empty", d.collection)
	}
	return nil, 0, fmt.Errorf("there is no collection %q; %s", d.collection, suggest.Among(d.collection, collections))
}
