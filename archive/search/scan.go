package search

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// scan reads the catalog once, a block at a time on each core. It keeps of the
// matches only their counts, a bit for each, and the winner of each heat.
func (s *search) scan(ctx context.Context) error {
	blocks := (s.captures + blockRows - 1) / blockRows
	s.heats = make([]heat, (s.captures+heatSize-1)/heatSize)
	// Blocks are counted one at a time and in order. A block's channel is closed when its turn comes.
	turns := make([]chan struct{}, blocks+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])

	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), blocks) {
		group.Go(func() error {
			var b block
			matches := make([]uint32, 0, blockRows)
			for n := int(taken.Add(1)) - 1; n < blocks; n = int(taken.Add(1)) - 1 {
				if err := s.read(&b, uint32(n*blockRows), blockRows); err != nil {
					return err
				}
				matches = s.matchesIn(&b, matches)
				s.runHeats(&b, matches)
				select {
				case <-turns[n]:
				case <-ctx.Done():
					return ctx.Err()
				}
				s.duplicates.add(&b, matches)
				s.counts.add(&b, matches)
				close(turns[n+1])
			}
			return nil
		})
	}
	return group.Wait()
}

// matchesIn returns places in the catalog, in order. It reuses buffer, which has room for a block's.
func (s *search) matchesIn(b *block, buffer []uint32) []uint32 {
	next, _ := slices.BinarySearch(s.passedOver, b.first)
	passedOver := s.passedOver[next:]
	matches := buffer[:0]
	for at, end := b.first, b.first+b.len(); at < end; at++ {
		if len(passedOver) > 0 && passedOver[0] == at {
			passedOver = passedOver[1:]
			continue
		}
		matches = append(matches, at)
	}
	for _, passes := range s.tests {
		kept := 0
		for _, at := range matches {
			matches[kept] = at
			kept += oneIf(passes(b.row(at)))
		}
		matches = matches[:kept]
	}
	return matches
}
