package captures

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"net/http"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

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

	reader *Reader
	// headURL is that of the record from which Header comes.
	headURL string
	// unread is the original's record, until Payload has handed it out.
	unread *storedResponse
	open   *storedResponse
}

// Field is a line of a WARC header.
type Field struct{ Name, Value string }

// Response opens the capture of an entry whose kind has a payload.
func (r *Reader) Response(ctx context.Context, e Entry) (*Response, error) {
	original, err := r.Original(ctx, e)
	if err != nil {
		return nil, err
	}
	payload, err := r.openResponse(original.WARC, original.Offset)
	if err != nil {
		return nil, err
	}
	response := &Response{Size: payload.http.Size, Original: original, reader: r, unread: payload, open: payload}
	// Take the first head that says enough: the capture's own, that of the URL's
	// last response in full, or the original's.
	for candidate := &e; candidate != nil; {
		candidate, err = response.readHead(ctx, *candidate)
		if err != nil {
			return nil, errors.Join(err, response.Close())
		}
	}
	return response, nil
}

// readHead takes the status and header of a candidate. It returns
// the next candidate if they do not say enough.
func (r *Response) readHead(ctx context.Context, candidate Entry) (next *Entry, err error) {
	stored := r.unread
	if !candidate.Is(r.Original) {
		stored, err = r.reader.openResponse(candidate.WARC, candidate.Offset)
		if err != nil {
			return nil, err
		}
		defer stored.Close()
	}
	if r.Fields == nil {
		for _, field := range *stored.fields {
			r.Fields = append(r.Fields, Field{field.Name, field.Value})
		}
	}
	r.Status = stored.http.Status
	r.Header = stored.http.Header
	r.headURL = candidate.URL
	if !stored.http.HasHead && stored.fields.Has(gowarc.WarcConcurrentTo) {
		metadata, err := r.reader.Metadata(ctx, candidate)
		if metadata != nil || err != nil {
			r.Header = metadata.headerOver(r.Header)
			return nil, err
		}
	}
	switch {
	case candidate.Is(r.Original):
		return nil, nil
	case !stored.http.HasHead:
		return &r.Original, nil
	case stored.http.Status != http.StatusNotModified:
		return nil, nil
	}
	confirmed, err := r.reader.confirmedBy(ctx, candidate, r.Original.Digest)
	return cmp.Or(confirmed, &r.Original), err
}

// confirmedBy returns the last response in full that a 304 has confirmed, or nil. One
// in its own collection comes first.
func (r *Reader) confirmedBy(ctx context.Context, notModified Entry, digest string) (*Entry, error) {
	const earlier = selectEntries + `key = $1 AND time < $2 AND url = $3 AND digest = $4 AND method = $5 AND kind != '' AND status = 200
		AND $6 IN ('', collection) ORDER BY time DESC LIMIT 1`
	for _, collection := range []string{notModified.Collection, ""} {
		var confirmed []Entry
		err := r.index.Attempt(ctx, func(ctx context.Context) (err error) {
			confirmed, err = index.AllPrepared(ctx, r.index, scanEntry, earlier,
				notModified.Key, notModified.Time.UnixMicro(), notModified.URL, digest, notModified.Method, collection)
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(confirmed) > 0 {
			return &confirmed[0], nil
		}
	}
	return nil, nil
}

// Payload returns the bytes without chunk framing, but in their content encoding.
// Each call starts at their beginning, and ends the reader of the call before.
func (r *Response) Payload() (io.Reader, error) {
	if first := r.unread; first != nil {
		r.unread = nil
		return first, nil
	}
	stored, err := r.reader.openResponse(r.Original.WARC, r.Original.Offset)
	if err != nil {
		return nil, err
	}
	previous := r.open
	r.open = stored
	return stored, previous.Close()
}

// A larger record is checked only while it is read, by its gzip checksum.
const maxCheckedAtOnce = 1 << 20

// CheckPayload returns an ErrDamaged if the record with a small payload is not what was
// indexed, so that this is known before any of it is sent. Call it before Payload.
func CheckPayload(r *Response) error {
	stored := r.Original
	if stored.Length > maxCheckedAtOnce {
		return nil
	}
	record := r.unread.record
	crc := crc32.NewIEEE()
	// LimitReader lets io.Copy use a small buffer for a small record.
	if _, err := io.Copy(crc, io.LimitReader(io.NewSectionReader(record.file, stored.Offset, stored.Length), stored.Length)); err != nil {
		return record.explain(err)
	}
	if crc.Sum32() != stored.crc {
		return record.explain(errors.New("the record has changed since it was written"))
	}
	return nil
}

// Content is Payload without its content encoding. That may be endless, so read
// no more than a limit.
func (r *Response) Content() (io.Reader, error) {
	payload, err := r.Payload()
	if err != nil {
		return nil, err
	}
	return decoded(payload, r.Header)
}

// Close ends any reader of the payload.
func (r *Response) Close() error { return r.open.Close() }
