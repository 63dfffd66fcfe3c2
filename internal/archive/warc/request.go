package warc

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"strconv"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

var requestLine = regexp.MustCompile(`^\s*([A-Z][A-Z-]{0,19}) +(\S+)`)

// A Request is the block of a request record.
type Request struct {
	Method, Target string
	Header         http.Header
	// Body has no chunk framing.
	Body io.Reader
}

// ReadRequest is as lenient as ReadResponse. A block with no request line counts
// as a GET with no body.
func ReadRequest(block io.Reader) Request {
	r := Request{Method: http.MethodGet, Header: http.Header{}, Body: http.NoBody}
	in := bufio.NewReaderSize(block, httpmsg.MinBuffer)
	line, _ := readLine(in, maxHeader) // a line that is cut off still has its method
	match := requestLine.FindStringSubmatch(string(line))
	if match == nil {
		return r
	}
	r.Method = match[1]
	r.Target = match[2]
	_, _ = readFields(in, r.Header.Add) // an error comes again with the body

	length, err := strconv.ParseInt(r.Header.Get("Content-Length"), 10, 64)
	dechunked, isChunked := httpmsg.Dechunk(in, r.Header, false)
	switch {
	case isChunked:
		r.Body = dechunked
	case err == nil && length >= 0:
		r.Body = io.LimitReader(in, length)
	case r.Method != http.MethodGet:
		r.Body = in // a browser's capture may have no Content-Length
	}
	return r
}

// ConcurrentIDs returns the IDs in all of a record's WARC-Concurrent-To fields, spelled as ID does.
func ConcurrentIDs(fields *gowarc.WarcFields) []string {
	var ids []string
	for _, value := range fields.GetAll(gowarc.WarcConcurrentTo) {
		if value != "" {
			ids = append(ids, bracketed(value))
		}
	}
	return ids
}
