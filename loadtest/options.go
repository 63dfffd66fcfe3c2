package loadtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/loadtest/internal/visitors"
)

// Options describe a run. Only Out is required.
type Options struct {
	// Out is the folder for the report and the results. It also holds the
	// temporary files, so it should be on the kind of disk that is of interest.
	Out string
	// Site is a folder to serve, which is only read. Default: the paper's site.
	Site string
	// Caddyfile has an oai_pmh directive, whose options are used. Default: all
	// built-in plugins.
	Caddyfile string
	// Rows are names of rows, or of their groups. Default: all that can run.
	Rows []string
	// Rate is the full load, in requests a second. Default: the server's capacity.
	Rate int
	// Repeat is how often each row is run. Default: 3, or 1 if Quick.
	Repeat int
	// Seed decides the paper's site, the visitors' requests and the order of rows.
	Seed uint64
	// Budgets each get a run of every row that has plugins. Default: the
	// Caddyfile's, or else the server's.
	Budgets []int
	// Quick measures briefly, and stops in time to end within two minutes. Unless
	// Rows name them, most rows get no visitors, and those with a process for
	// each file are left out.
	Quick bool
	// Timeout fails a row if one harvest takes longer. Default: 30 minutes.
	Timeout time.Duration

	// Program is the Sheaf to test. Default: the one that is running.
	Program string
	// Progress, if not nil, gets a line for each step.
	Progress io.Writer
}

// ErrOptions is in the errors that are about [Options], and not about the work.
var ErrOptions = errors.New("wrong options")

type optionError struct{ error }

func (optionError) Is(target error) bool { return target == ErrOptions }

func wrongOption(format string, args ...any) error { return optionError{fmt.Errorf(format, args...)} }

func (o Options) validate() error {
	const maxRepeat, maxBudget = 1000, 4096
	switch {
	case o.Out == "":
		return wrongOption("name a folder for the report with --out")
	case o.Rate < 0 || o.Rate == 1 || o.Rate > visitors.MaxRate:
		return wrongOption("--rate %d is out of range; use 2 to %d requests a second", o.Rate, visitors.MaxRate)
	case o.Repeat < 0 || o.Repeat > maxRepeat:
		return wrongOption("--repeat %d is out of range; use 1 to %d", o.Repeat, maxRepeat)
	case slices.ContainsFunc(o.Budgets, func(b int) bool { return b < 1 || b > maxBudget }):
		return wrongOption("--budget takes numbers from 1 to %d, like 1,2,4", maxBudget)
	case o.Timeout < 0:
		return wrongOption("--timeout cannot be negative; write it like 10m")
	}
	return nil
}

// A pace says how long things are measured.
type pace struct {
	repeat int
	// The shortest windows without visitors and with them, and a trial of capacity.
	idle, loaded, trial time.Duration
	// limit is for the whole run, if it is not 0.
	limit time.Duration
}

func (o Options) pace() pace {
	if o.Quick {
		// The rest of two minutes is for stopping, and for the report.
		return pace{repeat: cmp.Or(o.Repeat, 1), idle: 200 * time.Millisecond, loaded: 500 * time.Millisecond, trial: 500 * time.Millisecond, limit: 110 * time.Second}
	}
	return pace{repeat: cmp.Or(o.Repeat, 3), idle: time.Second, loaded: 2 * time.Second, trial: 2 * time.Second}
}
