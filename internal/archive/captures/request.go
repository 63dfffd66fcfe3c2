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
	// The request is nearly always the record before or after. A URL may have very many others.
	for _, condition := range []string{isAdjacentRequest, isAnyRequest} {
		candidates, err := index.All(ctx, r.index, scanEntry, selectEntries+condition, e.file, e.Offset, e.Key, e.Method, e.BodyDigest)
		if err != nil {
			return nil, err
		}
		request, err := r.joinedRequest(e, named, candidates)
		if request != nil || err != nil {
			return request, err
		}
	}
	return nil, fmt.Errorf("%s: %w", e.URL, ErrNoRequest)
}

// These take the file, offset, key, method and body digest of a capture. The + and
// the || keep the database from choosing its way by that column.
const (
	isAdjacentRequest = `warc = $1 AND "offset" IN (
			(SELECT max("offset") FROM records WHERE warc = $1 AND "offset" < $2),
			(SELECT min("offset") FROM records WHERE warc = $1 AND "offset" > $2))
		AND key || '' = $3 AND kind = '' AND method = $4 AND body_digest = $5`
	isAnyRequest = `warc + 0 = $1 AND "offset" != $2 AND key = $3 AND kind = '' AND method = $4 AND body_digest = $5
		ORDER BY abs("offset" - $2) LIMIT 500`
)

// joinedRequest opens the candidate that a capture names, or that names the capture. It
// returns nil if there is none.
func (r *Reader) joinedRequest(e Entry, named []string, candidates []Entry) (*Request, error) {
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
	return nil, nil
}

// withOwnRequest returns a capture's records without the requests of others that
// share its URL and date, and with its own even if that has another date. Other
// programs give a response the method and body of the request next to it.
func (r *Reader) withOwnRequest(ctx context.Context, e Entry, records []Entry) ([]Entry, error) {
	if e.isPlainGET() {
		return slices.DeleteFunc(records, func(record Entry) bool { return !record.isPlainGET() }), nil
	}
	request, err := r.Request(ctx, e)
	if errors.Is(err, ErrNoRequest) { // it is filed under another URL
		return records, nil
	}
	if err != nil {
		return nil, err
	}
	defer request.Close()
	others := slices.DeleteFunc(records, func(record Entry) bool {
		return record.Is(e) || !record.isPlainGET() || record.MIME == gowarc.ApplicationHttp
	})
	// A request that came first could be taken for that of the response before it.
	return append([]Entry{e, request.entry}, others...), nil
}
