package warc

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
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

// ReadResponse reads a block as the fetcher read the response, and takes what other
// programs store: a body that is called chunked and is not, or no head at all.
func ReadResponse(fields *gowarc.WarcFields, block io.Reader) Response {
	length, _ := strconv.ParseInt(fields.Get(gowarc.ContentLength), 10, 64) // reading the record has checked it
	r := Response{Status: http.StatusOK, Header: http.Header{}, Body: block, Framed: block, Size: length}
	if !IsHTTP(fields) {
		r.Header.Set("Content-Type", fields.Get(gowarc.ContentType))
		return r
	}
	in := bufio.NewReaderSize(block, httpmsg.MinBuffer)
	for !r.HasHead || r.Status < http.StatusOK {
		head, _ := httpmsg.ReadHead(in) // an error of the block comes again with the body
		if head.Oddities.Has(httpmsg.NoStatusLine) {
			break
		}
		r.Status = head.Status
		r.Header = head.Header
		r.HasHead = true
		r.Size -= head.Length
	}
	body, isChunked := httpmsg.Dechunk(in, r.Header, IsPartial(fields))
	r.Body = body
	r.Framed = in
	if isChunked {
		r.Size = -1
	}
	return r
}
