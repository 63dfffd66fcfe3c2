package fetch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"
)

// A Request is what to send.
type Request struct {
	// Method is GET if it is empty. Only GET and HEAD are ever sent twice: with any
	// other method, every error is permanent.
	Method string
	URL    *url.URL
	// Header need not have Host, Content-Length or User-Agent, which are always replaced.
	Header http.Header
	Body   []byte
	// IsAnonymous withholds the operator's logins, and all cookies that may hold one.
	IsAnonymous bool
	// PageTime, if not 0, limits a request that may be a long poll or an endless stream.
	// It is lifted once the response has announced its length.
	PageTime time.Duration
	// CutAt, if not 0, replaces MaxSize: that much is taken of any response's body.
	CutAt int64
}

func (r Request) method() string { return cmp.Or(r.Method, http.MethodGet) }

// mayRetry reports whether it is safe for the server to get the request twice.
func (r Request) mayRetry() bool {
	return r.method() == http.MethodGet || r.method() == http.MethodHead
}

// markError makes an error permanent if the request must not be retried.
func (r Request) markError(err error) error {
	if r.mayRetry() {
		return err
	}
	return Permanent(err)
}

func (r Request) check() error {
	// A method has the syntax of a field name. CONNECT would make a tunnel of the connection.
	if !httpguts.ValidHeaderFieldName(r.method()) || r.method() == http.MethodConnect {
		return Permanent(fmt.Errorf("the method %q cannot be sent", r.Method))
	}
	return nil
}

// toHTTP returns a request that can be written once.
func (r Request) toHTTP() *http.Request {
	req := &http.Request{Method: r.method(), URL: r.URL, Host: r.URL.Host, Header: http.Header{"Accept": {"*/*"}}}
	for name, values := range r.Header {
		// Write replaces Host and Content-Length only under their canonical names.
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	if len(r.Body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(r.Body))
		req.ContentLength = int64(len(r.Body))
	}
	return req
}
