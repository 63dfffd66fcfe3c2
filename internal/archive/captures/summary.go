package captures

import (
	"context"
	"database/sql"
	"iter"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/biblio"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// A Summary is what a table says of a capture, or of a repository's record. It is only
// right once [Reader.Complete] has seen it.
type Summary struct {
	// Entry has, for a revisit, the Digest of the original and the MIME that replay would give.
	Entry Entry
	// Size is the payload's, in its content encoding. It is -1 if there is no payload.
	Size int64
	// Title is that of an HTML page or of a repository's record.
	Title string

	isComplete bool
}

// selectSummaries has the columns of selectEntries, and then those that a revisit takes from other records.
const (
	ofOriginal = ` FROM records AS original WHERE original.kind = 'content'
		AND substr(original.digest, 8, 12) = substr(records.digest, 8, 12) AND original.digest || '' = records.digest LIMIT 1`
	confirmedMIME = `SELECT confirmed.mime FROM records AS confirmed WHERE confirmed.key = records.key AND confirmed.time < records.time
		AND confirmed.status = 200 AND confirmed.kind != '' AND confirmed.method = records.method
		AND confirmed.url = records.url AND confirmed.digest || '' = records.digest ORDER BY confirmed.time DESC LIMIT 1`

	selectSummaries = `SELECT ` + entryColumns + `,
		CASE WHEN kind = 'revisit' THEN (SELECT original.payload_size` + ofOriginal + `) ELSE payload_size END,
		CASE WHEN kind = 'revisit' AND (status = 304 OR mime LIKE '%html%') THEN (SELECT original.page_title` + ofOriginal + `) ELSE page_title END,
		CASE WHEN kind = 'revisit' AND status = 304 AND mime = '` + format.Unknown + `' THEN (` + confirmedMIME + `) END` + fromEntries
)

func scanSummary(row index.Row, s *Summary) error {
	var micros int64
	var size sql.NullInt64
	var title, confirmed sql.NullString
	e := &s.Entry
	if err := row.Scan(e.columns(&micros, &size, &title, &confirmed)...); err != nil {
		return err
	}
	e.Time = time.UnixMicro(micros).UTC()
	if confirmed.Valid {
		e.MIME = confirmed.String
	}
	isPage := format.IsHTML(e.MIME)
	if isPage {
		s.Title = title.String
	}
	s.Size = size.Int64
	s.isComplete = size.Valid && (title.Valid || !isPage) && !needsItsRecord(*e)
	return nil
}

// needsItsRecord reports whether a revisit's row may say too little about its original.
func needsItsRecord(e Entry) bool {
	if e.Kind != KindRevisit {
		return false
	}
	// For a 304, other programs give the digest of its own empty body.
	return e.MIME == format.Unknown || e.Status == http.StatusNotModified && warc.IsOfNothing(e.Digest)
}

// Summaries yields all entries but deletions, a page at a time and in the order of key
// and time. It heeds a filter's collection and times. An error is the last thing that it yields.
func (l Listing) Summaries(ctx context.Context, f Filter) iter.Seq2[[]Summary, error] {
	const query = selectSummaries + inStretch + ` AND kind NOT IN ('', 'deletion') AND $11 IN ('', collection)
		ORDER BY key, time, warc, "offset" LIMIT $12`
	x := l.reader.index
	return func(yield func([]Summary, error) bool) {
		for _, s := range l.stretches {
			rest := s.during(f.micros())
			for more := true; more; {
				var page []Summary
				err := x.Attempt(ctx, func(ctx context.Context) (err error) {
					page, err = index.AllPrepared(ctx, x, scanSummary, query, rest.arguments(f.Collection, index.PageSize)...)
					return err
				})
				if err != nil {
					yield(nil, err)
					return
				}
				if len(page) == 0 {
					break
				}
				rest = rest.beyond(page[len(page)-1].Entry.position(), false)
				more = len(page) == index.PageSize
				if !yield(page, nil) {
					return
				}
			}
		}
	}
}

// Complete reads from the WARC files what the index does not say, which for most captures
// is nothing. The error may be an ErrNoOriginal or an ErrDamaged, and Size is then -1.
func (r *Reader) Complete(ctx context.Context, s *Summary) error {
	if s.isComplete {
		return nil
	}
	s.Size = -1
	s.Title = ""
	if !s.Entry.Kind.HasPayload() {
		metadata, err := r.Metadata(ctx, s.Entry)
		if metadata != nil {
			s.Title = storableTitle(biblio.Read(metadata.XML).Title)
		}
		return err
	}
	response, err := r.Response(ctx, s.Entry)
	if err != nil {
		return err
	}
	defer response.Close()
	payload, err := response.Payload()
	if err != nil {
		return err
	}
	measured, err := measure(payload, response.Size, response.Header)
	if err != nil {
		return err
	}
	s.Entry.Digest = response.Original.Digest
	s.Entry.MIME = format.Essence(response.Header.Get("Content-Type"))
	s.Size = measured.size.V
	s.Title = measured.title.V
	s.isComplete = true
	return nil
}
