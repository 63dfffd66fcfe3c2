package describer

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/plugins"
)

// A job is one payload that lacks some results.
type job struct {
	key captures.PayloadKey
	// captures all have that payload.
	captures []captures.Entry
	subject  captures.Entry
	earlier  *captures.StoredDescription
	// rules are those that any of the captures lacks.
	rules []plugins.Rule
}

// page describes a page of captures. It then commits, so that the next page finds what this one has added.
func (d *Describer) page(ctx context.Context, entries []captures.Entry, sink Sink) error {
	jobs, err := d.plan(ctx, entries)
	if err == nil && len(jobs) > 0 && d.options.Claim != nil {
		jobs, err = d.claim(ctx, jobs)
	}
	if err != nil || len(jobs) == 0 {
		return err
	}
	if err := d.runAll(ctx, jobs, sink); err != nil {
		return err
	}
	return sink.Commit(ctx)
}

// runAll keeps its goroutines for many jobs, since a small one costs little more than a new stack.
func (d *Describer) runAll(ctx context.Context, jobs []*job, sink Sink) error {
	queue := make(chan *job, len(jobs))
	for _, j := range jobs {
		queue <- j
	}
	close(queue)
	running, ctx := errgroup.WithContext(ctx)
	for range 2 * runtime.GOMAXPROCS(0) { // some wait for the disk
		running.Go(func() error {
			for j := range queue {
				if err := d.run(ctx, j, sink); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return running.Wait()
}

// plan counts the captures that need no job.
func (d *Describer) plan(ctx context.Context, entries []captures.Entry) ([]*job, error) {
	described, err := d.reader.Described(ctx, entries)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	var complete int
	byKey := map[captures.PayloadKey]*job{}
	for i, known := range described {
		if known.Unreadable != nil {
			if err := d.tally.skip(entries[i], 1, known.Unreadable); err != nil {
				return nil, err
			}
			continue
		}
		lacking := d.lacking(known)
		if len(lacking) == 0 {
			complete++
			continue
		}
		key := captures.PayloadKeyOf(known.Subject)
		j := byKey[key]
		if j == nil {
			j = &job{key: key, subject: known.Subject, earlier: known.Archive}
			byKey[key] = j
			jobs = append(jobs, j)
		}
		j.add(entries[i], lacking)
	}
	d.tally.add(Totals{Captures: complete})
	return jobs, nil
}

func (j *job) add(capture captures.Entry, lacking []plugins.Rule) {
	j.captures = append(j.captures, capture)
	for _, rule := range lacking {
		if !slices.ContainsFunc(j.rules, func(r plugins.Rule) bool { return r.Name == rule.Name }) {
			j.rules = append(j.rules, rule)
		}
	}
}

// lacking returns the rules that apply to a capture, and whose present version has not run on it.
func (d *Describer) lacking(known captures.Described) []plugins.Rule {
	// Without a served type, only the bytes can tell which plugins apply.
	if known.Subject.MIME == format.Unknown && known.Archive == nil {
		return d.options.Rules
	}
	own := known.Archive.Summary()
	runner := plugins.Runner{Rules: d.options.Rules}
	var lacking []plugins.Rule
	for rule := range runner.For(cmp.Or(own.Type, known.Subject.MIME)) {
		if !d.hasRun(rule, known, own) {
			lacking = append(lacking, rule)
		}
	}
	return lacking
}

func (d *Describer) hasRun(rule plugins.Rule, known captures.Described, own description.Summary) bool {
	version := rule.Plugin.Version()
	if run, found := known.Server.Find(rule.Name, version); found && !run.Failed {
		return true
	}
	run, found := own.Find(rule.Name, version)
	if !found {
		return false
	}
	mayRetry := known.Archive.Time.Before(d.options.RetryBefore)
	return !run.Failed || !mayRetry
}

// claim keeps the jobs that are granted. It plans them again, since another describer
// may have finished one between the look-up and the claim.
func (d *Describer) claim(ctx context.Context, jobs []*job) ([]*job, error) {
	keys := make([]captures.PayloadKey, len(jobs))
	for i, j := range jobs {
		keys[i] = j.key
	}
	granted, err := d.options.Claim(ctx, keys)
	if err != nil {
		return nil, err
	}
	var entries []captures.Entry
	for _, j := range jobs {
		if slices.Contains(granted, j.key) {
			entries = append(entries, j.captures...)
			continue
		}
		d.tally.add(Totals{Captures: len(j.captures), Deferred: 1})
	}
	return d.plan(ctx, entries)
}
