package replay

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

const (
	// A larger document is served as it is.
	maxRewritten = 32 << 20
	// Each range may mean reading a record again from its start.
	maxRanges = 4
)

// A Style is how a capture is served.
type Style struct {
	rewrite.Rewriter
	// Original leaves the content as it is. Only Location is rewritten.
	Original bool
	// Additions is called for a page.
	Additions func(source []byte) rewrite.Additions
	// Policy is the Content-Security-Policy, less its sandbox.
	Policy string
}

// Serve writes a capture. It returns an error only if it has written nothing.
func (f *Found) Serve(w http.ResponseWriter, r *http.Request, s Style) error {
	body, contentType, err := f.rewritten(f.typeFor(r, s), s)
	if err != nil {
		return err
	}
	header := w.Header()
	f.copyHeaders(header, s)
	header.Set("Content-Type", contentType)
	header.Add("Vary", "Accept-Encoding, Sec-Fetch-Dest")
	header.Set("Content-Security-Policy", Sandboxed(s.Policy, !s.Original))
	// A browser's PDF viewer refuses a sandbox, and has one of its own.
	if format.Essence(contentType) == format.PDF && !strings.Contains(contentType, ",") {
		header.Set("Content-Security-Policy", s.Policy)
		header.Set("X-Content-Type-Options", "nosniff")
	}
	if body == nil {
		f.servePayload(w, r)
		return nil
	}
	sum := sha256.Sum256(body)
	header.Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	f.send(w, r, bytes.NewReader(body))
	return nil
}

// Sandboxed adds to a policy what gives a document an origin of its own. With no
// cookies, storage or windows in common, it can touch nothing of the archive's.
func Sandboxed(policy string, scripts bool) string {
	if scripts {
		return policy + "; sandbox allow-scripts allow-forms allow-modals allow-downloads"
	}
	return policy + "; sandbox allow-downloads"
}

// typeFor mends the types that browsers forgave a site itself, but do not across origins.
func (f *Found) typeFor(r *http.Request, s Style) string {
	contentType := f.Header.Get("Content-Type")
	isVague := slices.Contains([]string{format.Unknown, format.Plain}, format.Essence(contentType)) && !s.Original
	switch destination := r.Header.Get("Sec-Fetch-Dest"); {
	case isVague && destination == "style":
		return "text/css"
	case isVague && destination == "script":
		return "text/javascript"
	case contentType != "":
		return contentType
	}
	content, err := f.Content()
	if err != nil {
		return format.Unknown // the payload is then served as it is
	}
	start, _ := io.ReadAll(io.LimitReader(content, 512)) // reading it again meets the same error
	return format.Essence(http.DetectContentType(start))
}

// rewritten returns nil for content that is to be served as it is.
func (f *Found) rewritten(contentType string, s Style) (body []byte, newType string, err error) {
	mime := format.Essence(contentType)
	isScript := strings.HasSuffix(mime, "javascript") || strings.HasSuffix(mime, "ecmascript")
	if s.Original || !format.IsHTML(mime) && mime != format.SVG && mime != "text/css" && !isScript {
		return nil, contentType, nil
	}
	var source []byte
	content, err := f.Content()
	if err == nil {
		source, err = io.ReadAll(io.LimitReader(content, maxRewritten+1))
	}
	// A compressed page that was cut off still has a beginning.
	isEncoded := f.Header.Get("Content-Encoding") != ""
	if err != nil && !isEncoded {
		return nil, "", err
	} else if len(source) > maxRewritten || err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, contentType, nil
	}
	charset := charsets.Choose(source, charsets.Of(contentType), "")
	if format.IsHTML(mime) {
		// What is added pushes a meta element beyond where a browser looks for it.
		charset = htmlpage.Charset(source, contentType)
		contentType = mime + "; charset=" + charset
	}
	if strings.HasPrefix(charset, "utf-16") {
		source, contentType = charsets.Decode(source, charset), mime+"; charset=utf-8"
	}
	switch {
	case isScript:
		body = rewrite.Script(source)
	case mime == "text/css":
		body = []byte(s.CSS(string(source)))
	case mime == format.SVG:
		body = s.Markup(source, rewrite.Additions{})
	default:
		body = s.Markup(source, s.Additions(source))
	}
	if body == nil {
		body = []byte{}
	}
	return body, contentType, nil
}

// copyHeaders gives each recorded header under a prefix, and the harmless ones
// under their own names too.
func (f *Found) copyHeaders(header http.Header, s Style) {
	for name, values := range f.Header {
		header["X-Archive-Orig-"+name] = values
		switch name {
		case "Content-Language", "Content-Disposition", "Last-Modified":
			header[name] = values
		case "Content-Range":
			if f.Response.Status == http.StatusPartialContent {
				header[name] = values
			}
		case "Refresh":
			if !s.Original {
				header.Set(name, s.Refresh(values[0]))
			}
		}
	}
	if target := links.Location(s.Base, f.Response.Status, f.Header); target != nil {
		location := s.Prefix + target.String()
		if _, fragment, has := strings.Cut(f.Header.Get("Location"), "#"); has {
			location += "#" + fragment
		}
		header.Set("Location", location)
	}
	for _, link := range links.InHeader(f.Header) {
		if strings.EqualFold(link.Rel, "stylesheet") && !s.Original {
			header.Add("Link", "<"+s.URL(link.Target)+`>; rel="stylesheet"`)
		}
	}
}

func (f *Found) servePayload(w http.ResponseWriter, r *http.Request) {
	s := &seeker{open: f.Payload, size: f.Size}
	tag := f.Original.Digest
	if encoding := f.Header.Get("Content-Encoding"); encoding != "" {
		// It stays compressed for a client that can undo that, unless it is not truly so.
		if _, err := f.Content(); err == nil && (!accepts(r, encoding) || !f.isTrulyEncoded()) {
			s, tag = &seeker{open: f.Content, size: -1}, tag+"-decoded"
		} else {
			w.Header().Set("Content-Encoding", encoding)
		}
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
