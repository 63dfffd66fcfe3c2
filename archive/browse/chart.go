package browse

import (
	"slices"
	"time"
)

// Over more years than this, a bar is a year rather than a month.
const yearsByMonth = 3

type timeCount struct {
	time  time.Time
	count int
}

// A chart has a bar for each period from the first to the last, empty ones too.
type chart struct {
	Bars        []bar
	First, Last string
	Highest     int
}

type bar struct {
	Label, Link string
	Count       int
	// These are percentages of the chart.
	Left, Width, Height float64
}

func (b bar) Top() float64 { return 100 - b.Height }

// chartOf takes counts in order. link is given the digits of a bar's period.
func chartOf(counts []timeCount, link func(digits string) string) chart {
	if len(counts) == 0 {
		return chart{}
	}
	c := chart{Bars: barsOf(counts, link)}
	c.First = c.Bars[0].Label
	c.Last = c.Bars[len(c.Bars)-1].Label
	for _, b := range c.Bars {
		c.Highest = max(c.Highest, b.Count)
	}
	slot := 100 / float64(len(c.Bars))
	for i := range c.Bars {
		b := &c.Bars[i]
		b.Left = slot * (float64(i) + 0.08)
		b.Width = slot * 0.84
		b.Height = max(4, 100*float64(b.Count)/float64(c.Highest))
	}
	c.Bars = slices.DeleteFunc(c.Bars, func(b bar) bool { return b.Count == 0 })
	return c
}

func barsOf(counts []timeCount, link func(digits string) string) []bar {
	firstYear := counts[0].time.Year()
	lastYear := counts[len(counts)-1].time.Year()
	months, digits, label := 1, "200601", "Jan 2006"
	if lastYear-firstYear >= yearsByMonth {
		months, digits, label = 12, "2006", "2006"
	}
	var bars []bar
	start := time.Date(firstYear, time.January, 1, 0, 0, 0, 0, time.UTC)
	for start.Year() <= lastYear {
		end := start.AddDate(0, months, 0)
		b := bar{Label: start.Format(label), Link: link(start.Format(digits))}
		for len(counts) > 0 && counts[0].time.Before(end) {
			b.Count += counts[0].count
			counts = counts[1:]
		}
		bars = append(bars, b)
		start = end
	}
	return bars
}
