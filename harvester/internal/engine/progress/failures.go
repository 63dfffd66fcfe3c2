package progress

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// How many failures are told to the user. The crawl log has them all.
const maxTold = 20

// Failures tells the user what goes wrong, and keeps what decides how a run ends.
// Call it inside an update.
type Failures struct {
	Monitor  *Monitor
	Notice   func(text string)
	Progress frontier.Progress
	// IsLastJob reports whether the harvest ends with the job that is being reported.
	IsLastJob func() bool

	told  int
	seeds []string
	pulls []error
}

// Report passes on what went wrong with a job, if anything did.
func (f *Failures) Report(j *job.Job) {
	entry := j.Log
	isFailure := entry.Fate == crawllog.FateFailed || entry.Fate == crawllog.FateTruncated ||
		entry.Cause == crawllog.CauseTooLarge || entry.Cause == crawllog.CauseTooSlow
	isLostSeed := j.Seed && !j.IsVariant && (entry.Fate == crawllog.FateLeftOut || entry.Fate == crawllog.FateMissing)
	if !isFailure && !isLostSeed {
		return
	}
	if isFailure {
		f.Monitor.Failed(entry)
	}
	f.told++

	mayFailHarvest := j.Seed && !j.IsVariant && entry.Status == 0 && len(f.seeds) < maxTold && f.Progress.SeedsReached.Value() == 0
	if mayFailHarvest {
		f.seeds = append(f.seeds, j.URL+": "+entry.Reason)
	}
	switch {
	case mayFailHarvest && f.IsLastJob():
		// The harvest's own error will say it.
	case mayFailHarvest || f.told <= maxTold:
		f.Notice(fmt.Sprintf("%s: %s: %s", entry.Fate, j.URL, entry.Reason))
	case f.told == maxTold+1:
		f.Notice("further failures are only in the log; see sheaf report failed")
	}
}

// PullFailed notes a list that broke off, and that no crawl replaces.
func (f *Failures) PullFailed(err error) {
	f.pulls = append(f.pulls, fmt.Errorf("%w; the captures so far are saved, so run the same command to resume", err))
}

// PullErr returns the errors given to PullFailed, or nil.
func (f *Failures) PullErr() error { return errors.Join(f.pulls...) }

// Verdict returns how the run has gone so far.
func (f *Failures) Verdict() Verdict {
	v := Verdict{Reached: f.Progress.SeedsReached.Value() > 0, Settled: f.Progress.Settled.Value() > 0, Seeds: f.seeds}
	for _, err := range f.pulls {
		v.Pulls = append(v.Pulls, err.Error())
	}
	return v
}

// A Verdict decides whether a finished harvest has failed. A cluster stores it as JSON.
type Verdict struct {
	// Reached says that some seed's server answered, and Settled that some job got a fate.
	Reached bool `json:"reached"`
	Settled bool `json:"settled"`
	// Seeds and Pulls are the first errors of each kind.
	Seeds []string `json:"seeds"`
	Pulls []string `json:"pulls"`
}

// Add takes in the verdict on another part of the harvest.
func (v *Verdict) Add(other Verdict) {
	v.Reached = v.Reached || other.Reached
	v.Settled = v.Settled || other.Settled
	v.Seeds = appendUpToLimit(v.Seeds, other.Seeds)
	v.Pulls = appendUpToLimit(v.Pulls, other.Pulls)
}

func appendUpToLimit(texts, more []string) []string {
	texts = append(texts, more...)
	return texts[:min(len(texts), maxTold)]
}

// Err returns nil for a harvest that has not failed.
func (v Verdict) Err() error {
	switch {
	case len(v.Pulls) > 0:
		return errors.New(strings.Join(v.Pulls, "\n"))
	case v.Reached:
		return nil
	case !v.Settled:
		return errors.New("there is no usable seed; give a URL or a host name on each line, or in one column")
	case len(v.Seeds) == 0:
		return errors.New("no seed was reached; see sheaf report seeds")
	}
	return errors.New("no seed was reached: " + strings.Join(v.Seeds, "\n"))
}
