package browse

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// A page lists at most this many entries. With more, it offers shorter periods.
const manyCaptures = 500

// A calendarPeriod is the digits with which its timestamps begin: a year, a month and so
// on down to a second. It is empty for all time.
type calendarPeriod string

const (
	yearDigits   = len("2006")
	monthDigits  = len("200601")
	dayDigits    = len("20060102")
	secondDigits = len("20060102150405")
)

func periodAt(t time.Time, digits int) calendarPeriod {
	return calendarPeriod(timestamp.Format(t)[:digits])
}

func (p calendarPeriod) link(address string) string { return "/web/" + string(p) + "*/" + address }

// label names the period that begins at start.
func (p calendarPeriod) label(start time.Time) string {
	layouts := []string{"2006", "January 2006", "2 Jan 2006", "2 Jan 2006, hour 15", "2 Jan 2006, 15:04", "2 Jan 2006, 15:04:05"}
	return start.Format(layouts[(len(p)-yearDigits)/2])
}

func (p calendarPeriod) times() (timestamp.Period, error) {
	if p == "" {
		return timestamp.Period{}, nil
	}
	times, err := timestamp.Parse(string(p))
	if err != nil {
		return times, badRequest("%s.", err)
	}
	if len(p)%2 != 0 {
		return times, badRequest("%s is not a whole month, day, hour, minute or second. Write it like 200508 or 20050829.", p)
	}
	return times, nil
}

func (v *visit) calendar(period calendarPeriod, target string) error {
	prefix, isPrefix := strings.CutSuffix(target, "*")
	u, err := parseTarget(prefix)
	if err != nil {
		return err
	}
	if isPrefix {
		return v.urls(u)
	}
	p, err := v.calendarOf(u, period)
	if err != nil {
		return v.absent(wish{Wish: replay.Wish{URL: u}}, err)
	}
	return render(v, http.StatusOK, "calendar", p)
}

func (v *visit) calendarOf(u *url.URL, period calendarPeriod) (*calendarPage, error) {
	timeline, err := v.finder.Timeline(v.ctx, u)
	if err != nil {
		return nil, err
	}
	if period == "" {
		period, err = defaultPeriod(v.ctx, timeline)
		if err != nil {
			return nil, err
		}
	}
	times, err := period.times()
	if err != nil {
		return nil, err
	}
	p := newCalendarPage(u.String(), period, times)

	// The page of a year also sums up the whole history. Shorter periods need only their own.
	var scope captures.Filter
	if p.IsPart() {
		scope, err = scopeOf(v.ctx, timeline, times)
		if err != nil {
			return nil, err
		}
	}
	var tracker changeTracker
	// An entry waits for the next one, which decides how precise its timestamp must be.
	var waiting *calendarEntry
	for e, err := range timeline.Entries(v.ctx, scope) {
		if err != nil {
			return nil, err
		}
		if waiting != nil {
			waiting.next = &e
			p.add(waiting)
		}
		waiting = new(tracker.add(&e))
	}
	if waiting != nil {
		p.add(waiting)
	}
	p.finish()
	return p, nil
}

// defaultPeriod is all time, or the last year if there are too many entries for one page.
func defaultPeriod(ctx context.Context, timeline *replay.Timeline) (calendarPeriod, error) {
	var lastYear calendarPeriod
	count := 0
	for e, err := range timeline.Entries(ctx, captures.Filter{Reverse: true}) {
		if err != nil {
			return "", err
		}
		if count == 0 {
			lastYear = periodAt(e.Time, yearDigits)
		}
		count++
		if count > manyCaptures {
			return lastYear, nil
		}
	}
	return "", nil
}

// scopeOf extends a period back as far as is needed to tell what changed within it.
func scopeOf(ctx context.Context, timeline *replay.Timeline, times timestamp.Period) (captures.Filter, error) {
	before := captures.Filter{Until: times.First.Add(-time.Microsecond), Reverse: true}
	start, err := timeline.Find(ctx, before, isPresentInFull)
	scope := captures.Filter{Until: times.Last}
	if start != nil {
		scope.From = start.Time
	}
	return scope, err
}
