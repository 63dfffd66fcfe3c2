package render

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A longer body is an upload.
const maxBodySize = 4_000_000

// A request is one that a page has made.
type request struct {
	// method is GET for a HEAD, which is answered from the capture of a GET.
	method string
	url    *url.URL
	// header has what may go to the server.
	header http.Header
	body   []byte
}

// readRequest returns an error that says why a request is not sent.
func readRequest(r *http.Request, u *url.URL) (*request, error) {
	isNavigation := r.Header.Get("Upgrade-Insecure-Requests") != ""
	switch {
	case r.Header.Get("Upgrade") != "":
		return nil, errors.New("a WebSocket cannot be archived")
	case strings.HasPrefix(r.Header.Get("Accept"), "text/event-stream"):
		return nil, errors.New("a stream of events cannot be archived")
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		return &request{method: http.MethodGet, url: u, header: headerToSend(r.Header)}, nil
	case r.Method == http.MethodPost && isNavigation:
		return nil, errors.New("it submits a form")
	case r.Method != http.MethodPost && r.Method != http.MethodOptions:
		return nil, errors.New("it could change something on the server")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodySize+1))
	if err != nil {
		return nil, fmt.Errorf("its body was cut off: %w", err)
	}
	if len(body) > maxBodySize {
		return nil, fmt.Errorf("its body has over %s", bytesize.Format(maxBodySize))
	}
	return &request{method: r.Method, url: u, header: headerToSend(r.Header), body: body}, nil
}

// headerToSend leaves out what concerns the connection, and what would keep a response from being whole.
func headerToSend(fromBrowser http.Header) http.Header {
	header := http.Header{}
	for name, values := range fromBrowser {
		switch {
		case name == "Connection" || name == "Keep-Alive" || name == "Te" || strings.HasPrefix(name, "Proxy-"):
		case name == "Range" || name == "Accept-Encoding" || strings.HasPrefix(name, "If-"):
		case name == "Content-Length" || name == "User-Agent" || strings.HasPrefix(name, "Sec-Ch-"):
		default:
			header[name] = values
		}
	}
	return header
}

func (r *request) looseKey() requestkey.LooseKey {
	var body string
	if len(r.body) > 0 {
		body = requestkey.LooseBody(r.header.Get("Content-Type"), r.body)
	}
	return requestkey.Loose(r.method, r.url, body)
}

// initiator returns the document or style sheet that has made the request, or nil if
// that hides itself. A sandboxed frame has an origin that equals no other.
func (r *request) initiator() *url.URL {
	source := cmp.Or(r.header.Get("Origin"), r.header.Get("Referer"))
	if source == "" {
		return nil
	}
	u, err := weburl.Parse(source)
	if err != nil {
		return &url.URL{}
	}
	return u
}

// isForData reports whether a script has made the request, rather than an image or a style sheet.
func (r *request) isForData() bool {
	accept := r.header.Get("Accept")
	return !strings.HasPrefix(accept, "image/") && !strings.HasPrefix(accept, "text/css")
}

// identity is the same only for requests that get the same answer.
func (r *request) identity() string {
	return fmt.Sprintf("%s %s %x", r.method, r.url, sha256.Sum256(r.body))
}
