package search

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	facetValues = 10
	microsInDay = 24 * 60 * 60 * 1e6
)

// facetCounts count the matches.
type facetCounts struct {
	captures int
	byLabel  []int
	byDay    map[int64]int
}

func newFacetCounts(labels int) facetCounts {
	return facetCounts{byLabel: make([]int, labels), byDay: map[int64]int{}}
}

func (c *facetCounts) add(b *block, matches []uint32) {
	c.captures += len(matches)
	// Neighbours are nearly always of one day, so the map gets them together.
	var day int64
	var onDay int
	for _, at := range matches {
		r := b.row(at)
		c.byLabel[r.site()]++
		c.byLabel[r.mime()]++
		c.byLabel[r.collection()]++
		today := r.micros() / microsInDay
		if today != day && onDay > 0 {
			c.byDay[day] += onDay
			onDay = 0
		}
		day = today
		onDay++
	}
	if onDay > 0 {
		c.byDay[day] += onDay
	}
}

func (s *search) facets() (f Facets) {
	byLabel, byDay := s.counts.byLabel, s.counts.byDay
	f = Facets{Sites: s.largest(labelSite, byLabel), Types: s.largest(labelType, byLabel), Collections: s.largest(labelCollection, byLabel), Years: []Count{}, Months: []Count{}}
	for _, day := range slices.Sorted(maps.Keys(byDay)) {
		date := time.UnixMicro(day * microsInDay).UTC()
		f.Years, f.Months = addToLast(f.Years, date.Format("2006"), byDay[day]), addToLast(f.Months, date.Format("200601"), byDay[day])
	}
	return f
}

func addToLast(counts []Count, value string, captures int) []Count {
	if len(counts) == 0 || counts[len(counts)-1].Value != value {
		counts = append(counts, Count{Value: value})
	}
	counts[len(counts)-1].Captures += captures
	return counts
}

func (s *search) largest(kind labelKind, byLabel []int) []Count {
	top := []Count{}
	for l, captures := range byLabel {
		if captures == 0 || labelKind(s.labels[l][0]) != kind {
			continue
		}
		count := Count{s.name(label(l)), captures}
		if at, _ := slices.BinarySearchFunc(top, count, func(a, b Count) int {
			return cmp.Or(cmp.Compare(b.Captures, a.Captures), cmp.Compare(a.Value, b.Value))
		}); at < facetValues {
			top = slices.Insert(top, at, count)
			top = top[:min(len(top), facetValues)]
		}
	}
	return top
}
