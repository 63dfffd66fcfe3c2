package browse

import (
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
)

// A page tells of at most this many times that its URL went or came back.
const listedTurns = 20

// A calendarPage is made from a page's entries, one at a time. Its size is bounded by
// the length of its period, however many there are.
type calendarPage struct {
	URL string
	// Period is empty for all time. Wider links to the periods that it is in.
	Period string
	Wider  []periodLink

	// These sum up the whole history, or just the period if IsPart.
	Captures, Changes int
	First, Last       time.Time
	Chart             chart
	// Turns are the last times that the page went or came back, after EarlierTurns others.
	Turns        []*calendarEntry
	EarlierTurns int
	// Arrival is the first capture without an error, unless IsPart.
	Arrival *calendarEntry

	// InPeriod counts the entries of the period.
	InPeriod int
	// Years has the latest first. Their Entries are dropped if there are too many.
	Years []*calendarYear
	// Parts are the hours of a day, the minutes of an hour or the seconds of a minute.
	Parts []periodLink

	period  calendarPeriod
	times   timestamp.Period
	byMonth []timeCount
	// isPresent says that the page existed at the last entry.
	isPresent bool
}

type periodLink struct {
	Label, Link string
	Captures    int

	period calendarPeriod
}

type calendarYear struct {
	Year    int
	Months  []calendarMonth
	Entries []*calendarEntry

	// days is by the day of the year.
	days map[int]calendarDay
}

type calendarMonth struct {
	Name, Link string
	// Weeks begin on Monday. A day with Number 0 is of another month.
	Weeks [][]calendarDay
}

type calendarDay struct {
	Number, Captures int
	Link             string
	// Entry is the one that marks the day.
	Entry *calendarEntry
}

func newCalendarPage(address string, period calendarPeriod, times timestamp.Period) *calendarPage {
	p := &calendarPage{URL: address, period: period, times: times}
	if period != "" {
		p.Period = period.label(times.First)
	}
	for digits := yearDigits; digits < len(period); digits += 2 {
		p.Wider = append(p.Wider, p.linkTo(period[:digits], times.First))
	}
	return p
}

func (p *calendarPage) linkTo(period calendarPeriod, within time.Time) periodLink {
	return periodLink{Label: period.label(within), Link: period.link(p.URL), period: period}
}

// IsPart reports whether the period is shorter than a year.
func (p *calendarPage) IsPart() bool { return len(p.period) > yearDigits }

// IsCrowded reports whether the period has too many entries to list.
func (p *calendarPage) IsCrowded() bool { return p.InPeriod > manyCaptures }

// IsSecond reports whether there is no shorter period.
func (p *calendarPage) IsSecond() bool { return len(p.period) == secondDigits }

// add takes entries in the order of time.
func (p *calendarPage) add(e *calendarEntry) {
	isTurn := e.Change == changeBack || e.Change == changeGone && p.isPresent
	if isPresent(e.Entry) || e.Change == changeGone {
		p.isPresent = e.Change != changeGone
	}
	isInPeriod := p.period == "" || p.times.Has(e.Time)
	if isInPeriod {
		p.addToPeriod(e)
	}
	if isInPeriod || !p.IsPart() {
		p.addToSummary(e, isTurn)
	}
}

func (p *calendarPage) addToSummary(e *calendarEntry, isTurn bool) {
	if p.First.IsZero() {
		p.First = e.Time
	}
	p.Last = e.Time
	if e.Change == changeChanged || e.Change == changeBack {
		p.Changes++
	}
	if p.Arrival == nil && !p.IsPart() && isPresent(e.Entry) {
		p.Arrival = e
	}
	if isTurn {
		p.Turns = append(p.Turns, e)
	}
	if len(p.Turns) > listedTurns {
		p.Turns = p.Turns[1:]
		p.EarlierTurns++
	}
	if !e.Kind.HasPayload() {
		return
	}
	p.Captures++
	year, month, _ := e.Time.Date()
	start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	if len(p.byMonth) == 0 || !p.byMonth[len(p.byMonth)-1].time.Equal(start) {
		p.byMonth = append(p.byMonth, timeCount{time: start})
	}
	p.byMonth[len(p.byMonth)-1].count++
}

func (p *calendarPage) addToPeriod(e *calendarEntry) {
	p.InPeriod++
	if len(p.Years) == 0 || p.Years[0].Year != e.Time.Year() {
		p.Years = slices.Insert(p.Years, 0, &calendarYear{Year: e.Time.Year(), days: map[int]calendarDay{}})
	}
	year := p.Years[0]
	if !p.IsCrowded() {
		year.Entries = append(year.Entries, e)
	}
	if len(p.period) < dayDigits {
		year.mark(e)
	} else if !p.IsSecond() {
		p.addToPart(e)
	}
}

func (p *calendarPage) addToPart(e *calendarEntry) {
	part := periodAt(e.Time, len(p.period)+2)
	if len(p.Parts) == 0 || p.Parts[len(p.Parts)-1].period != part {
		p.Parts = append(p.Parts, p.linkTo(part, e.Time))
	}
	p.Parts[len(p.Parts)-1].Captures++
}

// mark lets the last of a day's weightiest entries stand for it.
func (y *calendarYear) mark(e *calendarEntry) {
	day := y.days[e.Time.YearDay()]
	day.Captures++
	if day.Entry == nil || weightOf(e.Change) >= weightOf(day.Entry.Change) {
		day.Entry = e
	}
	y.days[e.Time.YearDay()] = day
}

func weightOf(c change) int {
	switch c {
	case changeNone:
		return 0
	case changeGone, changeBack:
		return 2
	default:
		return 1
	}
}

func (p *calendarPage) finish() {
	if !p.IsPart() {
		p.Chart = chartOf(p.byMonth, func(digits string) string { return calendarPeriod(digits[:yearDigits]).link(p.URL) })
	}
	if !p.IsCrowded() {
		p.Parts = nil
	}
	for _, year := range p.Years {
		if p.IsCrowded() && !p.IsSecond() {
			year.Entries = nil
		}
		for month := time.January; month <= time.December; month++ {
			p.layOut(year, month)
		}
	}
}

// layOut adds a month to its year, if it has any entries.
func (p *calendarPage) layOut(year *calendarYear, month time.Month) {
	first := time.Date(year.Year, month, 1, 0, 0, 0, 0, time.UTC)
	cells := make([]calendarDay, (first.Weekday()+6)%7)
	for date := first; date.Month() == month; date = date.AddDate(0, 0, 1) {
		day := year.days[date.YearDay()]
		day.Number = date.Day()
		switch {
		case day.Captures > 1 && p.IsCrowded():
			day.Link = periodAt(date, dayDigits).link(p.URL)
		case day.Captures > 0:
			day.Link = "/web/" + day.Entry.Path()
		}
		cells = append(cells, day)
	}
	if !slices.ContainsFunc(cells, func(d calendarDay) bool { return d.Captures > 0 }) {
		return
	}
	laidOut := calendarMonth{Name: month.String(), Weeks: slices.Collect(slices.Chunk(cells, 7))}
	if p.IsCrowded() && !p.IsPart() {
		laidOut.Link = periodAt(first, monthDigits).link(p.URL)
	}
	year.Months = append(year.Months, laidOut)
}
