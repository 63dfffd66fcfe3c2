package report

import (
	"cmp"
	"context"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

func (s *source) crawl() table {
	return table{
		Name: "crawl", About: "The harvest in figures", single: true,
		Columns: strings.Fields("harvest collection started ended runs outcome seeds seeds_reached hosts urls captured unique_documents revisits missing failed left_out outstanding bytes"),
		rows: func(ctx context.Context) rows {
			row, err := s.figures(ctx)
			return listed([][]cell{row}, err)
		},
	}
}

func (s *source) figures(ctx context.Context) ([]cell, error) {
	unique, err := s.archive.Stats.DistinctPayloads(ctx, s.id)
	sum := func(v crawllog.View) (only crawllog.Total) {
		for t, readErr := range s.archive.Stats.Totals(ctx, s.id, v, crawllog.ByNothing) {
			only, err = t, cmp.Or(err, readErr)
		}
		return only
	}
	all, seeds, reached := sum(crawllog.ViewFates), sum(crawllog.ViewSeeds), sum(crawllog.ViewSeedsReached)
	revisits, outstanding, hosts := sum(crawllog.ViewRevisits), sum(crawllog.ViewOutstanding), 0
	for _, readErr := range s.archive.Stats.Totals(ctx, s.id, crawllog.ViewCaptured, crawllog.ByHost) {
		hosts, err = hosts+1, cmp.Or(err, readErr)
	}
	first, last := s.runs[0], s.runs[len(s.runs)-1]
	return []cell{
		number(s.id), text(first.Collection), moment(first.Started), moment(last.Ended), number(len(s.runs)), text(outcome(last)),
		number(seeds.URLs), number(reached.URLs), number(hosts), number(all.URLs), number(all.Captured), number(unique), number(revisits.URLs),
		number(all.Missing), number(all.Failed), number(all.LeftOut - outstanding.URLs), number(outstanding.URLs), size(all.Bytes),
	}, err
}

func (s *source) seeds() table {
	return table{
		Name: "seeds", About: "What became of each seed, and where its redirects ended", Columns: strings.Fields("seed status fate final_url final_status final_fate reason"),
		rows: func(ctx context.Context) rows {
			return each(s.archive.Log.Entries(ctx, s.id, crawllog.ViewSeeds), func(seed crawllog.Entry) ([]cell, error) {
				final, err := s.followed(ctx, seed)
				return []cell{text(seed.URL), number(seed.Status), text(seed.Fate), text(final.URL), number(final.Status), text(final.Fate), text(final.Reason)}, err
			})
		},
	}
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
		line = decisive(lines)
		line.URL = next
	}
	return line, nil
}

// decisive returns the last line that gives a fate, or else the last.
func decisive(lines []crawllog.Entry) (chosen crawllog.Entry) {
	for _, line := range lines {
		if line.Fate.IsFinal() || !chosen.Fate.IsFinal() {
			chosen = line
		}
	}
	return chosen
}

func (s *source) settings() table {
	return table{
		Name: "settings", About: "The exact settings of each of the harvest's runs", Columns: strings.Fields("run setting value"),
		rows: func(context.Context) rows {
			var all [][]cell
			for i, run := range s.runs {
				for _, setting := range run.Settings {
					all = append(all, []cell{number(i + 1), text(setting.Name), text(setting.Value)})
				}
			}
			return listed(all, nil)
		},
	}
}

func (s *source) harvests() table {
	return table{
		Name: "harvests", About: "Every run into this archive", Columns: strings.Fields("harvest collection started ended outcome of"), ofArchive: true,
		rows: func(context.Context) rows {
			var all [][]cell
			for _, run := range s.allRuns {
				all = append(all, []cell{number(run.Harvest), text(run.Collection), moment(run.Started), moment(run.Ended), text(outcome(run)), text(run.Purpose())})
			}
			return listed(all, nil)
		},
	}
}
