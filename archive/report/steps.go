package report

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Of one domain's URLs that are left, so many shapes are counted, and so many shown.
const countedShapes, shownShapes = 64, 3

func (s *source) steps() table {
	return s.countedToo(table{
		Name: "steps", About: "What each step captured, and how many domains reached its limit", Columns: strings.Fields("step limit captured bytes domains_going_on domains_ended"),
		rows: func(ctx context.Context) rows { return listed(s.stepRows(ctx)) },
	})
}

func (s *source) stepRows(ctx context.Context) (all [][]cell, _ error) {
	const captured, bytes, goingOn, ended, counted = 2, 3, 4, 5, 6
	rowOf := func(step int) []cell {
		for len(all) < step {
			all = append(all, s.withCounted([]cell{number(len(all) + 1), {}, number(0), size(0), number(0), number(0)}, 0))
		}
		return all[step-1]
	}
	for _, setting := range s.lastRun().Settings {
		if setting.Name == crawllog.SettingSteps {
			rowOf(len(all) + 1)[1] = text(setting.Value)
		}
	}
	_, steps, err := s.archive.Stats.Steps(ctx, s.id)
	if err != nil {
		return nil, err
	}
	for i, counts := range steps {
		row := rowOf(i + 1)
		row[captured] = number(counts.Captured())
		row[bytes] = size(counts.Bytes)
		if s.isDry() {
			row[counted] = number(counts.Counted)
		}
	}
	for stop, err := range s.archive.Log.Stops(ctx, s.id) {
		if err != nil {
			return nil, err
		}
		if stop.Final {
			rowOf(stop.Step)[ended].number++
		} else {
			rowOf(stop.Step)[goingOn].number++
		}
	}
	return all, nil
}

// A review is what is known of a domain at its last limit.
type review struct {
	crawllog.Stop
	left          int64
	traps, shapes map[string]int64
}

func (s *source) review() table {
	return table{
		Name: "review", About: "Domains that reached their last limit, with the traps found there and the patterns of the URLs that are left",
		Columns: strings.Fields("domain limit urls bytes left traps shapes"),
		rows:    func(ctx context.Context) rows { return listed(s.reviewRows(ctx)) },
	}
}

func (s *source) reviewRows(ctx context.Context) (all [][]cell, _ error) {
	reviews := map[string]*review{}
	for stop, err := range s.archive.Log.Stops(ctx, s.id) {
		if err != nil {
			return nil, err
		} else if stop.Final {
			reviews[stop.Domain] = &review{Stop: stop, traps: map[string]int64{}, shapes: map[string]int64{}}
		}
	}
	if len(reviews) == 0 {
		return nil, nil
	}
	for line, err := range s.archive.Log.Entries(ctx, s.id, crawllog.ViewSuspects) {
		if err != nil {
			return nil, err
		} else if u, err := url.Parse(line.URL); err == nil {
			reviews[domainOf(u.Host)].add(u, line)
		}
	}
	for _, r := range slices.SortedFunc(maps.Values(reviews), func(a, b *review) int { return cmp.Or(cmp.Compare(b.left, a.left), cmp.Compare(a.Domain, b.Domain)) }) {
		all = append(all, []cell{text(r.Domain), text(r.Limit), number(r.URLs), size(r.Bytes), number(r.left), commonest(r.traps), commonest(r.shapes)})
	}
	return all, nil
}

func (r *review) add(u *url.URL, line crawllog.Entry) {
	if r == nil {
		return
	}
	counts, shape := r.traps, line.Pattern
	if line.Cause == crawllog.CauseQuota {
		r.left, counts, shape = r.left+1, r.shapes, weburl.Shape(u)
	}
	// Misra and Gries: a shape that comes often outlasts any number of rare ones.
	if counts[shape]++; len(counts) > countedShapes {
		for other := range counts {
			if counts[other]--; counts[other] == 0 {
				delete(counts, other)
			}
		}
	}
}

func commonest(counts map[string]int64) cell {
	shapes := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return text(strings.Join(shapes[:min(len(shapes), shownShapes)], " "))
}
