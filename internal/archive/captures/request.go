package captures

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A requestKey tells apart the requests for one URL.
type requestKey struct {
	method string
	body   requestkey.Body
}

// plainGET is also the key of a capture that has no request record.
func plainGET() requestKey { return requestKey{method: http.MethodGet} }

// isPlainGET is the condition for the rows with that key.
const isPlainGET = "method = 'GET' AND body_digest = ''"

// requestKeyOf reads an HTTP request.
func requestKeyOf(message io.Reader) requestKey {
	in := bufio.NewReaderSize(message, 1024)
	if all, err := in.Peek(in.Size()); errors.Is(err, io.EOF) && isBareGET(all) {
		return plainGET() // nearly every request, so it is not parsed
	}
	request := warc.ReadRequest(in)
	key := requestKey{method: request.Method}
	if request.Body != http.NoBody {
		key.body = requestkey.ReadBody(request.Header.Get("Content-Type"), request.Body)
	}
	return key
}

// isBareGET reports whether a message is a GET that ends with its head.
func isBareGET(message []byte) bool {
	_, body, hasEnd := bytes.Cut(message, []byte("\r\n\r\n"))
	return hasEnd && len(body) == 0 && bytes.HasPrefix(message, []byte("GET "))
}

// joinRequests gives each response the key of its request record. Programs write
// the two in either order, and either may name the other in WARC-Concurrent-To.
func joinRequests(rows []recordRow) {
	// A request by its own ID and by the IDs that it names. A plain GET changes nothing.
	byID := map[string]*recordRow{}
	byNamedID := map[string]*recordRow{}
	for i := range rows {
		if row := &rows[i]; row.isRequest && row.request != plainGET() {
			byID[row.id] = row
			for _, id := range row.concurrent {
				byNamedID[id] = row
			}
		}
	}
	if len(byID) == 0 {
		return
	}
	for i := range rows {
		response := &rows[i]
		if !response.kind.HasPayload() {
			continue
		}
		request := byNamedID[response.id]
		for _, id := range response.concurrent {
			request = cmp.Or(request, byID[id])
		}
		if request != nil {
			response.request = request.request
			response.partnerOffset = request.place.Offset
			request.partnerOffset = response.place.Offset
		}
	}
}

// endOfPairs returns the first position from n on at which joined rows can be cut
// without separating a request from its response.
func endOfPairs(rows []recordRow, n int) int {
	var reach int64
	for i, row := range rows {
		if i >= n && row.place.Offset > reach {
			return i
		}
		reach = max(reach, row.partnerOffset)
	}
	return len(rows)
}

// ErrNoRequest means that a capture has no request record.
var ErrNoRequest = errors.New("the archive has no record of its request")

// A Request is what was sent for a capture. It is for one goroutine, and must be closed.
type Request struct {
	// Target is what follows the method on the request line, usually a path.
	Method, Target string
	Header         http.Header
	// Body has no chunk framing, and is never nil.
	Body io.Reader

	record *storedRecord
	entry  Entry
}

// Close ends any reading of the body.
func (r *Request) Close() error { return r.record.Close() }

// Request opens the request of a capture. The error may be ErrNoRequest.
func (r *Reader) Request(ctx context.Context, e Entry) (*Request, error) {
	fields, err := r.readFields(e)
	if err != nil {
		return nil, err
	}
	named := warc.ConcurrentIDs(fields)
	candidates, err := index.All(ctx, r.index, scanEntry, selectEntries+`key = $1 AND warc + 0 = $2 AND kind = '' AND method = $3 AND body_digest = $4
		ORDER BY abs("offset" - $5) LIMIT $6`, e.Key, e.file, e.Method, e.BodyDigest, e.Offset, index.PageSize)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		record, err := r.openRecord(candidate.WARC, candidate.Offset)
		if err != nil {
			return nil, err
		}
		fields := record.stream.Fields
		isJoined := slices.Contains(named, candidate.ID) || slices.Contains(warc.ConcurrentIDs(fields), e.ID)
		if isJoined && isType(fields, gowarc.Request) {
			request := warc.ReadRequest(record.stream.Block)
			return &Request{Method: request.Method, Target: request.Target, Header: request.Header, Body: request.Body, record: record, entry: candidate}, nil
		}
		if err := record.Close(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s: %w", e.URL, ErrNoRequest)
}

// withOwnRequest returns a capture's records without the requests of others that
// share its URL and date, and with its own even if that has another date. Other
// programs give a response the method and body of the request next to it.
func (r *Reader) withOwnRequest(ctx context.Context, e Entry, records []Entry) ([]Entry, error) {
	if e.isPlainGET() {
		return slices.DeleteFunc(records, func(record Entry) bool { return !record.isPlainGET() }), nil
	}
	request, err := r.Request(ctx, e)
	if err != nil {
		return nil, err
	}
	defer request.Close()
	others := slices.DeleteFunc(records, func(record Entry) bool {
		return record.Is(e) || !record.isPlainGET() || record.MIME == gowarc.ApplicationHttp
	})
	pair := []Entry{request.entry, e}
	slices.SortFunc(pair, func(a, b Entry) int { return cmp.Compare(a.Offset, b.Offset) })
	return append(pair, others...), nil
}
