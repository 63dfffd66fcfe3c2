// Package loadtest repeats the experiment of Smith and Nelson's "A Quantitative
// Evaluation of Dissemination-Time Preservation Metadata": it measures what
// harvests cost a server, and the visitors that it has meanwhile.
//
// The server is a child process on loopback. It shares the machine with the
// visitors and the harvesters, so figures compare only within one run.
package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/loadtest/internal/report"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
	"github.com/sheaf-archive/sheaf/plugins"
)

var errQuickLimit = errors.New("--quick ends within two minutes; leave it out, or choose fewer --rows")

// Run writes report.html, results.csv and results.json to o.Out, anew after
// each row, and at the end a summary to w. If it fails or ctx ends, the rows that
// were finished are kept. It also fails if any harvest came back incomplete.
//
// While it runs, it changes the process's GOMAXPROCS and GOGC.
func Run(ctx context.Context, o Options, w io.Writer) error {
	e, err := plan(o)
	if err != nil {
		return err
	}
	return e.runAndReport(ctx, w)
}

func (e *experiment) runAndReport(ctx context.Context, w io.Writer) (err error) {
	// The visitors must not wait for this process's harvester or garbage collector.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1))
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	if e.pace.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, e.pace.limit, errQuickLimit)
		defer cancel()
	}
	if e.folder, err = openFolder(e.Out, e.Site); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.folder.close()) }()

	if err = e.run(ctx); ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil && len(e.results.Samples) == 0 {
		return fmt.Errorf("nothing was measured: %w", err)
	}
	if e.results.Stopped = ""; err != nil {
		e.results.Stopped = err.Error()
	}
	if err := errors.Join(e.save(), report.WriteText(w, e.results, e.folder.reportPath())); err != nil {
		return err
	}
	if err != nil && !errors.Is(err, errQuickLimit) {
		return fmt.Errorf("stopped early, and the finished rows are kept in %s: %w", e.Out, err)
	}
	for _, r := range e.rows {
		if failure := e.results.Failure(r.Key); failure != "" {
			return fmt.Errorf("the row %s failed: %s", r.Key, failure)
		}
	}
	return nil
}

// plan checks all that can be checked without a server.
func plan(o Options) (e *experiment, err error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	o.Timeout = cmp.Or(o.Timeout, 30*time.Minute)
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	e = &experiment{Options: o, pace: o.pace()}
	if e.config, err = readCaddyfile(o.Caddyfile); err != nil {
		return nil, err
	}
	defaultBudget := plugins.NewBudget().Size()
	budgets := slices.Compact(slices.Sorted(slices.Values(o.Budgets)))
	if len(budgets) == 0 {
		budgets = []int{cmp.Or(e.config.Budget, defaultBudget)}
	}
	if e.rows, err = chooseRows(o, e.config.Plugins, budgets); err != nil {
		return nil, err
	}
	e.results = &results.Results{
		Started: time.Now().UTC().Truncate(time.Second), Stopped: "the run was interrupted, or is still in progress",
		Seed: o.Seed, Repeat: e.pace.repeat, Machine: thisMachine(), DefaultBudget: defaultBudget,
	}
	for _, r := range e.rows {
		e.results.Rows = append(e.results.Rows, r.Row)
	}
	return e, e.findPaths()
}

// Compare sets two runs side by side. Each is named by its folder or its results.json.
func Compare(w io.Writer, pathA, pathB string) error {
	a, err := results.Read(pathA)
	if err != nil {
		return err
	}
	b, err := results.Read(pathB)
	if err != nil {
		return err
	}
	return report.WriteComparison(w, a, b)
}
