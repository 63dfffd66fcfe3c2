package browse

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

func statusOf(a *replay.Absence) int {
	switch {
	case a.Gone != nil:
		return cmp.Or(a.Gone.Status, http.StatusGone)
	case a.Closed:
		return http.StatusUnavailableForLegalReasons
	case a.Damaged != nil:
		return http.StatusInternalServerError
	}
	return http.StatusNotFound
}

// An explanation says why there is nothing to show.
type explanation struct {
	URL, Site string
	Closed    bool
	Opens     time.Time
	Gone      *departure
	Last      *moment
	// Unreadable says that the capture is a revisit whose bytes are not held.
	Unreadable bool
	Damaged    bool
	// Method is that of a request other than GET.
	Method string
	// Back is the first capture after it had gone, or nil.
	Back *moment
	// Fate is the latest line of the crawl log, if it has one, from that Harvest.
	Fate    *crawllog.Entry
	Harvest int64
}

// Title heads the page.
func (e *explanation) Title() string {
	switch {
	case e.Gone != nil:
		return "This page has gone"
	case e.Closed:
		return "Closed"
	case e.Damaged:
		return "A damaged record"
	}
	return "Not in the archive"
}

// A moment is a capture to link to.
type moment struct {
	Time time.Time
	Path string
}

func momentOf(e archive.Entry, next *archive.Entry) *moment {
	return &moment{e.Time, stampOf(e, next) + "/" + addressOf(e)}
}

// A departure is when a page was found to be gone.
type departure struct {
	Noticed time.Time
	// Deleted is when a cooperating server says that it went, or zero.
	Deleted time.Time
	Status  int
}

// An explainer says why the archive shows nothing for a URL.
type explainer struct {
	ctx     context.Context
	archive *archive.Archive
	finder  replay.Finder
}

func (x explainer) departureOf(e archive.Entry) *departure {
	d := &departure{Noticed: e.Time, Status: e.Status}
	if e.Kind == archive.KindDeletion {
		if metadata, _ := x.archive.Metadata(x.ctx, e); metadata != nil { // without it there is still the harvest's date
			d.Deleted = metadata.Datestamp
		}
	}
	return d
}

// absent shows an *Absence, and returns any other error.
func (v *visit) absent(w wish, err error) error {
	absence := replay.AbsenceIn(err)
	if absence == nil {
		return err
	}
	v.noteDamage(absence)
	e, err := v.explainer.explain(w.URL, absence)
	if err != nil {
		return err
	}
	if gone := absence.Gone; gone != nil && gone.Kind.HasPayload() {
		v.describeEntry(w.URL, *gone, absence.Last, nil)
	}
	return render(v, statusOf(absence), "absent", e)
}

func (x explainer) explain(u *url.URL, a *replay.Absence) (e *explanation, err error) {
	e = &explanation{URL: u.String(), Site: weburl.Origin(u), Opens: a.Opens}
	switch {
	case a.Gone != nil:
		if e.Gone = x.departureOf(*a.Gone); a.Last != nil {
			e.Last = momentOf(*a.Last, a.Gone)
		}
		e.Back, err = x.returnAfter(*a.Gone)
	case a.Closed:
		e.Closed = true
	case a.Damaged != nil:
		e.Damaged = true
	case a.Unreadable != nil:
		e.Unreadable = true
	default:
		err = x.consultLog(u, e)
	}
	return e, err
}

// returnAfter returns the capture with which a page came back after it had gone, or nil.
func (x explainer) returnAfter(gone archive.Entry) (*moment, error) {
	back, err := x.finder.Return(x.ctx, gone)
	if back == nil {
		return nil, err
	}
	return momentOf(*back, nil), nil
}

// noteDamage logs the cause, which names files and so is kept from the reader.
func (v *visit) noteDamage(a *replay.Absence) {
	if a.Damaged != nil {
		v.options.Log.Error("a record is damaged; run sheaf verify to find all damage", "request", v.r.URL.Path, "error", a.Damaged)
	}
}

func (x explainer) consultLog(u *url.URL, e *explanation) error {
	other := *u
	if other.Scheme = "https"; u.Scheme == "https" {
		other.Scheme = "http"
	}
	for _, address := range []string{u.String(), other.String()} {
		harvests, err := archivestore.Of(x.archive).Log.HarvestsOf(x.ctx, address)
		if err != nil {
			return err
		} else if len(harvests) == 0 {
			continue
		}
		lines, err := archivestore.Of(x.archive).Log.EntriesOf(x.ctx, harvests[0], address)
		if err != nil || len(lines) == 0 {
			return err
		}
		line := lines[len(lines)-1]
		if final := slices.DeleteFunc(lines, func(l crawllog.Entry) bool { return !l.Fate.IsFinal() }); len(final) > 0 {
			line = final[len(final)-1]
		}
		if x.isClosed(line.Via, line.Time) {
			line.Via = ""
		}
		if x.finder.Closed.Mentioned(line.Reason, line.Time) {
			line.Reason = ""
		}
		e.Fate, e.Harvest = &line, harvests[0]
		return nil
	}
	return nil
}

func (x explainer) isClosed(address string, captured time.Time) bool {
	return x.finder.Closed.ClosesURL(address, captured)
}
