package archive

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/surt"
	"github.com/sheaf-archive/sheaf/archive/internal/warc"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
)

// ErrNoOriginal means that a revisit's payload is in no file of the archive.
var ErrNoOriginal = errors.New("the record that holds its bytes is not in the archive")

// A Response is what a capture's server answered, wherever the archive keeps the
// parts. It is for one goroutine, and must be closed.
type Response struct {
	// Status and Header are the server's. For a 304 they are those that it
	// confirmed, and for a resource that came by value those in its CRATE.
	Status int
	Header http.Header
	// Size is the payload's, or -1 where only reading it would tell.
	Size int64
	// Original is the entry whose record holds the payload.
	Original Entry
	// Fields is the header of the capture's own WARC record.
	Fields []Field

	archive *Archive
	// unread is the original's record, until Payload has handed it out.
	unread *storedRecord
	open   io.Closer
}

// Field is a line of a WARC header.
type Field struct{ Name, Value string }

// Response opens the capture of an entry whose kind has a payload.
func (a *Archive) Response(ctx context.Context, e Entry) (*Response, error) {
	original, err := a.Original(ctx, e)
	if err != nil {
		return nil, err
	}
	payload, err := a.openRecord(original.WARC, original.Offset)
	if err != nil {
		return nil, err
	}
	r := &Response{Size: payload.Size, Original: original, archive: a, unread: payload, open: payload}
	if err := r.readHead(ctx, e); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// readHead takes the first head that says enough: the capture's own, that of the
// URL's last answer in full, or the original's.
func (r *Response) readHead(ctx context.Context, e Entry) error {
	for candidate := &e; ; {
		stored := r.unread
		if !candidate.Is(r.Original) {
			var err error
			if stored, err = r.archive.openRecord(candidate.WARC, candidate.Offset); err != nil {
				return err
			}
			defer stored.Close()
		}
		if r.Fields == nil {
			for _, field := range *stored.stream.Fields {
				r.Fields = append(r.Fields, Field{field.Name, field.Value})
			}
		}
		if r.Status, r.Header = stored.Status, stored.Header; !stored.HasHead && stored.stream.Fields.Has(gowarc.WarcConcurrentTo) {
			if metadata, err := r.archive.Metadata(ctx, *candidate); metadata != nil || err != nil {
				r.Header = metadata.headerOver(r.Header)
				return err
			}
		}
		if candidate.Is(r.Original) || stored.HasHead && stored.Status != http.StatusNotModified {
			return nil
		}
		var err error
		if candidate, err = r.archive.firstEntry(ctx, "key = ? AND time < ? AND url = ? AND digest = ? AND kind != '' AND status = 200 ORDER BY time DESC",
			e.Key, candidate.Time.UnixMicro(), e.URL, r.Original.Digest); err != nil {
			return err
		} else if candidate == nil || !stored.HasHead {
			candidate = &r.Original
		}
	}
}

// Payload returns the bytes without chunk framing, but in their content encoding.
// Each call starts at their beginning, and ends the reader of the call before.
func (r *Response) Payload() (_ io.Reader, err error) {
	stored := r.unread
	if r.unread = nil; stored != nil {
		return stored, nil
	}
	if stored, err = r.archive.openRecord(r.Original.WARC, r.Original.Offset); err != nil {
		return nil, err
	}
	err, r.open = r.open.Close(), stored
	return stored, err
}

// Content is Payload without its content encoding. That may be endless, so read
// no more than a limit.
func (r *Response) Content() (io.Reader, error) {
	payload, err := r.Payload()
	if err != nil || r.Header.Get("Content-Encoding") == "" {
		return payload, err
	}
	in := bufio.NewReader(payload)
	if start, _ := in.Peek(2); len(start) == 0 || contentcoding.IsUndone(r.Header.Get("Content-Encoding"), start) {
		return in, nil
	}
	return contentcoding.Decode(in, r.Header.Values("Content-Encoding"))
}

// Close ends any reader of the payload.
func (r *Response) Close() error { return r.open.Close() }

// Original returns the entry whose record holds an entry's payload, which is
// that one itself unless it is a revisit. The error may be ErrNoOriginal.
func (a *Archive) Original(ctx context.Context, e Entry) (Entry, error) {
	if e.Kind != KindRevisit {
		return e, nil
	}
	stored, err := a.openRecord(e.WARC, e.Offset)
	if err != nil {
		return e, err
	}
	defer stored.Close()
	for _, clue := range cluesTo(e, stored.stream.Fields) {
		if original, err := a.firstEntry(ctx, clue.condition, clue.args...); err != nil {
			return e, err
		} else if original != nil {
			return *original, nil
		}
	}
	return e, fmt.Errorf("%s is a revisit, and %w; import the file that has it", e.URL, ErrNoOriginal)
}

type clue struct {
	condition string
	args      []any
}

// cluesTo lists the ways to a revisit's original, the surest first.
func cluesTo(e Entry, fields *gowarc.WarcFields) (clues []clue) {
	const holdsPayload = "kind IN ('content', 'truncated') AND "
	add := func(condition string, args ...any) { clues = append(clues, clue{condition, args}) }
	key, id, date := e.Key, warc.ID(fields, gowarc.WarcRefersTo), warc.Date(fields, gowarc.WarcRefersToDate).Truncate(time.Second)
	if target := warc.URI(fields, gowarc.WarcRefersToTargetURI); target != "" {
		key = surt.Key(target)
	}
	// Of a 304, other programs give the digest of its own empty body.
	notModified := e.Status == http.StatusNotModified || strings.HasSuffix(fields.Get(gowarc.WarcProfile), "server-not-modified")
	if !date.IsZero() {
		add(holdsPayload+"key = ?1 AND time BETWEEN ?2 AND ?2 + 999999 AND (records.id = ?3 OR digest = ?4 OR ?5 AND status = 200) ORDER BY records.id != ?3",
			key, date.UnixMicro(), id, e.Digest, notModified || e.Digest == "")
	}
	if id != "" {
		add(holdsPayload+"key = ? AND records.id = ?", key, id)
	}
	if isEmpty := e.Digest == "" || warc.IsOfNothing(e.Digest); !isEmpty || !notModified && e.Digest != "" {
		add(holdsPayload+"key = ? AND digest = ? ORDER BY time", key, e.Digest)
		add("kind = 'content' AND "+digestKey("digest")+" = "+digestKey("?1")+" AND +digest = ?1", e.Digest)
	} else if notModified && date.IsZero() && id == "" {
		add(holdsPayload+"key = ? AND time <= ? AND url = ? AND status = 200 ORDER BY time DESC", e.Key, e.Time.UnixMicro(), e.URL)
	}
	return clues
}
