package report

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

func (s *source) differences(ctx context.Context, earlier, later *round) iter.Seq2[crawllog.Difference, error] {
	onlyChanges := later.first.Setting("mode") == "oai" && later.first.Setting("full") != "true"
	return s.archive.Stats.Differences(ctx, crawllog.Comparison{Earlier: earlier.harvests, Later: later.harvests, OnlyChanges: onlyChanges})
}

func (s *source) compare() table {
	return table{
		Name: "compare", About: "The latest complete round compared with the one before it, each with its patches", single: true, onRequest: true,
		Columns: strings.Fields("harvest against new changed unchanged gone hosts_new hosts_changed hosts_unchanged hosts_gone"),
		rows: func(ctx context.Context) rows {
			row, err := s.comparison(ctx)
			return listed([][]cell{row}, err)
		},
	}
}

func (s *source) comparison(ctx context.Context) ([]cell, error) {
	earlier, later, err := s.roundsToCompare()
	if err != nil {
		return nil, err
	}
	var urls, hosts crawllog.Difference
	for d, err := range s.differences(ctx, earlier, later) {
		if err != nil {
			return nil, err
		}
		urls.New += d.New
		urls.Changed += d.Changed
		urls.Unchanged += d.Unchanged
		urls.Gone += d.Gone
		switch {
		case d.Changed+d.Unchanged+d.Gone == 0:
			hosts.New++
		case d.Changed+d.Unchanged+d.New == 0:
			hosts.Gone++
		case d.New+d.Changed+d.Gone == 0:
			hosts.Unchanged++
		default:
			hosts.Changed++
		}
	}
	return slices.Concat([]cell{number(later.id()), number(earlier.id())}, differenceCells(urls), differenceCells(hosts)), nil
}

func differenceCells(d crawllog.Difference) []cell {
	return []cell{number(d.New), number(d.Changed), number(d.Unchanged), number(d.Gone)}
}

func (s *source) compareHosts() table {
	return table{
		Name: "compare-hosts", About: "The same for each host that differs", Columns: strings.Fields("host new changed unchanged gone"), onRequest: true,
		rows: func(ctx context.Context) rows {
			earlier, later, err := s.roundsToCompare()
			if err != nil {
				return listed(nil, err)
			}
			return each(s.differences(ctx, earlier, later), func(d crawllog.Difference) ([]cell, error) {
				if d.New+d.Changed+d.Gone == 0 {
					return nil, nil
				}
				return append([]cell{text(d.Host)}, differenceCells(d)...), nil
			})
		},
	}
}
