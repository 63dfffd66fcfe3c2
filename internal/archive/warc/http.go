package warc

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strconv"
	"strings"

	"github.com/nlnwa/gowarc/v3"
)

var (
	statusLine = regexp.MustCompile(`^\s*(?i:HTTP)/?[\d.]* +([1-9]\d\d)\b`)
	chunkLine  = regexp.MustCompile(`^[[:xdigit:]]{1,16}[ \t]*(?:;[^\n]*)?\r\n`)
)

// IsHTTP reports whether a record's block is an HTTP message.
func IsHTTP(fields *gowarc.WarcFields) bool {
	kind := fields.Get(gowarc.WarcType)
	if kind == gowarc.Resource.String() {
		return false
	}
	return strings.HasPrefix(strings.ToLower(fields.Get(gowarc.ContentType)), gowarc.ApplicationHttp) ||
		kind == gowarc.Response.String() && strings.HasPrefix(URI(fields, gowarc.WarcTargetURI), "http")
}

// A Response is the block of a response, resource or revisit record.
type Response struct {
	Status int
	Header http.Header
	// HasHead says that Status and Header were read from the block.
	HasHead bool
	// Body has no chunk framing, and Size is -1 where it had. Framed is the same
	// stream as it is stored; read only one of them.
	Body, Framed io.Reader
	Size         int64
}

// ReadResponse takes what net/http refuses and archives hold: a length of -1,
// broken header lines, a body that is called chunked and is not, or no head at all.
func ReadResponse(fields *gowarc.WarcFields, block io.Reader) Response {
	length, _ := strconv.ParseInt(fields.Get(gowarc.ContentLength), 10, 64) // reading the record has checked it
	r := Response{Status: http.StatusOK, Header: http.Header{}, Body: block, Framed: block, Size: length}
	if !IsHTTP(fields) {
		r.Header.Set("Content-Type", fields.Get(gowarc.ContentType))
		return r
	}
	in := bufio.NewReaderSize(block, 1024)
	r.Body, r.Framed = in, in
	for !r.HasHead || r.Status < http.StatusOK {
		start, _ := in.Peek(32) // an error comes again with the body
		match := statusLine.FindSubmatch(start)
		if match == nil {
			break
		}
		r.Status, _ = strconv.Atoi(string(match[1])) // it is three digits
		skipped, _ := in.Discard(len(match[0]))
		line, _ := readLine(in, maxHeader)
		r.Header, r.HasHead = http.Header{}, true
		consumed, _ := readFields(in, r.Header.Add) // a revisit's head may lack its end
		r.Size -= int64(skipped+len(line)) + consumed
	}
	if isChunked(r.Header, in) {
		r.Body, r.Size = httputil.NewChunkedReader(in), -1
	}
	return r
}

// isChunked reports whether a body is called chunked, and begins like one that is.
func isChunked(header http.Header, body *bufio.Reader) bool {
	if !strings.Contains(strings.ToLower(strings.Join(header.Values("Transfer-Encoding"), ",")), "chunked") {
		return false
	}
	start, _ := body.Peek(128) // an error comes again with the body
	return chunkLine.Match(start)
}
