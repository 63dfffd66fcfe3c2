package oaipmh

import (
	"bufio"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/web/keepalive"
)

// Large enough that a list of small records takes few system calls.
const responseBuffer = 256 << 10

// A response stays unsent until begin or beat is called, so that an error found
// before the first record can still be answered properly.
type response struct {
	xmlWriter
	out      http.ResponseWriter
	baseURL  string
	now      time.Time
	request  request
	encoding string
	comment  string
	sent     int // records and headers

	buffer     *bufio.Writer
	compressor compressor
	flushed    time.Time
	// inVerb says that the verb's element is open, so no protocol error can follow.
	inVerb bool
}

func (r *response) begun() bool { return r.buffer != nil }

// begin writes everything up to the first item, unless that has been done.
func (r *response) begin() {
	if !r.begun() {
		r.openEnvelope(r.request.echo())
	}
	if !r.inVerb {
		r.inVerb = true
		r.raw("<", string(r.request.verb), ">\n")
	}
}

// beat sends white space, so that a client does not take a slow reply for a dead one.
func (r *response) beat() {
	if !r.begun() {
		r.openEnvelope(r.request.echo())
		r.raw(keepalive.Padding)
	}
	r.raw("\n")
	r.flush()
}

// flushNowAndThen lets a client work on the first records of a slow list.
func (r *response) flushNowAndThen() {
	if time.Since(r.flushed) >= time.Second {
		r.flush()
	}
}

func (r *response) flush() {
	if r.err == nil {
		r.err = r.buffer.Flush()
	}
	if r.err == nil && r.compressor != nil {
		r.err = r.compressor.Flush()
	}
	_ = http.NewResponseController(r.out).Flush() // a lost client shows at the next write
	r.flushed = time.Now()
}

func (r *response) end() error {
	r.raw("</", string(r.request.verb), ">\n")
	return r.closeEnvelope()
}

func (r *response) refuse(e *Error) error {
	switch {
	case r.begun():
	case e.Code == BadVerb || e.Code == BadArgument:
		r.openEnvelope(nil)
	default:
		r.openEnvelope(r.request.echo())
	}
	r.protocolError(e)
	return r.closeEnvelope()
}

func (r *response) openEnvelope(echo []argument) {
	header := r.out.Header()
	header.Set("Content-Type", "text/xml; charset=utf-8")
	header.Add("Vary", "Accept-Encoding")
	// A stale page from a cache could make a harvester miss changes.
	header.Set("Cache-Control", "no-store")
	var sink io.Writer = r.out
	if r.encoding != "" {
		header.Set("Content-Encoding", r.encoding)
		r.compressor = compress(r.out, r.encoding)
		sink = r.compressor
	}
	r.buffer = bufio.NewWriterSize(sink, responseBuffer)
	r.w, r.flushed = r.buffer, time.Now()
	r.envelope(r.now, r.baseURL, echo, r.comment)
}

func (r *response) closeEnvelope() error {
	r.raw("</OAI-PMH>\n")
	if r.err == nil {
		r.err = r.buffer.Flush()
	}
	if r.err == nil && r.compressor != nil {
		r.err = r.compressor.Close()
	}
	return r.err
}
