package reviews

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A Harvest tells which captures are those of one harvest.
type Harvest struct {
	archive *archivestore.Archive
	lastRun crawllog.Run
}

// FindHarvest fails if the archive has none with that ID.
func FindHarvest(ctx context.Context, a *archivestore.Archive, id int64) (Harvest, error) {
	runs, err := a.Runs.All(ctx)
	if err != nil {
		return Harvest{}, err
	}
	h := Harvest{archive: a}
	for _, run := range runs {
		if run.Harvest == id && run.ID > h.lastRun.ID {
			h.lastRun = run
		}
	}
	if h.lastRun.ID == 0 {
		return Harvest{}, fmt.Errorf("the archive has no harvest %d; sheaf report harvests lists them", id)
	}
	return h, nil
}

// CaptureOf returns the capture that the harvest made of a URL, or found to be still current. It may be nil.
func (h Harvest) CaptureOf(ctx context.Context, address string) (*captures.Entry, error) {
	lines, err := h.archive.Log.EntriesOf(ctx, h.lastRun.Harvest, address)
	if err != nil || !slices.ContainsFunc(lines, func(line crawllog.Entry) bool { return line.Fate.IsCaptured() }) {
		return nil, err
	}
	until := h.lastRun.Ended
	if until.IsZero() {
		// It is running, or was killed. A record is written at about the time of its line.
		until = lines[len(lines)-1].Time.Add(time.Second)
	}
	selection := captures.Selection{URL: address, Collection: h.lastRun.Collection, Until: until, Reverse: true}
	for e, err := range h.archive.Captures.Entries(ctx, selection) {
		if err != nil {
			return nil, err
		}
		if e.URL == address && e.Method == http.MethodGet && e.Kind.HasPayload() {
			return &e, nil
		}
	}
	return nil, nil
}

// Incomplete yields the reviews of the harvest's pages that found something missing.
// An error is the last thing that it yields.
func (h Harvest) Incomplete(ctx context.Context) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		store, err := OpenToRead(ctx, h.archive.Dir())
		if errors.Is(err, ErrNone) {
			return
		}
		if err != nil {
			yield(Page{}, err)
			return
		}
		defer store.Close()
		for p, err := range store.All(ctx) {
			var capture *captures.Entry
			if err == nil && len(p.Missing) > 0 && p.Collection == h.lastRun.Collection {
				capture, err = h.CaptureOf(ctx, p.Document())
			}
			if err != nil {
				yield(Page{}, err)
				return
			}
			if capture != nil && capture.Time.Equal(p.Time) && !yield(p, nil) {
				return
			}
		}
	}
}
