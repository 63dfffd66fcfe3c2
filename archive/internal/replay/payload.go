package replay

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
)

// Each range may mean reading a record again from its start.
const maxRanges = 4

// servePayload sends the bytes as they were captured.
func (f *Found) servePayload(w http.ResponseWriter, r *http.Request) {
	var s *seeker
	tag := f.Original.Digest
	if encoding := f.Header.Get("Content-Encoding"); encoding != "" {
		// It stays compressed for a client that can undo that, unless it is not truly so.
		if _, err := f.Content(); err == nil && (!accepts(r, encoding) || !f.isTrulyEncoded()) {
			s, tag = &seeker{open: f.Content, size: -1}, tag+"-decoded"
		} else {
			w.Header().Set("Content-Encoding", encoding)
		}
	}
	if s == nil {
		s = f.payloadSeeker(r)
	}
	w.Header().Set("ETag", strconv.Quote(tag))
	if strings.Count(r.Header.Get("Range"), ",") >= maxRanges {
		r.Header.Del("Range")
	}
	if s.size < 0 && r.Header.Get("Range")+r.Header.Get("If-None-Match") == "" {
		w.Header().Set("Accept-Ranges", "bytes")
		f.stream(w, s)
	} else {
		f.send(w, r, s)
	}
	if s.err != nil {
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
}

func (f *Found) payloadSeeker(r *http.Request) *seeker {
	if r.Header.Get("Range") != "" {
		if direct := captures.SeekerOf(f.Response); direct != nil {
			return &seeker{direct: direct, size: direct.Size()}
		}
	}
	return &seeker{open: f.Payload, size: f.Size}
}

func accepts(r *http.Request, encoding string) bool {
	return slices.Contains(strings.Split(strings.ReplaceAll(r.Header.Get("Accept-Encoding"), " ", ""), ","), encoding)
}

func (f *Found) isTrulyEncoded() bool {
	payload, err := f.Payload()
	if err != nil {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(payload, 2)) // too few will not match
	return !contentcoding.IsUndone(f.Header.Get("Content-Encoding"), start)
}

func (f *Found) send(w http.ResponseWriter, r *http.Request, content io.ReadSeeker) {
	if f.Response.Status == http.StatusOK {
		http.ServeContent(w, r, "", time.Time{}, content)
	} else {
		f.stream(w, content)
	}
}

func (f *Found) stream(w http.ResponseWriter, content io.Reader) {
	status := f.Response.Status
	if status < http.StatusOK || status == http.StatusNotModified {
		status = http.StatusOK
	}
	w.WriteHeader(status)
	_, _ = io.Copy(w, content) // the client has gone, or the seeker has the error
}
