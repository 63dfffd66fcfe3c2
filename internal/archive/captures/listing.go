package captures

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// Conditions that need only the columns of the index "captures".
const (
	isCapture      = "kind IN ('content', 'truncated', 'revisit')"
	isCaptureOfGET = isCapture + " AND method = 'GET' AND " + isAnswer
)

// A Listing is the entries of some URLs, less those that are closed. It holds none of
// them: each method reads the index. Closures are part of its queries, so closed
// entries are in no count.
type Listing struct {
	reader    *Reader
	stretches []stretch
}

// List returns the Listing of the URLs that match. An empty url matches all.
func (r *Reader) List(url string, match Match, closures []Closure) Listing {
	l := Listing{reader: r}
	for _, span := range (Selection{URL: url, Match: match}).spans() {
		l.stretches = append(l.stretches, openStretches(span, closures)...)
	}
	return l
}

// A Filter chooses among the entries of a Listing. Its zero value takes all.
type Filter struct {
	Collection string
	// From and Until are both included.
	From, Until time.Time
	Reverse     bool
	// AnswersToGET takes only the captures and deletions with which replay can answer a GET.
	AnswersToGET bool
}

func (f Filter) micros() (from, until int64) {
	from, until = math.MinInt64, math.MaxInt64
	if !f.From.IsZero() {
		from = f.From.UnixMicro()
	}
	if !f.Until.IsZero() {
		until = f.Until.UnixMicro()
	}
	return from, until
}

// Entries yields entries of every kind in the order of key and time. An error is the
// last thing that it yields.
func (l Listing) Entries(ctx context.Context, f Filter) iter.Seq2[Entry, error] {
	stretches := slices.All(l.stretches)
	if f.Reverse {
		stretches = slices.Backward(l.stretches)
	}
	return func(yield func(Entry, error) bool) {
		for _, s := range stretches {
			for e, err := range l.entriesOf(ctx, s.during(f.micros()), f) {
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

func (l Listing) entriesOf(ctx context.Context, s stretch, f Filter) iter.Seq2[Entry, error] {
	query := selectEntries + inStretch + " AND kind != '' AND $11 IN ('', collection)"
	if f.AnswersToGET {
		query += " AND " + isPlainGET + " AND " + isAnswer
	}
	if f.Reverse {
		query += ` ORDER BY key DESC, time DESC, warc DESC, "offset" DESC LIMIT $12`
	} else {
		query += ` ORDER BY key, time, warc, "offset" LIMIT $12`
	}
	size := 8 // most callers want only a few
	return index.Pages(func(last *Entry) ([]Entry, bool, error) {
		rest := s
		if last != nil {
			rest = s.beyond(last.position(), f.Reverse)
			size = min(8*size, index.PageSize)
		}
		page, err := index.All(ctx, l.reader.index, scanEntry, query, rest.arguments(f.Collection, size)...)
		return page, len(page) == size, err
	})
}

// Count returns the number of captures, which are the entries with a payload.
func (l Listing) Count(ctx context.Context) (int64, error) {
	var total int64
	for _, s := range l.stretches {
		count, err := l.countIn(ctx, s)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// CountFiltered returns the number of captures and repositories' records that have a
// filter's collection and times.
func (l Listing) CountFiltered(ctx context.Context, f Filter) (int, error) {
	const query = "SELECT count(*) FROM records WHERE " + inStretch +
		" AND kind NOT IN ('', 'deletion') AND warc + 0 IN (SELECT id FROM warcs WHERE $11 IN ('', collection))"
	var total int
	for _, s := range l.stretches {
		var count int
		if _, err := index.First(ctx, l.reader.index, index.Into(&count), query, s.during(f.micros()).arguments(f.Collection)...); err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// ListKeys returns the Listing of some spans, which must be in order and apart.
func (r *Reader) ListKeys(spans []surt.Span) Listing {
	l := Listing{reader: r}
	for _, span := range spans {
		l.stretches = append(l.stretches, stretchOf(span))
	}
	return l
}

func (l Listing) countIn(ctx context.Context, s stretch) (count int64, err error) {
	const query = "SELECT count(*) FROM records WHERE " + inStretch + " AND " + isCapture
	_, err = index.First(ctx, l.reader.index, index.Into(&count), query, s.arguments()...)
	return count, err
}

// Slice returns the part that begins after skip captures and has at most count of them.
// found is false if no capture is left after those skipped.
func (l Listing) Slice(ctx context.Context, skip, count int64) (part Listing, found bool, err error) {
	_, rest, err := l.splitAt(ctx, skip)
	if err != nil {
		return Listing{}, false, err
	}
	part, _, err = rest.splitAt(ctx, count)
	return part, len(rest.stretches) > 0, err
}

// splitAt gives head the first n captures. tail is empty if there are no more.
func (l Listing) splitAt(ctx context.Context, n int64) (head, tail Listing, err error) {
	const query = `SELECT key, time, warc, "offset" FROM records WHERE ` + inStretch + " AND " + isCapture +
		` ORDER BY key, time, warc, "offset" LIMIT 1 OFFSET $11`
	head, tail = Listing{reader: l.reader}, Listing{reader: l.reader}
	for i, s := range l.stretches {
		var at position
		found, err := index.First(ctx, l.reader.index, index.Into(&at.key, &at.micros, &at.file, &at.offset), query, s.arguments(n)...)
		if err != nil {
			return head, tail, err
		}
		if found {
			head.stretches = slices.Clone(l.stretches[:i+1])
			head.stretches[i].before = at
			tail.stretches = slices.Clone(l.stretches[i:])
			tail.stretches[0].after = position{at.key, at.micros, at.file, at.offset - 1}
			return head, tail, nil
		}
		count, err := l.countIn(ctx, s)
		if err != nil {
			return head, tail, err
		}
		n = max(0, n-count) // a harvest may have added some between the two queries
	}
	return l, tail, nil
}

// A URLSummary describes the captures of one key that answer a GET in full.
type URLSummary struct {
	// URL and MIME are those of the last capture that is not a 304, if there is one.
	URL, MIME   string
	Captures    int
	First, Last time.Time

	key string
}

// URLs summarises the first keys, up to a limit.
func (l Listing) URLs(ctx context.Context, limit int) ([]URLSummary, error) {
	const query = "SELECT key, count(*), min(time), max(time) FROM records WHERE " + inStretch + " AND " + isCaptureOfGET +
		" GROUP BY key ORDER BY key LIMIT $11"
	var summaries []URLSummary
	for _, s := range l.stretches {
		if len(summaries) == limit {
			break
		}
		more, err := index.All(ctx, l.reader.index, scanURLSummary, query, s.arguments(limit-len(summaries))...)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, more...)
	}
	for i := range summaries {
		if err := l.describe(ctx, &summaries[i]); err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

func scanURLSummary(row index.Row, s *URLSummary) error {
	var first, last int64
	err := row.Scan(&s.key, &s.Captures, &first, &last)
	s.First = time.UnixMicro(first).UTC()
	s.Last = time.UnixMicro(last).UTC()
	return err
}

// describe adds the URL and the type. A 304 states no type.
func (l Listing) describe(ctx context.Context, s *URLSummary) error {
	const (
		captures = "SELECT url, mime FROM records WHERE key = $1 AND time <= $2 AND " + isCaptureOfGET
		last     = " ORDER BY time DESC LIMIT 1"
	)
	for _, query := range []string{captures + " AND status != 304" + last, captures + last} {
		found, err := index.First(ctx, l.reader.index, index.Into(&s.URL, &s.MIME), query, s.key, s.Last.UnixMicro())
		if found || err != nil {
			return err
		}
	}
	return nil
}
