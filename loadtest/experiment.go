package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
	"github.com/sheaf-archive/sheaf/loadtest/internal/server"
	"github.com/sheaf-archive/sheaf/loadtest/internal/visitors"
	"github.com/sheaf-archive/sheaf/loadtest/papersite"
)

// An experiment is one run.
type experiment struct {
	Options
	pace    pace
	config  caddymodule.Config
	rows    []row
	results *results.Results
	folder  *folder

	// Known after the warm-up.
	bench       *server.Bench
	identifiers []string
	crowd       visitors.Crowd
	// How many files the crawl of a row must find.
	reachable map[string]int
}

func (e *experiment) findPaths() (err error) {
	if e.Program == "" {
		if e.Program, err = os.Executable(); err != nil {
			return err
		}
	}
	if e.Site == "" {
		return nil
	}
	if info, err := os.Stat(e.Site); err != nil || !info.IsDir() {
		return fmt.Errorf("--site %s is not a folder that can be read; name the one that holds the site's files", e.Site)
	}
	e.results.Site.Path = e.Site
	e.Site, err = filepath.Abs(e.Site)
	return err
}

func (e *experiment) say(format string, args ...any) {
	fmt.Fprintln(e.Progress, printable.Line(fmt.Sprintf(format, args...)))
}

func (e *experiment) save() error {
	e.results.Seconds = time.Since(e.results.Started).Seconds()
	return e.folder.save(e.results)
}

func (e *experiment) run(ctx context.Context) (err error) {
	root, written := e.Site, papersite.Totals{}
	if root == "" {
		e.say("Writing the paper's site")
		root = filepath.Join(e.folder.work, "site")
		if written, err = papersite.Write(ctx, root, papersite.Options{Seed: e.Seed}); err != nil {
			return err
		}
	}
	if e.bench, err = server.NewBench(ctx, e.Program, root, e.folder.work); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.bench.Close()) }()
	if err := e.warmUp(ctx, root, written.Files); err != nil {
		return err
	}
	e.results.Versions = versions(ctx, e.rows)

	random := rand.New(rand.NewPCG(e.Seed, 2))
	for round := range e.pace.repeat {
		for i, r := range e.shuffled(random) {
			if e.results.Failure(r.Key) != "" {
				continue
			}
			samples, err := e.runRow(ctx, r, round+1, random)
			if err != nil {
				return fmt.Errorf("in the row %s, %w", r.Key, err)
			}
			e.results.Samples = append(e.results.Samples, samples...)
			e.say("[%d/%d] %s", round*len(e.rows)+i+1, e.pace.repeat*len(e.rows), progressOf(samples))
			if err := e.save(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *experiment) shuffled(random *rand.Rand) []row {
	rows := slices.Clone(e.rows)
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	if e.pace.limit > 0 {
		// If time runs out, a verdict should still be possible.
		essential := essentialRows()
		slices.SortStableFunc(rows, func(a, b row) int { return slices.Index(essential, b.Name) - slices.Index(essential, a.Name) })
	}
	return rows
}

func progressOf(samples []results.Sample) string {
	line := samples[0].String() + ":"
	for _, s := range slices.SortedFunc(slices.Values(samples), func(a, b results.Sample) int { return cmp.Compare(a.Load, b.Load) }) {
		if s.Failure != "" {
			return samples[0].String() + " failed: " + s.Failure
		}
		if line += fmt.Sprintf("  at %d%%", s.Load); s.Harvests > 0 {
			line += fmt.Sprintf(" %.3f s", s.HarvestSeconds)
		}
		if s.Load != results.Idle {
			line += fmt.Sprintf(" (p99 %.1f ms)", s.Visits.P99)
		}
	}
	return line
}
