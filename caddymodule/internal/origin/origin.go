// Package origin asks another web server for a site's resources, as a stranger.
//
// Its requests come from a local address, which that server may trust. So they
// say that they are forwarded for a stranger's, and nothing is asked for until a
// canary has shown that the server takes them so.
package origin

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

const (
	// Enough that a few slow files leave room for the others.
	maxConnections = 8
	// An unwanted body up to this size is read, which is cheaper than a new connection.
	maxDrained = 64 << 10
)

// Server implements probe.Site.
type Server struct {
	url, public *url.URL
	transport   *http.Transport
	giveWay     func(context.Context) time.Duration
	canary      canary
}

// New returns the server at address, which knows the site by its public URL.
func New(address, public *url.URL, giveWay func(context.Context) time.Duration) *Server {
	return &Server{url: address, public: public, giveWay: giveWay, transport: &http.Transport{
		TLSClientConfig: &tls.Config{ServerName: public.Hostname()}, DisableCompression: true,
		MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, IdleConnTimeout: 2 * time.Second,
	}}
}

// Ask implements probe.Site.
func (s *Server) Ask(ctx context.Context, path string, conditions http.Header, body func(probe.Head) io.Writer) (probe.Head, error) {
	if err := s.Check(ctx); err != nil {
		return probe.Head{Proxied: true}, err
	}
	s.giveWay(ctx)
	return s.send(ctx, path, s.strangersHeader(conditions), body)
}

func (s *Server) header(conditions http.Header) http.Header {
	header := probe.RequestHeader(conditions)
	header.Set("X-Forwarded-Proto", s.public.Scheme)
	return header
}

func (s *Server) strangersHeader(conditions http.Header) http.Header {
	header := s.header(conditions)
	header.Set("X-Forwarded-For", probe.Stranger)
	header.Set("X-Real-Ip", probe.Stranger)
	return header
}

func (s *Server) send(ctx context.Context, path string, header http.Header, body func(probe.Head) io.Writer) (probe.Head, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	stall := time.AfterFunc(probe.Stall, func() { abandon(probe.ErrStalled) })
	defer stall.Stop()
	head := probe.Head{Proxied: true}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(s.url.String(), "/")+sitepath.Target(path).RequestURI(), nil)
	if err != nil {
		return head, err
	}
	request.Host, request.Header = s.public.Host, header
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return head, fmt.Errorf("asking the origin %s: %w", s.url, err)
	}
	defer response.Body.Close()
	head.Status, head.Header = response.StatusCode, response.Header
	var wanted io.Writer
	if head.Status == http.StatusOK {
		wanted = body(head)
	}
	if wanted != nil {
		_, err = io.Copy(watched{wanted, stall}, response.Body)
		return head, err
	}
	if response.ContentLength <= maxDrained {
		_, _ = io.CopyN(io.Discard, response.Body, maxDrained)
	}
	return head, nil
}

type watched struct {
	io.Writer
	stall *time.Timer
}

func (w watched) Write(p []byte) (int, error) {
	w.stall.Reset(probe.Stall)
	return w.Writer.Write(p)
}
