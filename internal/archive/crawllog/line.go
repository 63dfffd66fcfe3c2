package crawllog

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A Line is one change to a harvest's log, as the journal keeps it. Beside Harvest, one
// field is set. Writing and replaying both use Apply, so the tables hold nothing else.
type Line struct {
	Harvest int64 `json:"harvest"`
	// Begins says that the harvest's whole log follows, in place of any earlier lines.
	Begins bool `json:"begins,omitempty"`
	// Run comes when a run starts, and again when it ends.
	Run        *Run        `json:"run,omitempty"`
	Entry      *Entry      `json:"entry,omitempty"`
	Retraction *Retraction `json:"retract,omitempty"`
	Host       *HostNote   `json:"host,omitempty"`
	Stop       *Stop       `json:"stop,omitempty"`
}

// A Retraction removes the entries which say that a URL was not captured.
type Retraction struct {
	URL    string `json:"url"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// Apply changes the tables of a local index.
func (l Line) Apply(ctx context.Context, t *database.Transaction) {
	switch {
	case l.Entry != nil:
		l.Entry.insert(ctx, t, l.Harvest)
	case l.Retraction != nil:
		t.Exec(ctx, "DELETE FROM log_lines WHERE id IN (SELECT rowid FROM log_of_url WHERE url = ? AND harvest = ? AND "+Retractable("?")+")",
			l.Retraction.URL, l.Harvest, l.Retraction.DryRun)
	case l.Host != nil:
		l.Host.merge(ctx, t, l.Harvest)
	case l.Stop != nil:
		s := l.Stop
		t.Exec(ctx, "INSERT OR REPLACE INTO stops VALUES (?, ?, ?, ?, ?, ?, ?)", l.Harvest, s.Domain, s.Step, s.Limit, s.Final, s.URLs, s.Bytes)
	case l.Run != nil:
		l.Run.save(ctx, t)
	case l.Begins:
		for _, table := range []string{"log_lines", "hosts", "stops"} {
			t.Exec(ctx, "DELETE FROM "+table+" WHERE harvest = ?", l.Harvest)
		}
	}
}

func (e *Entry) insert(ctx context.Context, t *database.Transaction, harvest int64) {
	var host string
	if u, err := url.Parse(e.URL); err == nil {
		host = u.Host
	}
	t.Exec(ctx, "INSERT INTO log (harvest, host, "+index.LogColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		harvest, host, e.Time.UnixMicro(), e.URL, string(e.Fate), string(e.Cause), e.Reason, e.Status, e.MIME, e.Size, e.Digest,
		e.Via, e.Hops, e.Rule, e.Robots, e.Pattern, e.Redirect, e.Original, e.Server, e.Step)
}

// makeStorable keeps JSON from replacing bytes that are no UTF-8, as a server may send them.
func (e *Entry) makeStorable() {
	e.Time = e.Time.Truncate(time.Microsecond).UTC()
	for _, text := range []*string{&e.URL, &e.Reason, &e.MIME, &e.Via, &e.Rule, &e.Robots, &e.Pattern, &e.Redirect, &e.Original} {
		*text = database.Storable(*text)
	}
}

func (r *Run) save(ctx context.Context, t *database.Transaction) {
	settings, _ := json.Marshal(r.Settings) // strings cannot fail
	var ended int64
	if !r.Ended.IsZero() {
		ended = r.Ended.UnixMicro()
	}
	t.Exec(ctx, `INSERT INTO runs VALUES (?1, nullif(?2, ?1), ?3, ?4, ?5, nullif(?6, 0), nullif(?7, '')) ON CONFLICT DO UPDATE SET
		(resumes, collection, settings, started, ended, outcome) =
		(excluded.resumes, excluded.collection, excluded.settings, excluded.started, excluded.ended, excluded.outcome)`,
		r.ID, r.Harvest, r.Collection, string(settings), r.Started.UnixMicro(), ended, r.Outcome)
}

// Placeholder returns the change that lets an index take lines of a harvest whose first run it lacks.
func Placeholder(harvest int64, at time.Time) index.Change {
	return index.Exec("INSERT OR IGNORE INTO runs VALUES (?, NULL, '', 'null', ?, NULL, NULL)", harvest, at.UnixMicro())
}

// Effects returns what a record of the log does to the tables.
func Effects(record journal.Record) ([]index.Change, error) {
	lines, err := journal.Decode[Line](record.Payload)
	// The record with the first run may have been damaged.
	changes := []index.Change{Placeholder(record.Subject, record.Time)}
	for _, line := range lines {
		changes = append(changes, line.Apply)
	}
	return changes, err
}

// Lines yields the whole log of the harvest that has these runs, as it now stands.
func (r *Reader) Lines(ctx context.Context, runs []Run) iter.Seq2[Line, error] {
	harvest := runs[0].Harvest
	return func(yield func(Line, error) bool) {
		if !yield(Line{Harvest: harvest, Begins: true}, nil) {
			return
		}
		for _, run := range runs {
			if !yield(Line{Harvest: harvest, Run: &run}, nil) {
				return
			}
		}
		for entry, err := range r.Entries(ctx, harvest, ViewAll) {
			entry.makeStorable()
			if !yield(Line{Harvest: harvest, Entry: &entry}, err) {
				return
			}
		}
		for note, err := range index.Each(ctx, r.index, scanHostNote, selectHostNotes+"ORDER BY host", harvest) {
			if !yield(Line{Harvest: harvest, Host: &note}, err) {
				return
			}
		}
		for stop, err := range r.Stops(ctx, harvest) {
			if !yield(Line{Harvest: harvest, Stop: &stop}, err) {
				return
			}
		}
	}
}

// linesPerRecord bounds the memory that writing and replaying a whole log take.
const linesPerRecord = 5000

// Records packs lines into the journal's records, each of one harvest.
func Records(lines iter.Seq2[Line, error]) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		var waiting []Line
		for line, err := range lines {
			if err != nil {
				yield(journal.Record{}, err)
				return
			}
			if len(waiting) == linesPerRecord || len(waiting) > 0 && waiting[0].Harvest != line.Harvest {
				if !yield(recordOf(waiting...)) {
					return
				}
				waiting = waiting[:0]
			}
			waiting = append(waiting, line)
		}
		if len(waiting) > 0 {
			yield(recordOf(waiting...))
		}
	}
}

func recordOf(lines ...Line) (journal.Record, error) {
	record, err := journal.Kind[Line](journal.KindLog).Record(lines...)
	record.Subject = lines[0].Harvest
	return record, err
}

// Record returns the journal's record of a run's start or end.
func (r Run) Record() (journal.Record, error) { return recordOf(Line{Harvest: r.Harvest, Run: &r}) }
