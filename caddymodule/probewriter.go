package caddymodule

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
)

var errBodyUnwanted = errors.New("the probe needs no more of this answer")

// An unwanted body up to this size is let through. Breaking it off would end a
// backend's connection, and put a warning into Caddy's log.
const maxDropped = 256 << 10

// probeWriter takes the answer to a probe as net/http would send it.
type probeWriter struct {
	header     http.Header
	buffers    *sync.Pool
	giveWay    func()
	progressed atomic.Bool

	mu      sync.Mutex
	head    probe.Head
	open    func(probe.Head) io.Writer // nil once it has been called
	body    io.Writer
	dropped int
}

func (w *probeWriter) Header() http.Header { return w.header }

// Flush is for handlers that insist on an http.Flusher.
func (w *probeWriter) Flush() {}

func (w *probeWriter) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.setStatus(status)
}

func (w *probeWriter) setStatus(status int) {
	if w.head.Status == 0 && status >= http.StatusOK {
		w.head = probe.Head{Status: status, Header: w.header.Clone()}
	}
}

func (w *probeWriter) Write(p []byte) (int, error) {
	w.giveWay()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progressed.Store(true)
	w.setStatus(http.StatusOK)
	w.openBody(p)
	if w.body != nil {
		return w.body.Write(p)
	}
	w.dropped += len(p)
	if w.dropped > maxDropped {
		return 0, errBodyUnwanted
	}
	return len(p), nil
}

func (w *probeWriter) wantsBody() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.setStatus(http.StatusOK)
	w.openBody(nil)
	return w.body != nil
}

func (w *probeWriter) openBody(first []byte) {
	if w.open == nil || w.head.Status != http.StatusOK {
		return
	}
	if _, decided := w.head.Header["Content-Type"]; !decided && len(first) > 0 {
		w.head.Header.Set("Content-Type", http.DetectContentType(first))
	}
	w.body, w.open = w.open(w.head), nil
}

type copyBuffer [96 << 10]byte

// ReadFrom spares each file a new buffer, and a read if its body is not wanted.
func (w *probeWriter) ReadFrom(r io.Reader) (int64, error) {
	if _, decided := w.header["Content-Type"]; decided && !w.wantsBody() {
		return 0, errBodyUnwanted
	}
	buffer, ok := w.buffers.Get().(*copyBuffer)
	if !ok {
		buffer = new(copyBuffer)
	}
	defer w.buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, r, buffer[:])
}

// finish interprets the end of the routes' work.
func (w *probeWriter) finish(routesErr error) (probe.Head, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.openBody(nil)
	refusal, refused := errors.AsType[caddyhttp.HandlerError](routesErr)
	switch {
	case w.body != nil:
		return w.head, routesErr
	case w.head.Status != 0 || routesErr == nil || errors.Is(routesErr, http.ErrAbortHandler):
		return w.head, nil
	case refused && refusal.StatusCode != http.StatusOK:
		return probe.Head{Status: cmp.Or(refusal.StatusCode, http.StatusInternalServerError)}, nil
	}
	return w.head, routesErr
}

// detach keeps a handler that outlives its probe away from the caller's writer.
func (w *probeWriter) detach() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open, w.body = nil, nil
}
