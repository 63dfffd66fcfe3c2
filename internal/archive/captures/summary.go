package captures

import (
	"context"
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

	// indexed are the measures that the index has of the payload.
	indexed measures
	// confirmed is, for a 304, the response in full that it confirmed, if that has been found.
	confirmed *Entry
}

// Subject returns the entry to ask [Reader.Facts] about, which spares it a look-up.
func (s *Summary) Subject() Entry {
	if s.confirmed != nil {
		return *s.confirmed
	}
	return s.Entry
}

// selectSummaries needs a condition. A revisit takes its measures from a record with the same digest.
const (
	ofOriginal = ` FROM records AS original WHERE original.kind = 'content'
		AND substr(original.digest, 8, 12) = substr(records.digest, 8, 12) AND original.digest || '' = records.digest LIMIT 1`

	selectSummaries = `SELECT ` + entryColumns + `,
		CASE WHEN kind = 'revisit' THEN (SELECT original.payload_size` + ofOriginal + `) ELSE payload_size END,
		CASE WHEN kind = 'revisit' AND (status = 304 OR mime LIKE '%html%') THEN (SELECT original.page_title` + ofOriginal + `) ELSE page_title END` +
		fromEntries + "kind NOT IN ('', 'deletion') AND "
)

func scanSummary(row index.Row, s *Summary) error {
	var micros int64
	err := row.Scan(s.Entry.columns(&micros, &s.indexed.size, &s.indexed.title)...)
	s.Entry.Time = time.UnixMicro(micros).UTC()
	return err
}

// Summaries yields a selection but for its deletions, a page at a time and in the order of
// key and time. An error is the last thing that it yields.
func (r *Reader) Summaries(ctx context.Context, s Selection) iter.Seq2[[]Summary, error] {
	const query = selectSummaries + inStretch + ` AND $11 IN ('', collection) ORDER BY key, time, warc, "offset" LIMIT $12`
	return func(yield func([]Summary, error) bool) {
		for _, span := range s.spans() {
			whole := stretchOf(span).during(s.filter().micros())
			arguments := func(last *Entry) []any {
				if last == nil {
					return whole.arguments(s.Collection, index.PageSize)
				}
				return whole.beyond(last.position(), false).arguments(s.Collection, index.PageSize)
			}
			if !r.yieldSummaries(ctx, query, arguments, yield) {
				return
			}
		}
	}
}

// SummariesInAnyOrder is Summaries in the order that is quickest. Unless the selection has
// a URL that is the order of the files, in which the index is read without seeking.
func (r *Reader) SummariesInAnyOrder(ctx context.Context, s Selection) iter.Seq2[[]Summary, error] {
	const query = selectSummaries + inNamedFile + ` AND "offset" > $2 AND time BETWEEN $3 AND $4 ORDER BY "offset" LIMIT $5`
	if s.URL != "" {
		return r.Summaries(ctx, s)
	}
	from, until := s.filter().micros()
	return func(yield func([]Summary, error) bool) {
		files, err := r.Files(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, file := range files {
			if s.Collection != "" && s.Collection != file.Collection {
				continue
			}
			arguments := func(last *Entry) []any {
				if last == nil {
					return []any{file.Name, -1, from, until, index.PageSize}
				}
				return []any{file.Name, last.Offset, from, until, index.PageSize}
			}
			if !r.yieldSummaries(ctx, query, arguments, yield) {
				return
			}
		}
	}
}

// yieldSummaries yields the pages of a query, and reports whether to go on. arguments
// returns those for the page after last, which is nil at first.
func (r *Reader) yieldSummaries(ctx context.Context, query index.SharedSQL, arguments func(last *Entry) []any, yield func([]Summary, error) bool) bool {
	var last *Entry
	for {
		var page []Summary
		err := r.index.Attempt(ctx, func(ctx context.Context) (err error) {
			page, err = index.AllPrepared(ctx, r.index, scanSummary, query, arguments(last)...)
			return err
		})
		if err != nil {
			yield(nil, err)
			return false
		}
		if len(page) == 0 {
			return true
		}
		last = new(page[len(page)-1].Entry) // the page is the caller's to change
		if !yield(page, nil) {
			return false
		}
		if len(page) < index.PageSize {
			return true
		}
	}
}

// Complete fills in a summary from the index, and reads the WARC files only where that
// says too little. The error may be an ErrNoOriginal or an ErrDamaged, and Size is then -1.
func (r *Reader) Complete(ctx context.Context, s *Summary) error {
	s.Size = -1
	e := &s.Entry
	if !e.Kind.HasPayload() {
		metadata, err := r.Metadata(ctx, *e)
		if metadata != nil {
			s.Title = storableTitle(biblio.Read(metadata.XML).Title)
		}
		return err
	}
	isTrusted, err := r.resolveRevisit(ctx, s)
	if err != nil {
		return err
	}
	isPage := format.IsHTML(e.MIME)
	if !isTrusted || !s.indexed.size.Valid || isPage && !s.indexed.title.Valid {
		return r.completeFromFiles(ctx, s)
	}
	s.Size = s.indexed.size.V
	if isPage {
		s.Title = s.indexed.title.V
	}
	return nil
}

// resolveRevisit gives a 304 its type. It reports whether the entry then has a digest and
// a type that can be trusted, as any but a revisit has.
func (r *Reader) resolveRevisit(ctx context.Context, s *Summary) (isTrusted bool, err error) {
	e := &s.Entry
	switch {
	case e.Kind != KindRevisit:
		return true, nil
	case e.Status != http.StatusNotModified:
		return e.MIME != format.Unknown, nil // another program's may have no head
	case warc.IsOfNothing(e.Digest):
		return false, nil // other programs give the digest of the 304's own empty body
	}
	s.confirmed, err = r.confirmedBy(ctx, *e, e.Digest)
	if s.confirmed == nil {
		return false, err
	}
	e.MIME = s.confirmed.MIME
	return s.confirmed.Kind != KindRevisit || e.MIME != format.Unknown, nil
}

func (r *Reader) completeFromFiles(ctx context.Context, s *Summary) error {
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
	return nil
}
