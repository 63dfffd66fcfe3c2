package browse

import (
	"net/http"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A change is how an entry compares with those before it.
type change string

const (
	changeFirst   change = "first"
	changeChanged change = "changed"
	changeNone    change = "unchanged"
	// changeUnknown is for digests of two algorithms.
	changeUnknown change = "perhaps changed"
	changeGone    change = "gone"
	// changeBack is the first answer without an error since the page went.
	changeBack change = "back"
)

// A calendarEntry is an entry in its page's history.
type calendarEntry struct {
	archive.Entry
	Change change
	// next is the entry that follows, and earlier the capture to compare it with. Either may be nil.
	next, earlier *archive.Entry
}

// Stamp is the timestamp that names the entry.
func (c calendarEntry) Stamp() string { return stampOf(c.Entry, c.next) }

// Path follows /web/ or /capture/.
func (c calendarEntry) Path() string { return c.Stamp() + "/" + addressOf(c.Entry) }

// Before is the timestamp of the capture to compare it with, or empty.
func (c calendarEntry) Before() string {
	if c.earlier == nil {
		return ""
	}
	return stampOf(*c.earlier, &c.Entry)
}

// A changeTracker is given a page's entries in the order of time.
type changeTracker struct {
	// last is the last capture that is neither a 304 nor a report that the page is gone.
	last *archive.Entry
	// wasPresent says that the page has been captured without an error, and isGone that
	// it has gone since.
	wasPresent, isGone bool
}

// isPresent reports whether an entry shows that its page exists.
func isPresent(e archive.Entry) bool { return e.Kind.HasPayload() && e.Status < http.StatusBadRequest }

// isPresentInFull reports whether a changeTracker that starts at e needs nothing before it.
func isPresentInFull(e archive.Entry) bool { return isPresent(e) && e.Status != http.StatusNotModified }

func (t *changeTracker) add(e *archive.Entry) calendarEntry {
	c := calendarEntry{Entry: *e}
	if replay.IsGone(*e) {
		c.Change = changeGone
		t.isGone = t.wasPresent
		return c
	}
	c.Change, c.earlier = t.compare(e)
	if isPresent(*e) {
		if t.isGone {
			c.Change = changeBack
		}
		t.wasPresent = true
		t.isGone = false
	}
	// A 304 says only that the capture before still holds.
	if e.Status != http.StatusNotModified || t.last == nil {
		t.last = e
	}
	return c
}

func (t *changeTracker) compare(e *archive.Entry) (_ change, earlier *archive.Entry) {
	switch {
	case t.last == nil:
		return changeFirst, nil
	case e.Status == http.StatusNotModified:
		return changeNone, nil
	case e.Status != t.last.Status:
		return changeChanged, nil
	case e.Digest == t.last.Digest:
		return changeNone, nil
	case warc.Algorithm(e.Digest) != warc.Algorithm(t.last.Digest):
		return changeUnknown, t.last
	}
	return changeChanged, t.last
}
