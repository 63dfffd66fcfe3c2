package report

import (
	"context"
	"hash/maphash"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// seeds has one row for each URL of a view, as crawllog.Stats.Seeds counts them.
func (s *source) seeds(name, about string, view crawllog.View, firstColumn string) table {
	return table{
		Name: name, About: about, Columns: strings.Fields(firstColumn + " status fate final_url final_status final_fate reason"),
		rows: func(ctx context.Context) rows {
			hashSeed := maphash.MakeSeed()
			isListed := map[uint64]bool{}
			return each(s.archive.Log.Entries(ctx, s.id, view), func(seed crawllog.Entry) ([]cell, error) {
				key := maphash.String(hashSeed, seed.URL)
				if isListed[key] {
					return nil, nil
				}
				isListed[key] = true
				return s.seedRow(ctx, seed)
			})
		},
	}
}

func (s *source) seedRow(ctx context.Context, seed crawllog.Entry) ([]cell, error) {
	if !seed.Fate.IsFinal() && seed.Status == 0 {
		lines, err := s.archive.Log.EntriesOf(ctx, s.id, seed.URL)
		if err != nil {
			return nil, err
		}
		seed = crawllog.Decisive(lines)
	}
	final, err := s.followed(ctx, seed)
	return []cell{text(seed.URL), number(seed.Status), text(seed.Fate), text(final.URL), number(final.Status), text(final.Fate), text(final.Reason)}, err
}

// followed returns the line at which a line's redirects end.
func (s *source) followed(ctx context.Context, line crawllog.Entry) (crawllog.Entry, error) {
	const longestChain = 25
	for steps := 0; line.Redirect != "" && steps < longestChain; steps++ {
		next := line.Redirect
		lines, err := s.archive.Log.EntriesOf(ctx, s.id, next)
		if err != nil {
			return line, err
		}
		line = crawllog.Decisive(lines)
		line.URL = next
	}
	return line, nil
}
