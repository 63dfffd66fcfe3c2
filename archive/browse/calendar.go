package browse

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

const (
	// With more captures than this, the calendar shows a year at a time.
	manyCaptures = 500
	listedURLs   = 1000
)

// A change is how a capture compares with the one before it.
type change string

const (
	changeFirst   change = "first"
	changeChanged change = "changed"
	changeNone    change = "unchanged"
	// changeUnknown is for digests of two algorithms.
	changeUnknown change = "perhaps changed"
	changeGone    change = "gone"
)

type calendarEntry struct {
	archive.Entry
	Change change
	Stamp  string
	Path   string
	// Before is the stamp of the capture to compare it with, if there is one.
	Before string
}

type calendarPage struct {
	URL               string
	Captures, Changes int
	First, Last       time.Time
	Chart             chart
	Years             []calendarYear
}

type calendarYear struct {
	Year    int
	Months  []calendarMonth
	Entries []calendarEntry
}

type calendarMonth struct {
	Name string
	// Weeks begin on Monday. A day with Number 0 is of another month.
	Weeks [][]calendarDay
}

type calendarDay struct {
	Number, Captures int
	// Entry is the day's last that is not unchanged, or else its last.
	Entry *calendarEntry
}

func (v *visit) calendar(year, target string) error {
	prefix, isPrefix := strings.CutSuffix(target, "*")
	u, err := parseTarget(prefix)
	if err != nil {
		return err
	} else if isPrefix {
		return v.urls(u)
	}
	timeline, err := v.finder.Timeline(v.ctx, u)
	if err != nil {
		return v.absent(wish{Wish: replay.Wish{URL: u}}, err)
	}
	p := calendarPage{URL: u.String(), First: timeline[0].Time, Last: timeline[len(timeline)-1].Time}
	if year == "" && len(timeline) > manyCaptures {
		year = strconv.Itoa(p.Last.Year())
	}
	var counts []timeCount
	for _, e := range withChanges(timeline) {
		if e.Kind.HasPayload() {
			p.Captures, counts = p.Captures+1, append(counts, timeCount{e.Time, 1})
		}
		if e.Change == changeChanged {
			p.Changes++
		}
		if year != "" && year != strconv.Itoa(e.Time.Year()) {
			continue
		}
		if len(p.Years) == 0 || p.Years[0].Year != e.Time.Year() {
			p.Years = slices.Insert(p.Years, 0, calendarYear{Year: e.Time.Year()})
		}
		p.Years[0].Entries = append(p.Years[0].Entries, e)
	}
	for i := range p.Years {
		p.Years[i].layOut()
	}
	p.Chart = chartOf(counts, func(digits string) string { return "/web/" + digits[:4] + "*/" + u.String() })
	return render(v, http.StatusOK, "calendar", p)
}

func withChanges(timeline []archive.Entry) []calendarEntry {
	entries := make([]calendarEntry, len(timeline))
	// A 304 says only that the capture before still holds.
	var before *calendarEntry
	for i, e := range timeline {
		c := &entries[i]
		*c = calendarEntry{Entry: e, Change: changeChanged, Stamp: stampOf(e, after(timeline, i))}
		switch c.Path = c.Stamp + "/" + addressOf(e); {
		case replay.IsGone(e):
			c.Change = changeGone
		case before == nil:
			c.Change = changeFirst
		case e.Status == http.StatusNotModified && before.Change != changeGone:
			c.Change = changeNone
			continue
		case before.Change == changeGone || e.Status != before.Status:
		case e.Digest == before.Digest:
			c.Change = changeNone
		case warc.Algorithm(e.Digest) != warc.Algorithm(before.Digest):
			c.Change, c.Before = changeUnknown, before.Stamp
		default:
			c.Before = before.Stamp
		}
		before = c
	}
	return entries
}

func (y *calendarYear) layOut() {
	days := map[int]calendarDay{}
	for i := range y.Entries {
		e := &y.Entries[i]
		day := days[e.Time.YearDay()]
		if day.Captures++; day.Entry == nil || e.Change != changeNone || day.Entry.Change == changeNone {
			day.Entry = e
		}
		days[e.Time.YearDay()] = day
	}
	for month := time.January; month <= time.December; month++ {
		date := time.Date(y.Year, month, 1, 0, 0, 0, 0, time.UTC)
		cells := make([]calendarDay, (date.Weekday()+6)%7)
		for ; date.Month() == month; date = date.AddDate(0, 0, 1) {
			day := days[date.YearDay()]
			day.Number = date.Day()
			cells = append(cells, day)
		}
		if slices.ContainsFunc(cells, func(d calendarDay) bool { return d.Captures > 0 }) {
			y.Months = append(y.Months, calendarMonth{month.String(), slices.Collect(slices.Chunk(cells, 7))})
		}
	}
}

type urlsPage struct {
	Prefix string
	URLs   []listedURL
	More   bool
}

type listedURL struct {
	archive.Entry
	Address  string
	Captures int
	First    time.Time
}

func (v *visit) urls(prefix *url.URL) error {
	p := urlsPage{Prefix: prefix.String()}
	for e, err := range v.archive.Entries(v.ctx, archive.Selection{URL: prefix.String(), Match: archive.MatchPrefix}) {
		if err != nil {
			return err
		} else if closed, _ := v.finder.Closed.Closed(e.Key, e.Time); closed || !e.Kind.HasPayload() {
			continue
		}
		if len(p.URLs) == 0 || p.URLs[len(p.URLs)-1].Key != e.Key {
			if p.More = len(p.URLs) == listedURLs; p.More {
				break
			}
			p.URLs = append(p.URLs, listedURL{Entry: e, First: e.Time})
		}
		last := &p.URLs[len(p.URLs)-1]
		if last.Captures++; e.Status == http.StatusNotModified {
			e.MIME = last.MIME
		}
		last.Entry, last.Address = e, addressOf(e)
	}
	return render(v, http.StatusOK, "urls", p)
}
