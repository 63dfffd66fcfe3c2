package report

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

func (s *source) crawl() table {
	return table{
		Name: "crawl", About: "Summary of the harvest", single: true,
		Columns: strings.Fields(`harvest collection started ended runs outcome seeds seeds_reached hosts urls captured unique_documents revisits
			missing failed left_out outstanding bytes state of new changed unchanged truncated deleted counted seeds_failed variants variants_reached`),
		// CSV and JSON keep the order that scripts may count on.
		reading: strings.Fields(`harvest collection of state started ended runs outcome seeds seeds_reached seeds_failed variants variants_reached
			hosts urls captured new changed unchanged truncated counted deleted missing failed left_out outstanding unique_documents revisits bytes`),
		rows: func(ctx context.Context) rows {
			row, err := s.figures(ctx)
			return listed([][]cell{row}, err)
		},
	}
}

func (s *source) figures(ctx context.Context) ([]cell, error) {
	census, err := s.takeCensus(ctx)
	if err != nil {
		return nil, err
	}
	stats := s.archive.Stats
	all, allErr := stats.Counts(ctx, s.id, crawllog.ViewFates)
	revisits, revisitsErr := stats.Counts(ctx, s.id, crawllog.ViewRevisits)
	seeds, seedsErr := stats.Seeds(ctx, s.id, crawllog.ViewSeeds)
	variants, variantsErr := stats.Seeds(ctx, s.id, crawllog.ViewVariants)
	unique, uniqueErr := stats.DistinctPayloads(ctx, s.id)
	first, last := s.runs[0], s.lastRun()
	return []cell{
		number(s.id), text(first.Collection), moment(first.Started), moment(last.Ended), number(len(s.runs)), text(outcome(last, s.state)),
		number(seeds.All), number(seeds.Reached), number(census.all.hosts), number(all.URLs()), number(all.Captured()), number(unique), number(revisits.Captured()),
		s.ofFate(all.Missing, crawllog.FateMissing, ""), s.ofFate(all.Failed, crawllog.FateFailed, ""),
		s.ofFate(all.LeftOut, crawllog.FateLeftOut, ""), s.ofFate(all.Outstanding, crawllog.FateOutstanding, ""), size(all.Bytes),
		text(s.state), text(first.Purpose()), number(all.New), number(all.Changed), number(all.Unchanged),
		s.ofFate(all.Truncated, crawllog.FateTruncated, ""), number(all.Deleted), number(all.Counted),
		s.leadingTo(seeds.Failed, link{report: "seeds"}), s.leadingTo(variants.All, link{report: "variants"}), number(variants.Reached),
	}, errors.Join(allErr, revisitsErr, seedsErr, variantsErr, uniqueErr)
}

// A link leads from a count to the report that lists what it counts.
type link struct {
	report string
	fate   crawllog.Fate
	host   string
	puid   string
	// capture, if not nil, is where it leads instead.
	capture *archive.Entry
}

func (s *source) leadingTo(count int64, to link) cell {
	c := number(count)
	if count > 0 {
		c.link = to
		s.hasFailures = s.hasFailures || to.report == reportFailed
	}
	return c
}

// ofFate returns a count of URLs, of one host unless that is "".
func (s *source) ofFate(count int64, fate crawllog.Fate, host string) cell {
	switch fate {
	case crawllog.FateFailed, crawllog.FateMissing, crawllog.FateTruncated:
		return s.leadingTo(count, link{report: reportFailed, fate: fate, host: host})
	case crawllog.FateLeftOut, crawllog.FateOutstanding:
		return s.leadingTo(count, link{report: reportLeftOut, fate: fate, host: host})
	default:
		return number(count)
	}
}

// countedToo adds the column that a dry run has in place of its captures.
func (s *source) countedToo(t table) table {
	if s.isDry() {
		t.Columns = append(t.Columns, "counted")
		if t.charted != 0 && t.Columns[t.charted] == "captured" {
			t.charted = len(t.Columns) - 1
		}
	}
	return t
}

// withCounted completes a row of such a table.
func (s *source) withCounted(row []cell, counted int64) []cell {
	if s.isDry() {
		return append(row, number(counted))
	}
	return row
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
		Name: "harvests", About: "Every harvest run in this archive", Columns: strings.Fields("harvest collection started ended outcome of state"), ofArchive: true,
		rows: func(ctx context.Context) rows {
			return func(yield func([]cell, error) bool) {
				for _, run := range s.allRuns {
					state, err := s.archive.StateOf(ctx, run)
					row := []cell{number(run.Harvest), text(run.Collection), moment(run.Started), moment(run.Ended), text(outcome(run, state)), text(run.Purpose()), text(state)}
					if !yield(row, err) || err != nil {
						return
					}
				}
			}
		},
	}
}

func outcome(run crawllog.Run, state crawllog.State) string {
	return cmp.Or(strings.ReplaceAll(run.Outcome, "\n", "; "), string(state))
}
