package review

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/reviews"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// A subject is a captured page, or one of the hash routes that were rendered with it.
type subject struct {
	capture *archive.Entry
	view    captures.View
}

func (r *reviewer) selectSubjects(ctx context.Context) (subjects []subject, err error) {
	if err := r.checkSelection(ctx); err != nil {
		return nil, err
	}
	rules, err := r.closures.Current(ctx, r.blocklist)
	if err != nil {
		return nil, err
	}
	add := func(e archive.Entry) error {
		if rules.ClosesURL(e.URL, e.Time) || !r.isPage(ctx, e) {
			return nil
		}
		rendering, err := archivestore.Of(r.archive).Captures.Rendering(ctx, e)
		for _, view := range rendering.Views(e.URL) {
			subjects = append(subjects, subject{capture: &e, view: view})
		}
		return err
	}
	if r.options.Harvest != 0 {
		err = r.eachOfHarvest(ctx, add)
	} else {
		err = r.eachLatest(ctx, add)
	}
	return subjects, err
}

// checkSelection measures the archive on its way.
func (r *reviewer) checkSelection(ctx context.Context) error {
	collection := r.options.Collection
	if r.options.Harvest != 0 && collection != "" {
		return errors.New("give --harvest or --collection, not both")
	}
	files, err := r.archive.Files(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		r.archiveSize += file.Size
	}
	if collection != "" && !slices.ContainsFunc(files, func(f archive.File) bool { return f.Collection == collection }) {
		return fmt.Errorf("the archive has no collection %q; sheaf report harvests lists each harvest's", collection)
	}
	return nil
}

func (r *reviewer) isPage(ctx context.Context, e archive.Entry) bool {
	if e.Kind == archive.KindRevisit && e.Status == http.StatusNotModified {
		original, err := r.archive.Original(ctx, e)
		if err != nil {
			return false
		}
		e = original
	}
	return e.Kind.HasPayload() && e.Status == http.StatusOK && format.IsHTML(e.MIME)
}

func (r *reviewer) eachOfHarvest(ctx context.Context, add func(archive.Entry) error) error {
	store := archivestore.Of(r.archive)
	harvest, err := reviews.FindHarvest(ctx, store, r.options.Harvest)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for line, err := range store.Log.Entries(ctx, r.options.Harvest, crawllog.ViewCaptured) {
		if err != nil {
			return err
		}
		if seen[line.URL] || line.MIME != "" && !format.IsHTML(format.Essence(line.MIME)) {
			continue
		}
		seen[line.URL] = true
		capture, err := harvest.CaptureOf(ctx, line.URL)
		if capture != nil {
			err = add(*capture)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachLatest passes over a page that has since gone, to its last capture.
func (r *reviewer) eachLatest(ctx context.Context, add func(archive.Entry) error) error {
	key := ""
	// taken has the spellings of the current key.
	taken := map[string]bool{}
	for e, err := range r.archive.Entries(ctx, archive.Selection{Collection: r.options.Collection, Reverse: true}) {
		if err != nil {
			return err
		}
		if e.Key != key {
			key = e.Key
			clear(taken)
		}
		if taken[e.URL] || e.Method != http.MethodGet || !r.isPage(ctx, e) {
			continue
		}
		taken[e.URL] = true
		if err := add(e); err != nil {
			return err
		}
	}
	return nil
}
