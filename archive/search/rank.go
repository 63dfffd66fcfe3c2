package search

import (
	"container/heap"
	"context"
	"math"
	"math/bits"
)

// duplicates counts the matches that are left once duplicates are dropped.
type duplicates struct {
	perURL, perSite int
	total           int
	// versions counts the matches of each page, and urls the matching pages of each site.
	versions, urls []uint32
}

func (s *search) newDuplicates() duplicates {
	d := duplicates{perURL: math.MaxInt, perSite: math.MaxInt, versions: make([]uint32, s.pages), urls: make([]uint32, len(s.labels))}
	switch s.DedupField {
	case DedupURL:
		d.perURL = s.HitsPerDup
	case DedupSite:
		d.perURL, d.perSite = 1, s.HitsPerDup
	}
	return d
}

func (d *duplicates) add(b *block, matches []uint32) {
	for _, at := range matches {
		r := b.row(at)
		page, site := r.page(), r.site()
		d.versions[page]++
		if d.versions[page] == 1 {
			d.urls[site]++
		}
		if int(d.versions[page]) <= d.perURL && int(d.urls[site]) <= d.perSite {
			d.total++
		}
	}
}

// Matches compete in heats of this many neighbouring rows. Only the winners are queued at
// first, since few pages of hits need more.
const heatSize = 64

type heat struct {
	// matches has a bit for each of its rows.
	matches uint64
	winner  candidate
}

func (s *search) runHeats(b *block, matches []uint32) {
	for _, at := range matches {
		h, c := &s.heats[at/heatSize], s.candidateOf(at, b.row(at))
		if h.matches == 0 || c.precedes(&h.winner) {
			h.winner = c
		}
		h.matches |= 1 << (at % heatSize)
	}
}

func (s *search) candidateOf(at uint32, r *row) candidate {
	c := candidate{at: at, page: r.page(), site: r.site(), micros: -r.micros()}
	if !s.byDate {
		// Of equal scores, the later comes first.
		c.score, c.micros = float32(s.scorer.score(r, s.scored, nil)), r.micros()
	}
	if s.Reverse {
		c.score, c.micros = -c.score, -c.micros
	}
	return c
}

// rank returns the wanted page of hits, as places in the catalog.
func (s *search) rank(ctx context.Context) (shown []uint32, _ error) {
	d := &s.duplicates
	if s.Start >= d.total {
		return nil, nil
	}
	var queue candidates
	for _, h := range s.heats {
		if h.matches != 0 {
			queue = append(queue, h.winner)
		}
	}
	heap.Init(&queue)

	var b block
	takenOfURL, takenOfSite := map[uint32]int{}, map[label]int{}
	for taken := 0; taken < min(s.Start+s.Count, d.total) && len(queue) > 0; {
		best := heap.Pop(&queue).(candidate)
		if takenOfURL[best.page] < d.perURL && takenOfSite[best.site] < d.perSite {
			takenOfURL[best.page]++
			takenOfSite[best.site]++
			taken++
			if taken > s.Start {
				shown = append(shown, best.at)
			}
		}
		if err := s.queueLosers(&queue, best, &b); err != nil {
			return nil, err
		}
	}
	return shown, ctx.Err()
}

// queueLosers has the rest of a heat join the queue when its winner has left.
func (s *search) queueLosers(queue *candidates, left candidate, b *block) error {
	h := &s.heats[left.at/heatSize]
	losers := h.matches &^ (1 << (left.at % heatSize))
	if left.at != h.winner.at || losers == 0 {
		return nil
	}
	if err := s.read(b, left.at-left.at%heatSize, heatSize); err != nil {
		return err
	}
	for ; losers != 0; losers &= losers - 1 {
		at := b.first + uint32(bits.TrailingZeros64(losers))
		heap.Push(queue, s.candidateOf(at, b.row(at)))
	}
	return nil
}

type candidate struct {
	micros   int64
	score    float32
	at, page uint32
	site     label
}

func (a *candidate) precedes(b *candidate) bool {
	return a.score > b.score || a.score == b.score && (a.micros > b.micros || a.micros == b.micros && a.at < b.at)
}

// candidates is a heap with the highest score, and then the highest micros, on top.
type candidates []candidate

func (q candidates) Len() int      { return len(q) }
func (q candidates) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q candidates) Less(i, j int) bool { return q[i].precedes(&q[j]) }

func (q *candidates) Push(c any) { *q = append(*q, c.(candidate)) }

func (q *candidates) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
