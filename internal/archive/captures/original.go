package captures

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// ErrNoOriginal means that a revisit's payload is in no file of the archive.
var ErrNoOriginal = errors.New("the record that holds its bytes is not in the archive")

// Original returns the entry whose record holds an entry's payload, which is
// that one itself unless it is a revisit. The error may be ErrNoOriginal.
func (r *Reader) Original(ctx context.Context, e Entry) (Entry, error) {
	if e.Kind != KindRevisit {
		return e, nil
	}
	record, err := r.openRecord(e.WARC, e.Offset)
	if err != nil {
		return e, err
	}
	defer record.Close()
	for _, search := range searchesFor(e, record.stream.Fields) {
		original, err := r.firstEntry(ctx, search.condition, search.args...)
		if err != nil {
			return e, err
		}
		if original != nil {
			return *original, nil
		}
	}
	return e, fmt.Errorf("%s is a revisit, and %w; import the file that has it", e.URL, ErrNoOriginal)
}

// A search is a condition on the index, with its arguments.
type search struct {
	condition string
	args      []any
}

// searchesFor lists the ways to find a revisit's original, the most reliable first.
func searchesFor(revisit Entry, fields *gowarc.WarcFields) []search {
	const holdsPayload = "kind IN ('content', 'truncated') AND "
	var searches []search
	add := func(condition string, args ...any) { searches = append(searches, search{condition, args}) }

	key, target := revisit.Key, revisit.URL
	if named := warc.URI(fields, gowarc.WarcRefersToTargetURI); named != "" {
		key, target = surt.Key(named), named
	}
	id := warc.ID(fields, gowarc.WarcRefersTo)
	exactDate := warc.Date(fields, gowarc.WarcRefersToDate)
	date := exactDate.Truncate(time.Second)
	// For a 304, other programs give the digest of its own empty body.
	notModified := revisit.Status == http.StatusNotModified || strings.HasSuffix(fields.Get(gowarc.WarcProfile), "server-not-modified")
	knowsDigest := revisit.Digest != "" && (!notModified || !warc.IsOfNothing(revisit.Digest))

	if !date.IsZero() {
		add(holdsPayload+"key = $1 AND time BETWEEN $2 AND $2 + 999999 AND (records.id = $3 OR digest = $4 OR $5 AND status = 200) ORDER BY records.id != $3",
			key, date.UnixMicro(), id, revisit.Digest, notModified || revisit.Digest == "")
	}
	if id != "" {
		add(holdsPayload+"key = $1 AND records.id = $2", key, id)
	}
	switch {
	case knowsDigest:
		add(holdsPayload+"key = $1 AND digest = $2 ORDER BY time", key, revisit.Digest)
		add(hasDigest, revisit.Digest)
	case notModified && date.IsZero() && id == "":
		add(holdsPayload+"key = $1 AND time <= $2 AND url = $3 AND method = $4 AND status = 200 ORDER BY time DESC",
			revisit.Key, revisit.Time.UnixMicro(), revisit.URL, revisit.Method)
	}
	if knowsDigest && !date.IsZero() {
		// Digests by two algorithms cannot be compared, so the URL and the date must decide.
		add(holdsPayload+"key = $1 AND time BETWEEN $2 AND $2 + 999999 AND url = $3 AND digest NOT LIKE $4 ORDER BY time != $5, method != $6, status != $7",
			key, date.UnixMicro(), target, warc.Algorithm(revisit.Digest)+":%", exactDate.UnixMicro(), revisit.Method, revisit.Status)
	}
	return searches
}
