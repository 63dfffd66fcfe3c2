package archive

import (
	"context"
	"iter"
	"time"
)

// Fate is what became of a URL in a harvest.
type Fate string

// The fates. New, changed and unchanged compare with the URL's latest capture.
const (
	FateNew       Fate = "new"
	FateChanged   Fate = "changed"
	FateUnchanged Fate = "unchanged"
	FateDeleted   Fate = "deleted"
	FateFailed    Fate = "failed"
	FateLeftOut   Fate = "left-out"
	// FateConsulted is a request whose reply was used but not stored.
	FateConsulted Fate = "consulted"
	// FateRetried is an attempt that failed and was made again.
	FateRetried Fate = "retried"
)

// LogEntry is a line of the harvest log. Only URL and Fate are always set.
type LogEntry struct {
	Time   time.Time
	URL    string
	Fate   Fate
	Reason string
	Status int
	MIME   string
	Size   int64
	Digest string
	Via    string
}

// Log adds a line, which is kept by the next commit. Add logs by itself.
func (w *Writer) Log(e LogEntry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	w.changes = append(w.changes, statement("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		w.id, e.Time.UnixMicro(), e.URL, string(e.Fate), e.Reason, e.Status, e.MIME, e.Size, e.Digest, e.Via))
}

// Log yields the log of the harvest with an ID, in the order it was written.
func (a *Archive) Log(ctx context.Context, harvest int64) iter.Seq2[LogEntry, error] {
	return func(yield func(LogEntry, error) bool) {
		rows, err := a.index.QueryContext(ctx,
			"SELECT time, url, fate, reason, status, mime, size, digest, via FROM log WHERE harvest = ? ORDER BY rowid", harvest)
		if err != nil {
			yield(LogEntry{}, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var e LogEntry
			var micros int64
			err := rows.Scan(&micros, &e.URL, &e.Fate, &e.Reason, &e.Status, &e.MIME, &e.Size, &e.Digest, &e.Via)
			if e.Time = time.UnixMicro(micros); !yield(e, err) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(LogEntry{}, err)
		}
	}
}
