package render

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
)

// An answer is a response for the browser.
type answer struct {
	status int
	header http.Header
	// open returns the body, still in its content encoding.
	open func() (io.ReadCloser, error)
}

func answerFrom(ctx context.Context, capture *captures.LatestCapture) *answer {
	open := func() (io.ReadCloser, error) { return capture.Open(ctx) }
	return &answer{status: capture.Status, header: capture.RecordedHeader().Clone(), open: open}
}

// These fields concern the connection, or would have the browser make requests of its own.
func fieldsToDrop() []string {
	return []string{
		"Connection", "Keep-Alive", "Transfer-Encoding", "Trailer", "Upgrade", "Content-Encoding", "Content-Length",
		"Alt-Svc", "Strict-Transport-Security", "Nel", "Report-To", "Reporting-Endpoints", "Content-Security-Policy-Report-Only",
	}
}

// allowOrigin adds the consent that servers often give only to a request with an Origin,
// which a plain fetch does not have.
func (a *answer) allowOrigin(r *request) {
	origin := r.header.Get("Origin")
	if origin != "" && a.header.Get("Access-Control-Allow-Origin") != "*" {
		a.header.Set("Access-Control-Allow-Origin", origin)
		a.header.Set("Access-Control-Allow-Credentials", "true")
	}
}

func (a *answer) writeTo(w http.ResponseWriter, r *http.Request) {
	stored, err := a.open()
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer stored.Close()
	encodings := a.header.Values("Content-Encoding")
	body, err := contentcoding.Decode(stored, encodings)
	if err != nil {
		body = http.NoBody
	}

	header := w.Header()
	header["Content-Type"] = nil // or the server would guess one
	for name, values := range a.header {
		if !slices.Contains(fieldsToDrop(), name) {
			header[name] = slices.DeleteFunc(slices.Clone(values), isRedacted)
		}
	}
	size, err := strconv.ParseInt(a.header.Get("Content-Length"), 10, 64)
	hasKnownSize := err == nil && len(encodings) == 0
	ranges := r.Header.Get("Range")
	if a.status == http.StatusOK && hasKnownSize && ranges != "" && !strings.Contains(ranges, ",") {
		http.ServeContent(w, r, "", time.Time{}, &forwardSeeker{body: body, size: size})
		return
	}
	w.WriteHeader(a.status)
	_, _ = io.Copy(w, body) // the page may have left
}

func isRedacted(value string) bool { return strings.Contains(value, fetch.Blank) }

// A forwardSeeker lets one range be served from a stream.
type forwardSeeker struct {
	body io.Reader
	size int64
	// skip is how much to pass over before the next read.
	skip int64
}

func (s *forwardSeeker) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekEnd:
		return s.size + offset, nil
	case io.SeekStart:
		s.skip = offset
		return offset, nil
	}
	return 0, errors.ErrUnsupported
}

func (s *forwardSeeker) Read(p []byte) (int, error) {
	if _, err := io.CopyN(io.Discard, s.body, s.skip); err != nil {
		return 0, err
	}
	s.skip = 0
	return s.body.Read(p)
}
