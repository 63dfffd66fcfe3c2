package crawllog

import (
	"context"
	"iter"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// A Stop is a domain that reached a limit while it still had URLs queued.
type Stop struct {
	Domain string `json:"domain"`
	Step   int    `json:"step"`
	Limit  string `json:"limit"`
	// Final says that no later step resumes it.
	Final bool `json:"final,omitzero"`
	// URLs and Bytes are what had been captured of it by then.
	URLs  int64 `json:"urls,omitzero"`
	Bytes int64 `json:"bytes,omitzero"`
}

// NoteStop replaces any earlier note of the domain in that step.
func (w *Writer) NoteStop(s Stop) { w.commits.Record(Line{Harvest: w.options.Harvest, Stop: &s}) }

// Stops yields those of a harvest, by domain and step.
func (r *Reader) Stops(ctx context.Context, harvest int64) iter.Seq2[Stop, error] {
	scan := func(row index.Row, s *Stop) error {
		return row.Scan(&s.Domain, &s.Step, &s.Limit, &s.Final, &s.URLs, &s.Bytes)
	}
	return index.Each(ctx, r.index, scan, "SELECT domain, step, reached, final, urls, bytes FROM stops WHERE harvest = $1 ORDER BY domain, step", harvest)
}
