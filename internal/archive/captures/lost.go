package captures

import (
	"context"
	"fmt"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// The part of Verify that names the captures which damage has cost.

// noteLost remembers an unreadable record, for the sake of its revisits.
func (v *verifier) noteLost(id string) {
	if v.lost == nil {
		v.lost = map[string]bool{}
	}
	v.lost[id] = true
}

// reportLost names a capture. It is the result of a problem that has been counted already.
func (v *verifier) reportLost(e Entry, cause string) {
	if v.outage() != nil {
		return
	}
	reason := fmt.Sprintf("the capture of %s is lost: %s", e.Time.Format(time.RFC3339), cause)
	v.options.Report(Damage{File: v.reader.warcs.Locate(e.WARC), Offset: e.Offset, URL: e.URL, Reason: reason})
}

// lostFile names the captures of a file that cannot be opened.
func (v *verifier) lostFile(ctx context.Context, name string) error {
	if err := v.outage(); err != nil || !v.hasIndex() {
		return err
	}
	for offset := int64(0); ; {
		entries, err := v.reader.EntriesIn(ctx, name, offset)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, e := range entries {
			v.noteLost(e.ID)
			v.reportLost(e, "its file cannot be read")
			offset = e.Offset + 1
		}
	}
}

// lostRevisits names the sound revisits whose originals are unreadable.
func (v *verifier) lostRevisits(ctx context.Context) error {
	if len(v.lost) == 0 {
		return nil
	}
	type revisit struct {
		entry    Entry
		original string
	}
	scan := func(row index.Row, r *revisit) error {
		var micros int64
		err := row.Scan(&r.entry.WARC, &r.entry.Offset, &r.entry.URL, &micros, &r.entry.ID, &r.original)
		r.entry.Time = time.UnixMicro(micros).UTC()
		return err
	}
	const query = `SELECT name, "offset", url, time, records.id, refers_to FROM records JOIN warcs ON warc = warcs.id WHERE kind = 'revisit' AND refers_to != ''`
	for r, err := range index.Each(ctx, v.reader.index, scan, query) {
		if err != nil {
			return err
		}
		if v.lost[r.original] && !v.lost[r.entry.ID] {
			v.reportLost(r.entry, "it is a revisit of a record that cannot be read")
		}
	}
	return nil
}
