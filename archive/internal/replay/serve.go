package replay

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A larger document is served as it is.
const maxRewritten = 32 << 20

// RecordedPrefix goes before the name of each header that the original server sent.
const RecordedPrefix = "X-Archive-Orig-"

// A Style is how a capture is served.
type Style struct {
	rewrite.Rewriter
	// Original leaves the content as it is. Only Location is rewritten.
	Original bool
	// Additions is called for a page, and WorkerStart for the script of a worker.
	Additions   func() rewrite.Additions
	WorkerStart func() string
	// Policy is the Content-Security-Policy, less its directive Sandbox.
	Policy, Sandbox string
}

// Serve writes a capture. It returns an error only if it has written nothing, and
// an *Absence if the record is damaged.
func (f *Found) Serve(w http.ResponseWriter, r *http.Request, s Style) error {
	contentType := f.typeFor(r, s)
	var body []byte
	if use := f.roleFor(r, format.Essence(contentType)); !s.Original && (use != roleData || f.Callback != Callback{}) {
		source, err := f.source()
		if err != nil {
			return &Absence{Damaged: err}
		}
		if source != nil {
			source, contentType = fromUTF16(source, contentType)
			body = append([]byte{}, rewritten(f.withWantedCallback(source), use, s)...)
		}
	}
	header := w.Header()
	f.copyHeaders(header, s, !isOpaque(r))
	header.Set("Content-Type", contentType)
	header.Add("Vary", "Accept-Encoding, Sec-Fetch-Dest")
	header.Set("Content-Security-Policy", s.Policy+"; "+s.Sandbox)
	// A browser's PDF viewer refuses a sandbox, and has one of its own. No archived
	// script may share the origin of such a document, or it could act through it.
	if isPDF(contentType) && (s.InFolders || s.NoScripts) {
		header.Set("Content-Security-Policy", s.Policy)
		header.Set("X-Content-Type-Options", "nosniff")
	}
	if isOpaque(r) && isInert(contentType) {
		header.Del("Content-Security-Policy")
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

// typeFor corrects the types that browsers forgave a site itself, but do not across origins.
func (f *Found) typeFor(r *http.Request, s Style) string {
	contentType := f.Header.Get("Content-Type")
	isVague := slices.Contains([]string{format.Unknown, format.Plain}, format.Essence(contentType)) && !s.Original
	destination := r.Header.Get("Sec-Fetch-Dest")
	switch {
	case isVague && destination == "style":
		return "text/css"
	case isVague && destination == "script":
		return "text/javascript"
	}
	return f.recordedType()
}

// recordedType goes by the content if the server named no type.
func (f *Found) recordedType() string {
	if contentType := f.Header.Get("Content-Type"); contentType != "" {
		return contentType
	}
	return format.Essence(http.DetectContentType(f.start()))
}

// start returns enough of the content to tell its type.
func (f *Found) start() []byte {
	content, err := f.Content()
	if err != nil {
		return nil // serving it meets the same error
	}
	start, _ := io.ReadAll(io.LimitReader(content, 512)) // likewise
	return start
}

func isPDF(contentType string) bool {
	return format.Essence(contentType) == format.PDF && !strings.Contains(contentType, ",")
}

// IsPDF reports whether a browser would open the capture in its viewer.
func (f *Found) IsPDF() bool { return isPDF(f.recordedType()) }

// IsFont goes by the content, since servers send fonts under all kinds of types.
func (f *Found) IsFont() bool {
	sniffed := http.DetectContentType(f.start())
	return strings.HasPrefix(sniffed, "font/") || sniffed == "application/vnd.ms-fontobject"
}

// source returns nil for content that cannot be rewritten.
func (f *Found) source() ([]byte, error) {
	var source []byte
	content, err := f.Content()
	if err == nil {
		source, err = io.ReadAll(io.LimitReader(content, maxRewritten+1))
	}
	isEncoded := f.Header.Get("Content-Encoding") != ""
	if err != nil && !isEncoded {
		return nil, err
	}
	// A compressed page that was cut off still has a beginning.
	isUndecodable := err != nil && !errors.Is(err, io.ErrUnexpectedEOF)
	if len(source) > maxRewritten || isUndecodable {
		return nil, nil
	}
	return source, nil
}

// fromUTF16 converts the one encoding in which a URL is not ASCII. Any other is left to the browser.
func fromUTF16(source []byte, contentType string) (_ []byte, newType string) {
	charset := charsets.Of(contentType)
	switch {
	case bytes.HasPrefix(source, []byte("\xFF\xFE")):
		charset = "utf-16le"
	case bytes.HasPrefix(source, []byte("\xFE\xFF")):
		charset = "utf-16be"
	case !strings.HasPrefix(charset, "utf-16") || bytes.HasPrefix(source, []byte("\uFEFF")):
		return source, contentType
	}
	return charsets.Decode(source, charset), format.Essence(contentType) + "; charset=utf-8"
}

func (f *Found) withWantedCallback(source []byte) []byte {
	if f.Callback == (Callback{}) {
		return source
	}
	// The name may come more than once, as in: typeof f === "function" && f({…})
	call := bytes.Index(source, []byte(f.Callback.Captured+"("))
	end := max(call, bytes.Index(source, []byte(f.Callback.Captured)), 0) + len(f.Callback.Captured)
	end = min(end, len(source))
	start := bytes.ReplaceAll(source[:end], []byte(f.Callback.Captured), []byte(f.Callback.Wanted))
	return append(start, source[end:]...)
}

func rewritten(source []byte, use role, s Style) []byte {
	switch use {
	case rolePage:
		return s.Markup(source, s.Additions())
	case roleSVG:
		return s.Markup(source, rewrite.Additions{})
	case roleStyle:
		return []byte(s.CSS(string(source)))
	case rolePlaylist:
		return []byte(s.Playlist(string(source)))
	case roleScript:
		return []byte(s.Script(string(source)))
	case roleWorker:
		return []byte(rewrite.Prepend(s.WorkerStart(), s.Script(string(source))))
	case roleLoneScript:
		return []byte(s.LoneScript(string(source)))
	default:
		return source
	}
}

// copyHeaders gives the harmless headers under their own names, and perhaps all under a prefix.
func (f *Found) copyHeaders(header http.Header, s Style, withRecorded bool) {
	for name, values := range f.Header {
		if withRecorded {
			header[RecordedPrefix+name] = values
		}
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
		location := s.Root(target) + strings.TrimPrefix(target.String(), weburl.Origin(target))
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
