// Package review opens captured pages through replay in a browser, and says how well they work.
//
// The browser's only server is a [browse.Handler], so nothing is asked of the
// live sites. Results are stored in the archive's folder, where package browse
// and a patch crawl find them.
package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/reviews"
	"github.com/sheaf-archive/sheaf/internal/chromium"
)

// Options may be zero, which selects the latest capture of each page in the archive.
type Options struct {
	// Harvest, if not 0, selects the pages of the harvest with that ID.
	Harvest int64
	// Collection, if not empty, selects the latest capture of each of its pages.
	Collection string
	// Blocklist is a file that package access reads. The archive's own closures hold without one.
	Blocklist string
	// BrowserPath is the program of Chromium or Chrome. By default the system's is found.
	BrowserPath string
	// Browsers is how many pages are open at once. The default suits the machine.
	Browsers int
	// Progress, if not nil, is called after each page, by one goroutine at a time.
	Progress func(done, total int)
}

// A Verdict sums up how a page replays.
type Verdict = reviews.Verdict

// The verdicts.
const (
	Complete = reviews.Complete
	// Incomplete means that the page asks for something that the archive lacks.
	Incomplete = reviews.Incomplete
	// Differs means that it lacks nothing, but does not look or read as it did, or cannot be shown.
	Differs = reviews.Differs
)

// A Result is the review of one page.
type Result struct {
	// URL has a fragment if the page is a route of an application.
	URL        string  `json:"url"`
	Timestamp  string  `json:"timestamp"`
	Collection string  `json:"collection"`
	Verdict    Verdict `json:"verdict"`
	// Missing has URLs, and Reasons says for each why the archive lacks it.
	Missing []string `json:"missing"`
	Reasons []string `json:"reasons"`
	// The differences go from 0 to 1. They are nil if the capture has no rendering to compare with.
	TextDifference    *float64 `json:"text_difference,omitempty"`
	PictureDifference *float64 `json:"picture_difference,omitempty"`
	// Problem is why the browser could not finish the page.
	Problem string `json:"problem,omitempty"`
}

func resultOf(p reviews.Page) Result {
	r := Result{
		URL: p.URL, Timestamp: timestamp.Format(p.Time), Collection: p.Collection, Verdict: p.Verdict(),
		Missing: []string{}, Reasons: []string{},
		TextDifference: p.TextDifference, PictureDifference: p.PictureDifference, Problem: p.Problem,
	}
	for _, m := range p.Missing {
		r.Missing = append(r.Missing, m.URL)
		r.Reasons = append(r.Reasons, m.Reason)
	}
	return r
}

// A reviewer makes one pass through a selection.
type reviewer struct {
	archive   *archive.Archive
	options   Options
	blocklist *access.Rules
	closures  *access.Watcher
	replay    *browse.Handler
	pool      *chromium.Pool
	store     *reviews.Store
	pass      reviews.Pass
	// archiveSize tells whether the archive has gained anything since a page was reviewed.
	archiveSize int64
}

// Run reviews the selected pages, and returns them worst first. Each result is
// stored at once. If a run ends early, the next with the same selection resumes it.
func Run(ctx context.Context, a *archive.Archive, options Options) (_ []Result, err error) {
	if options.Browsers < 0 {
		return nil, errors.New("--browsers must be at least 1")
	}
	if options.Browsers == 0 {
		options.Browsers = chromium.DefaultPages()
	}
	r := &reviewer{archive: a, options: options, closures: access.NewWatcher(a)}
	if options.Blocklist != "" {
		if r.blocklist, err = access.Load(options.Blocklist); err != nil {
			return nil, err
		}
	}
	subjects, err := r.selectSubjects(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := chromium.Find(options.BrowserPath); err != nil {
		return nil, err
	}

	r.store, err = reviews.Create(ctx, a.Dir())
	if err != nil {
		return nil, err
	}
	defer r.store.Close()
	r.replay, err = browse.New(a, browse.Options{Blocklist: options.Blocklist, ReplayDomain: replayDomain, LoopbackOnly: true})
	if err != nil {
		return nil, err
	}
	defer r.replay.Close()
	r.pool = chromium.NewPool(chromium.Options{Path: options.BrowserPath, Pages: options.Browsers})
	defer func() { err = errors.Join(err, r.pool.Close()) }()

	pages, err := r.makePass(ctx, subjects)
	if err != nil {
		return nil, err
	}
	return r.openResults(ctx, pages)
}

func (r *reviewer) makePass(ctx context.Context, subjects []subject) (pages []reviews.Page, err error) {
	r.pass, err = r.store.BeginPass(ctx, fmt.Sprintf("%d %s", r.options.Harvest, r.options.Collection))
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(r.options.Browsers)
	for _, s := range subjects {
		if working.Err() != nil {
			break
		}
		group.Go(func() error {
			page, err := r.reviewOnce(working, s)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			pages = append(pages, page)
			if r.options.Progress != nil {
				r.options.Progress(len(pages), len(subjects))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return pages, r.store.FinishPass(ctx, r.pass)
}

// reviewOnce returns what this pass has found before, unless a harvest since may have repaired the page.
func (r *reviewer) reviewOnce(ctx context.Context, s subject) (reviews.Page, error) {
	page := reviews.Page{URL: s.view.URL, Time: s.capture.Time, Collection: s.capture.Collection}
	stored, err := r.store.Since(ctx, r.pass, page)
	if err == nil && (stored.Verdict() == Complete || stored.ArchiveSize == r.archiveSize) {
		return stored, nil
	}
	if err != nil && !errors.Is(err, reviews.ErrNone) {
		return page, err
	}
	findings, evidence, err := r.examine(ctx, s)
	if err != nil {
		return page, fmt.Errorf("reviewing %s: %w", page.URL, err)
	}
	page.Findings = findings
	page.Reviewed = time.Now().UTC()
	page.ArchiveSize = r.archiveSize
	return page, r.store.Put(ctx, r.pass, page, evidence)
}

// openResults goes by the closures as they are at the end of a long run.
func (r *reviewer) openResults(ctx context.Context, pages []reviews.Page) ([]Result, error) {
	rules, err := r.closures.Current(ctx, r.blocklist)
	if err != nil {
		return nil, err
	}
	var open []reviews.Page
	for _, page := range pages {
		if page, isOpen := page.Open(rules); isOpen {
			open = append(open, page)
		}
	}
	reviews.SortWorstFirst(open)
	results := slices.Grow([]Result{}, len(open))
	for _, page := range open {
		results = append(results, resultOf(page))
	}
	return results, nil
}
