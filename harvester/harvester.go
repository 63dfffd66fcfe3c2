// Package harvester runs one harvest: it finds each site's OAI-PMH endpoint and
// pulls what is new into an archive.
//
// A harvest may be stopped at any moment, by its context or by a kill. What it
// has committed stays, and the same [Options] go on from there.
package harvester

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/internal/spool"
)

// Run harvests until it is done or ctx ends. The summary holds even with an error.
//
// It is an error if no URL led to an endpoint, or if a list could not be read to
// its end. Single resources that fail are only counted, and the next run asks
// for them again.
func Run(ctx context.Context, options Options) (summary Summary, err error) {
	t := &tally{options: options, started: time.Now()}
	if err := options.Validate(); err != nil {
		return summary, err
	}
	fetchOptions, _ := options.fetchOptions() // validated above

	store, err := archive.Open(ctx, options.Archive)
	if err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	t.log, err = store.Begin(ctx, archive.Harvest{
		Collection: options.Collection, MaxWARCSize: options.MaxWARCSize,
		UserAgent: fetchOptions.UserAgent, Settings: options.settings(), Committed: t.committed,
	})
	if err != nil {
		return summary, err
	}
	t.progress.Harvest = t.log.ID()
	fetchOptions.Spools, fetchOptions.Report = spool.NewPool(store.TempDir()), t.request
	h := harvest{tally: t, fetcher: fetch.New(fetchOptions)}
	defer h.fetcher.Close()

	err = h.seeds(ctx, fetchOptions.Typed)
	outcome := "done"
	if err != nil {
		outcome = err.Error()
	}
	// It repeats any error of storage, which says more than what followed from it.
	if closeErr := t.log.Close(ctx, outcome); errors.Is(closeErr, archive.ErrStorage) {
		t.forgetUncommitted()
		err = fmt.Errorf("%w; mend that, and the same command goes on", closeErr)
	} else {
		err = errors.Join(err, closeErr)
	}
	return t.summary(), err
}

type interruption struct{ cause error }

func (interruption) Error() string {
	return "interrupted; what arrived is kept, and the same command goes on"
}

func (i interruption) Unwrap() error { return i.cause }

type harvest struct {
	*tally
	fetcher *fetch.Fetcher
}

func (h harvest) seeds(ctx context.Context, seeds []*url.URL) error {
	var unreached, broken []error
	pulled := map[string]bool{}
	for _, seed := range seeds {
		endpoint, err := pull.Discover(ctx, h.fetcher, seed)
		if err == nil && !pulled[endpoint.URL()] {
			pulled[endpoint.URL()] = true
			err = h.pull(ctx, endpoint)
		}
		switch {
		case err == nil:
			continue
		case ctx.Err() != nil:
			return interruption{ctx.Err()}
		case errors.Is(err, archive.ErrStorage):
			return err
		case endpoint == nil:
			unreached = append(unreached, err)
		default:
			broken = append(broken, fmt.Errorf("%w; what arrived is kept, and the same command goes on", err))
		}
		h.log.Log(archive.LogEntry{URL: seed.String(), Fate: archive.FateFailed, Reason: err.Error()})
		h.Settled(archive.FateFailed, 0)
	}
	if len(pulled) == 0 {
		return errors.Join(unreached...)
	}
	for _, err := range unreached {
		h.Notice("failed: " + err.Error())
	}
	return errors.Join(broken...)
}

func (h harvest) pull(ctx context.Context, endpoint *pull.Endpoint) error {
	o := h.options
	return (&pull.Pull{
		Endpoint:  endpoint,
		Selection: pull.Selection{From: o.From, Until: o.Until, Set: o.Set, Full: o.Full, ByReference: o.ByReference},
		Fetcher:   h.fetcher, Archive: h.log, Observer: h.tally,
	}).Run(ctx)
}
