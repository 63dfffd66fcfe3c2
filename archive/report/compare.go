package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// earlier returns the ID of the harvest to compare with.
func (s *source) earlier() (int64, error) {
	own := s.runs[0]
	for _, run := range slices.Backward(s.allRuns) {
		isLike := run.Harvest < s.id && run.Collection == own.Collection && run.IsWhole() && run.Setting(crawllog.SettingSite) == own.Setting(crawllog.SettingSite)
		if run.Harvest != s.id && (run.Harvest == s.request.Against || s.request.Against == 0 && isLike) {
			return run.Harvest, nil
		}
	}
	if s.request.Against != 0 {
		return 0, fmt.Errorf("the archive has no other harvest %d; sheaf report harvests lists them", s.request.Against)
	}
	return 0, errors.New("this is the first harvest of its collection; name another to compare with by --against ID")
}

func (s *source) compare() table {
	return table{
		Name: "compare", About: "The harvest against the one before it, or the one of --against", single: true, onRequest: true,
		Columns: strings.Fields("harvest against new changed unchanged gone hosts_new hosts_changed hosts_unchanged hosts_gone"),
		rows: func(ctx context.Context) rows {
			earlier, err := s.earlier()
			if err != nil {
				return listed(nil, err)
			}
			var urls, hosts crawllog.Difference
			for d, err := range s.archive.Stats.Differences(ctx, earlier, s.id) {
				urls.New, urls.Changed, urls.Unchanged, urls.Gone = urls.New+d.New, urls.Changed+d.Changed, urls.Unchanged+d.Unchanged, urls.Gone+d.Gone
				switch {
				case err != nil:
					return listed(nil, err)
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
			return listed([][]cell{slices.Concat([]cell{number(s.id), number(earlier)}, differenceCells(urls), differenceCells(hosts))}, nil)
		},
	}
}

func differenceCells(d crawllog.Difference) []cell {
	return []cell{number(d.New), number(d.Changed), number(d.Unchanged), number(d.Gone)}
}

func (s *source) compareHosts() table {
	return table{
		Name: "compare-hosts", About: "The same for each host that differs", Columns: strings.Fields("host new changed unchanged gone"), onRequest: true,
		rows: func(ctx context.Context) rows {
			earlier, err := s.earlier()
			if err != nil {
				return listed(nil, err)
			}
			return each(s.archive.Stats.Differences(ctx, earlier, s.id), func(d crawllog.Difference) ([]cell, error) {
				if d.New+d.Changed+d.Gone == 0 {
					return nil, nil
				}
				return append([]cell{text(d.Host)}, differenceCells(d)...), nil
			})
		},
	}
}
