package captures

import (
	"context"
	"errors"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
)

// A Lookup names the requests whose answers are wanted. It has a Key or a Loose key.
type Lookup struct {
	// Key takes the GETs without a body that have this SURT key.
	Key   string
	Loose requestkey.LooseKey
	// BodyDigest, if not empty, narrows a Loose key to one body.
	BodyDigest string
}

// A Walk goes through time from Start, which it includes.
type Walk struct {
	Start    time.Time
	Backward bool
	// Expected is how many answers the caller will probably take. Use few different values.
	Expected int
}

// An Answer is a capture or a deletion, with what is known of its file.
type Answer struct {
	Entry
	File File
	// lacksKeys says that its file was indexed by an earlier release, and awaits CompleteKeys.
	lacksKeys bool
}

// Conditions on a row. The index "departures" repeats isGone.
const (
	isGone = "(kind = 'deletion' OR status IN (404, 410))"
	// A 304 that is no revisit names no content.
	isAnswer = "kind NOT IN ('', 'metadata') AND NOT is_part AND (status != 304 OR kind = 'revisit')"
	// The arguments of a walk's condition begin at $4.
	isGETOfKey = "key = $4 AND " + isPlainGET
	// isSameContent takes a status and two digests.
	isSameContent = "(status = 304 OR status = $5 AND digest != '' AND digest IN ($6, $7))"
)

// Answers yields the captures and deletions that can answer a request in full. An
// error is the last thing that it yields.
func (r *Reader) Answers(ctx context.Context, l Lookup, w Walk) iter.Seq2[Answer, error] {
	if l.Loose == 0 {
		return r.walk(ctx, w, isGETOfKey+" AND "+isAnswer, l.Key)
	}
	return r.walk(ctx, w, "loose_key = $4 AND loose_key != 0 AND $5 IN ('', body_digest) AND "+isAnswer, int64(l.Loose), l.BodyDigest)
}

// Departures yields the answers to a GET which say that there is no such page.
func (r *Reader) Departures(ctx context.Context, key string, w Walk) iter.Seq2[Answer, error] {
	return r.walk(ctx, w, isGETOfKey+" AND "+isGone, key)
}

// Successes yields the answers to a GET that are no error.
func (r *Reader) Successes(ctx context.Context, key string, w Walk) iter.Seq2[Answer, error] {
	return r.walk(ctx, w, isGETOfKey+" AND "+isAnswer+" AND kind != 'deletion' AND status < 400", key)
}

// A Version is one state of a page's content.
type Version struct {
	Status int
	// Digest is the capture's, and OriginalDigest that of the record with its payload.
	// They may differ in their algorithm.
	Digest, OriginalDigest string
}

// Confirmations yields the answers to a GET that have some version, or say that nothing has changed.
func (r *Reader) Confirmations(ctx context.Context, key string, v Version, w Walk) iter.Seq2[Answer, error] {
	return r.walk(ctx, w, isGETOfKey+" AND kind != '' AND "+isSameContent, key, v.Status, v.Digest, v.OriginalDigest)
}

// Changes yields the answers to a GET that have another version. An error of the
// server or a capture that broke off tells nothing of that.
func (r *Reader) Changes(ctx context.Context, key string, v Version, w Walk) iter.Seq2[Answer, error] {
	const isChange = " AND kind IN ('content', 'revisit') AND NOT is_part AND status < 400 AND NOT " + isSameContent
	return r.walk(ctx, w, isGETOfKey+isChange, key, v.Status, v.Digest, v.OriginalDigest)
}

// walk yields the rows that meet a condition, a page at a time.
func (r *Reader) walk(ctx context.Context, w Walk, condition string, args ...any) iter.Seq2[Answer, error] {
	comparison, order := ">", ` ORDER BY time, warc, "offset"`
	start := []any{w.Start.UnixMicro(), -1, 0}
	if w.Backward {
		comparison, order = "<", ` ORDER BY time DESC, warc DESC, "offset" DESC`
		start[1] = int64(math.MaxInt64)
	}
	query := selectAnswers() + `(time, warc, "offset") ` + comparison + " ($1, $2, $3) AND " + condition + order + " LIMIT "
	return index.Pages(func(last *Answer) ([]Answer, bool, error) {
		after, size := start, max(w.Expected, 1)
		if last != nil {
			after, size = []any{last.Time.UnixMicro(), last.file, last.Offset}, 100
		}
		// SQLite would prepare the query anew for a limit that is an argument.
		page, err := index.AllPrepared(ctx, r.index, scanAnswer, index.SharedSQL(query+strconv.Itoa(size)), append(after, args...)...)
		return page, len(page) == size, err
	})
}

func selectAnswers() string {
	return strings.Replace(selectEntries, "FROM records", ", imported, lacks_keys, coalesce(earliest, time), coalesce(latest, time) FROM records", 1)
}

// A longerRow has more columns than its scanner asks for.
type longerRow struct {
	row  index.Row
	more []any
}

func (r longerRow) Scan(into ...any) error { return r.row.Scan(append(into, r.more...)...) }

func scanAnswer(row index.Row, a *Answer) error {
	var earliest, latest int64
	err := scanEntry(longerRow{row, []any{&a.File.Imported, &a.lacksKeys, &earliest, &latest}}, &a.Entry)
	a.File.Name = a.WARC
	a.File.Collection = a.Collection
	a.File.Earliest = time.UnixMicro(earliest)
	a.File.Latest = time.UnixMicro(latest)
	return err
}

// IsMislabelled reports whether the index gives an answer another method than its
// request has. The first release took all that it imported for GETs, and its index
// is read as it is until something is added.
func (r *Reader) IsMislabelled(ctx context.Context, a Answer) (bool, error) {
	if !a.lacksKeys || !a.File.Imported {
		return false, nil
	}
	request, err := r.Request(ctx, a.Entry)
	if errors.Is(err, ErrNoRequest) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return request.Method != a.Method, request.Close()
}
