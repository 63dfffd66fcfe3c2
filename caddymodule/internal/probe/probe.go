// Package probe defines a probe: a request that Sheaf makes of its own site, as
// an anonymous visitor would.
package probe

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Site is the web server, as an anonymous visitor meets it.
type Site interface {
	// Ask requests a path, with any conditions as further headers. If the answer
	// is 200, its body goes to the writer that body returns, or nowhere if that is nil.
	Ask(ctx context.Context, path string, conditions http.Header, body func(Head) io.Writer) (Head, error)
}

// What every probe has in common.
const (
	UserAgent = "sheaf-probe"
	// Stranger is the address from which it seems to come. It is reserved for
	// documentation, so it is in nobody's list of friends. Nothing is ever sent to it.
	Stranger = "192.0.2.1"
	// Stall is how long an answer may be silent before it is abandoned.
	Stall = 30 * time.Second
)

// ErrStalled means that a probe was abandoned.
var ErrStalled = fmt.Errorf("the site gave no answer for %s", Stall)

// A ClosedError means that no path at all can be asked for just now.
type ClosedError struct{ Cause error }

func (e *ClosedError) Error() string { return e.Cause.Error() }
func (e *ClosedError) Unwrap() error { return e.Cause }

// Closed returns the ClosedError in err, or nil.
func Closed(err error) *ClosedError {
	closed, _ := errors.AsType[*ClosedError](err)
	return closed
}

// RequestHeader returns that of a probe.
func RequestHeader(conditions http.Header) http.Header {
	header := http.Header{"User-Agent": {UserAgent}, "Accept": {"*/*"}, "Accept-Encoding": {"identity"}}
	maps.Copy(header, conditions)
	return header
}

// NoBody is the body of a request whose head will do.
func NoBody(Head) io.Writer { return nil }

// Head is the beginning of an answer. Its Status is 0 if there was none.
type Head struct {
	Status int
	Header http.Header
	// Proxied says that the probe went on to another server.
	Proxied bool
}

// Trouble returns an error if the answer says nothing about the resource.
func (h Head) Trouble() error {
	switch {
	case h.Header.Get("Cf-Mitigated") == "challenge":
		return errors.New("the site answered with a bot challenge")
	case wait.Transient(h.Status):
		return fmt.Errorf("the site answered %d", h.Status)
	}
	return nil
}

// Validator sums up the headers that vouch for the bytes. It is 0 if there are none.
func (h Head) Validator() uint64 {
	if h.Header.Get("Etag") == "" && h.Header.Get("Last-Modified") == "" {
		return 0
	}
	sum := fnv.New64a()
	for _, name := range []string{"Etag", "Last-Modified", "Content-Length", "Content-Encoding"} {
		_, _ = io.WriteString(sum, h.Header.Get(name)+"\n") // a hash cannot fail
	}
	return sum.Sum64()
}

// Conditions returns the headers that ask whether an answer from some time still
// holds, or nil if it cannot be asked.
func Conditions(answer http.Header, received time.Time) http.Header {
	if tag := answer.Get("Etag"); tag != "" {
		return http.Header{"If-None-Match": {tag}}
	}
	// A date counts seconds, so it misses an edit in the second of the answer.
	modified, err := http.ParseTime(answer.Get("Last-Modified"))
	if err != nil || received.Sub(modified) < 2*time.Second {
		return nil
	}
	return http.Header{"If-Modified-Since": {answer.Get("Last-Modified")}}
}
