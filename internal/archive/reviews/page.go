// Package reviews keeps what was found when captured pages were opened through replay.
//
// What is stored takes no account of closures, since they may come and go
// afterwards. Pass a [Page] through [Page.Open] before showing it, and ask
// [Evidence.ShowsClosed] before showing a screenshot.
package reviews

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A Verdict sums up how a page replays.
type Verdict string

// The verdicts.
const (
	Complete Verdict = "complete"
	// Incomplete means that the page asks for something that the archive lacks.
	Incomplete Verdict = "incomplete"
	// Differs means that it lacks nothing, but does not look or read as it did, or cannot be shown.
	Differs Verdict = "differs"
)

// Smaller differences come from clocks, counters and the like.
const (
	textTolerance    = 0.10
	pictureTolerance = 0.05
)

// A Page is the review of a capture.
type Page struct {
	// ID changes when the capture is reviewed again.
	ID int64
	// URL may have the fragment of a route.
	URL        string
	Time       time.Time
	Collection string
	Findings
}

// Findings are stored as JSON.
type Findings struct {
	Reviewed time.Time `json:"reviewed"`
	// ArchiveSize is that of all WARC files when the review began.
	ArchiveSize int64     `json:"archive_size"`
	Missing     []Missing `json:"missing,omitempty"`
	// The differences from the capture's rendering go from 0 to 1. They are nil if there was nothing to compare.
	TextDifference    *float64 `json:"text_difference,omitempty"`
	PictureDifference *float64 `json:"picture_difference,omitempty"`
	// ScreenshotID is that of the record with the capture's screenshot, if it has one.
	ScreenshotID string `json:"screenshot_id,omitempty"`
	// Problem is why the browser could not finish the page.
	Problem string `json:"problem,omitempty"`
}

// Missing is a request that replay cannot answer.
type Missing struct {
	URL    string `json:"url"`
	Method string `json:"method"`
	Reason string `json:"reason"`
}

// UnknownURL stands for a request whose host replay could not name.
const UnknownURL = "http://unknown.invalid/"

// Verdict follows from the findings.
func (f Findings) Verdict() Verdict {
	switch {
	case len(f.Missing) > 0:
		return Incomplete
	case f.Problem != "" || orZero(f.TextDifference) > textTolerance || orZero(f.PictureDifference) > pictureTolerance:
		return Differs
	}
	return Complete
}

func orZero(difference *float64) float64 {
	if difference == nil {
		return 0
	}
	return *difference
}

// harm is the share of a page that is not as it should be. Without a comparison, it is guessed from what is missing.
func (f Findings) harm() float64 {
	if f.Problem != "" {
		return 1
	}
	if f.TextDifference == nil && f.PictureDifference == nil {
		missing := float64(len(f.Missing))
		return missing / (missing + 10)
	}
	return max(orZero(f.TextDifference), orZero(f.PictureDifference))
}

// SortWorstFirst goes by verdict, and then by how much of a page is affected.
func SortWorstFirst(pages []Page) {
	order := []Verdict{Incomplete, Differs, Complete}
	slices.SortFunc(pages, func(a, b Page) int {
		return cmp.Or(
			slices.Index(order, a.Verdict())-slices.Index(order, b.Verdict()),
			cmp.Compare(b.harm(), a.harm()),
			len(b.Missing)-len(a.Missing),
			strings.Compare(a.URL, b.URL),
			b.Time.Compare(a.Time))
	})
}

// Closures say what is closed for captures of some time.
type Closures interface {
	ClosesURL(address string, captured time.Time) bool
	Mentioned(text string, captured time.Time) bool
}

// Document returns the URL of the capture, without any route.
func (p Page) Document() string {
	document, _, _ := strings.Cut(p.URL, "#")
	return document
}

// Open returns the review without a trace of closed URLs, or false if the page itself is closed.
func (p Page) Open(closures Closures) (Page, bool) {
	if closures.ClosesURL(p.Document(), p.Time) {
		return Page{}, false
	}
	p.Missing = slices.DeleteFunc(slices.Clone(p.Missing), func(m Missing) bool {
		return closures.ClosesURL(m.URL, p.Time) || closures.Mentioned(inQuery(m.URL)+" "+m.Reason, p.Time)
	})
	return p, true
}

// inQuery returns the values of a URL's query, which may be URLs themselves.
func inQuery(address string) string {
	_, query, _ := strings.Cut(address, "?")
	parameters, _ := url.ParseQuery(query) // it returns those that it can read
	var values []string
	for _, some := range parameters {
		values = append(values, some...)
	}
	return strings.Join(values, " ")
}

// Evidence is what stands behind a review.
type Evidence struct {
	// Screenshot is the PNG of the replay, or nil.
	Screenshot []byte
	// Shown has all that went into it, or into the capture's screenshot.
	Shown []Shown
}

// Shown is a URL that a page asked for, and the time of the capture that it got.
type Shown struct {
	URL  string    `json:"url"`
	Time time.Time `json:"time"`
}

// ShowsClosed reports whether either screenshot may show something that is closed.
func (e Evidence) ShowsClosed(closures Closures) bool {
	return slices.ContainsFunc(e.Shown, func(s Shown) bool { return closures.ClosesURL(s.URL, s.Time) })
}
