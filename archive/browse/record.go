package browse

import (
	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
)

// recordOrAbsent shows a repository's record, to which a search may lead, if the
// URL has one in place of a capture. It is sent as text, so nothing in it can run.
func (v *visit) recordOrAbsent(w wish, cause error) error {
	if absence := replay.AbsenceIn(cause); absence == nil || absence.Closed {
		return v.absent(w, cause)
	}
	record, err := v.recordAt(w)
	if err != nil {
		return err
	}
	if record == nil {
		return v.absent(w, cause)
	}
	header := v.w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	_, _ = v.w.Write(record.XML) // the client has gone
	return nil
}

// recordAt returns the version that was current at the time, or else the first, or nil.
func (v *visit) recordAt(w wish) (*archive.Metadata, error) {
	var chosen *archive.Entry
	for e, err := range v.archive.Entries(v.ctx, archive.Selection{URL: w.URL.String()}) {
		if err != nil {
			return nil, err
		}
		isShown := e.Kind == archive.KindMetadata && !v.explainer.isClosed(e.URL, e.Time)
		if isShown && (chosen == nil || !e.Time.After(w.When.Last)) {
			chosen = &e
		}
	}
	if chosen == nil {
		return nil, nil
	}
	return v.archive.Metadata(v.ctx, *chosen)
}
