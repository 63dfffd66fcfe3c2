package browse

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/reviews"
)

const reviewsOnAPage = 20

// A closed screenshot gets the same answer as one that never was.
var errNoScreenshot = refusal{http.StatusNotFound, "There is no such screenshot."}

type reviewsPage struct {
	Reviews []shownReview
	// These count all pages.
	Total, Incomplete, Differs, Complete int
	Start                                int
	Previous, Next                       string
}

type shownReview struct {
	reviews.Page
	// Path follows /web/.
	Path string
	// IsWithheld says that the screenshots may show something that is closed.
	IsWithheld             bool
	HasCaptured, HasReplay bool
}

// Differences says in words how far the replay is from the capture's rendering.
func (r shownReview) Differences() string {
	var parts []string
	if r.TextDifference != nil {
		parts = append(parts, fmt.Sprintf("text differs by %.0f%%", 100**r.TextDifference))
	}
	if r.PictureDifference != nil {
		parts = append(parts, fmt.Sprintf("picture differs by %.0f%%", 100**r.PictureDifference))
	}
	return strings.Join(parts, " · ")
}

// reviews serves the list, and below it ID/captured.png and ID/replayed.png.
func (v *visit) reviews(path string) error {
	path, _, _ = strings.Cut(path, "?")
	store, err := reviews.OpenToRead(v.ctx, v.archive.Dir())
	if errors.Is(err, reviews.ErrNone) && path == "" {
		return render(v, http.StatusOK, "reviews", reviewsPage{})
	}
	if err == nil {
		defer store.Close()
		if path == "" {
			return v.listReviews(store)
		}
		err = v.reviewScreenshot(store, path)
	}
	if errors.Is(err, reviews.ErrNone) {
		return errNoScreenshot
	}
	return err
}

func (v *visit) listReviews(store *reviews.Store) error {
	var p reviewsPage
	if start := v.r.FormValue("start"); start != "" {
		parsed, err := strconv.ParseUint(start, 10, 31)
		if err != nil {
			return badRequest("start must be the number of pages to skip.")
		}
		p.Start = int(parsed)
	}
	var all []reviews.Page
	counts := map[reviews.Verdict]int{}
	for stored, err := range store.All(v.ctx) {
		if err != nil {
			return err
		}
		if open, isOpen := stored.Open(v.finder.Closed); isOpen {
			all = append(all, open)
			counts[open.Verdict()]++
		}
	}
	reviews.SortWorstFirst(all)
	p.Total = len(all)
	p.Incomplete, p.Differs, p.Complete = counts[reviews.Incomplete], counts[reviews.Differs], counts[reviews.Complete]

	p.Start = min(p.Start, len(all))
	end := min(p.Start+reviewsOnAPage, len(all))
	if p.Start > 0 {
		p.Previous = fmt.Sprint("/reviews?start=", max(0, p.Start-reviewsOnAPage))
	}
	if end < len(all) {
		p.Next = fmt.Sprint("/reviews?start=", end)
	}
	for _, page := range all[p.Start:end] {
		shown, err := v.showReview(store, page)
		if err != nil {
			return err
		}
		p.Reviews = append(p.Reviews, shown)
	}
	return render(v, http.StatusOK, "reviews", p)
}

func (v *visit) showReview(store *reviews.Store, page reviews.Page) (shownReview, error) {
	route := strings.TrimPrefix(page.URL, page.Document())
	shown := shownReview{Page: page, Path: timestamp.Precise(page.Time) + "/" + addressOf(archive.Entry{URL: page.Document()}) + route}
	evidence, err := store.Evidence(v.ctx, page.ID)
	if errors.Is(err, reviews.ErrNone) {
		return shown, nil // it has just been reviewed again
	}
	if err != nil {
		return shown, err
	}
	captured, isWithheld, err := v.capturedScreenshot(page, evidence)
	shown.IsWithheld = isWithheld
	shown.HasCaptured = captured != nil
	shown.HasReplay = len(evidence.Screenshot) > 0
	return shown, err
}

// capturedScreenshot returns the record of the capture's screenshot, or nil. It
// also reports whether that or the replay's may show something that is closed.
func (v *visit) capturedScreenshot(page reviews.Page, evidence reviews.Evidence) (record *archive.Entry, isWithheld bool, err error) {
	if evidence.ShowsClosed(v.finder.Closed) {
		return nil, true, nil
	}
	reader := archivestore.Of(v.archive).Captures
	selection := archive.Selection{URL: page.Document(), Collection: page.Collection, From: page.Time, Until: page.Time}
	for e, err := range v.archive.Entries(v.ctx, selection) {
		if err != nil {
			return nil, false, err
		}
		rendering, err := reader.Rendering(v.ctx, e)
		if err != nil {
			return nil, false, err
		}
		for _, view := range rendering.Views(e.URL) {
			// Of a later screenshot, the evidence does not say what it shows.
			if view.URL == page.URL && view.Screenshot != nil && view.Screenshot.ID == page.ScreenshotID {
				return view.Screenshot, false, nil
			}
		}
	}
	return nil, false, nil
}

func (v *visit) reviewScreenshot(store *reviews.Store, path string) error {
	number, name, _ := strings.Cut(path, "/")
	id, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return errNoScreenshot
	}
	page, err := store.ByID(v.ctx, id)
	if err != nil {
		return err
	}
	evidence, err := store.Evidence(v.ctx, id)
	if err != nil {
		return err
	}
	captured, isWithheld, err := v.capturedScreenshot(page, evidence)
	if err != nil {
		return err
	}
	var picture []byte
	switch _, isOpen := page.Open(v.finder.Closed); {
	case !isOpen || isWithheld:
	case name == "replayed.png":
		picture = evidence.Screenshot
	case name == "captured.png" && captured != nil:
		picture, err = archivestore.Of(v.archive).Captures.ReadRendering(*captured)
	}
	if err != nil {
		return err
	}
	if len(picture) == 0 {
		return errNoScreenshot
	}
	header := v.w.Header()
	header.Set("Content-Type", "image/png")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	_, _ = v.w.Write(picture) // the client has gone
	return nil
}
