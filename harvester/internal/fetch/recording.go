package fetch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

// Recording is a finished exchange, as it crossed the wire except for its secrets.
type Recording struct {
	// Time is when the capture began, which is what WARC-Date asks for.
	Time    time.Time
	Status  int
	Header  http.Header
	Payload captures.Payload
	// Cut, if not nil, is why the body lacks its end.
	Cut error
	// Oddities are the ways in which the response departs from the standard.
	Oddities httpmsg.Oddities
	// RetryAfter is the pause that a busy server asked for.
	RetryAfter time.Duration
	// Waited is how long the head of the response took to come.
	Waited time.Duration

	request Request
	wire    *spool.Spool
}

// Fault returns an error if the status reports a temporary failure of the server.
func (r *Recording) Fault() error {
	if wait.Transient(r.Status) {
		return r.request.markError(fmt.Errorf("the server answered HTTP %d", r.Status))
	}
	return nil
}

// Close frees the recorded bytes.
func (r *Recording) Close() { r.wire.Close() }

// Discard closes r, and returns a line of the log with its request added.
func (r *Recording) Discard(line crawllog.Entry) crawllog.Entry {
	r.Close()
	line.Status = r.Status
	line.Size = r.Payload.Size
	line.Server = crawllog.ServerAt(r.Payload.Fetch.Server)
	return line
}

// Body returns a new reader of the body, without its chunk framing.
func (r *Recording) Body() io.Reader {
	response := r.Payload.Fetch.Response
	head := r.Payload.Fetch.HeadLength
	if response.Size()-head == r.Payload.Size {
		return io.NewSectionReader(response, head, r.Payload.Size)
	}
	framed := bufio.NewReader(io.NewSectionReader(response, head, response.Size()-head))
	body, _ := httpmsg.Dechunk(framed, r.Header, r.Cut != nil)
	return body
}

func truncationBy(cut error) captures.Truncation {
	switch {
	case cut == nil:
		return ""
	case errors.Is(cut, ErrTooLarge):
		return captures.TruncatedByLength
	case errors.Is(cut, ErrTooSlow):
		return captures.TruncatedByTime
	}
	return captures.TruncatedByDisconnect
}

// spliced is a response with another head.
type spliced struct {
	head []byte
	body *io.SectionReader
}

func (s spliced) Size() int64 { return int64(len(s.head)) + s.body.Size() }

func (s spliced) ReadAt(p []byte, offset int64) (int, error) {
	n := copy(p, s.head[min(offset, int64(len(s.head))):])
	if n == len(p) {
		return n, nil
	}
	m, err := s.body.ReadAt(p[n:], max(0, offset-int64(len(s.head))))
	return n + m, err
}
