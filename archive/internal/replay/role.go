package replay

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// A role is what the client will do with a response, which decides how it is rewritten.
// The recorded type does not: servers send scripts and fonts as text/html too.
type role string

const (
	// roleData is passed on unchanged.
	roleData     role = ""
	rolePage     role = "page"
	roleSVG      role = "svg"
	roleStyle    role = "style"
	roleScript   role = "script"
	roleWorker   role = "worker"
	rolePlaylist role = "playlist"
	// roleLoneScript may run where the archive's own script does not.
	roleLoneScript role = "lone-script"
)

// IsNavigation reports whether a browser will show the answer as a document. Over
// plain HTTP to another machine, browsers send no Sec-Fetch headers.
func IsNavigation(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Dest") {
	case "document", "iframe", "frame", "embed", "object":
		return true
	case "":
		return r.Header.Get("Upgrade-Insecure-Requests") != ""
	}
	return false
}

// isOpaque reports whether a browser will neither show a script the answer's headers nor
// obey its policy. Leaving those out makes a page of many embeds load sooner.
func isOpaque(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Dest") {
	case "image", "style", "script", "font":
		return true
	}
	return false
}

// isInert reports whether a type can run nothing as a document, should a cache ever serve it as one.
func isInert(contentType string) bool {
	mime := format.Essence(contentType)
	isPicture := strings.HasPrefix(mime, "image/") && !strings.Contains(mime, "xml")
	return (isPicture || mime == "text/css" || isScriptType(mime)) && !strings.Contains(contentType, ",")
}

func isScriptType(mime string) bool {
	return strings.HasSuffix(mime, "javascript") || strings.HasSuffix(mime, "ecmascript")
}

func (f *Found) roleFor(r *http.Request, mime string) role {
	if IsNavigation(r) {
		return roleOfDocument(mime)
	}
	switch r.Header.Get("Sec-Fetch-Dest") {
	case "script":
		return roleScript
	case "worker", "sharedworker":
		return roleWorker
	case "audioworklet", "paintworklet":
		return roleLoneScript
	case "style":
		return roleStyle
	case "video", "audio":
		if strings.HasSuffix(mime, "mpegurl") {
			return rolePlaylist
		}
	case "":
		return f.roleByType(r, mime)
	}
	return roleData
}

func roleOfDocument(mime string) role {
	switch {
	case format.IsHTML(mime):
		return rolePage
	case mime == format.SVG:
		return roleSVG
	}
	return roleData
}

// roleByType is for a client that does not say what it wants.
func (f *Found) roleByType(r *http.Request, mime string) role {
	isForScript := r.Referer() != "" && !strings.Contains(r.Header.Get("Accept"), format.HTML)
	switch {
	case isScriptType(mime):
		return roleLoneScript
	case mime == "text/css":
		return roleStyle
	case isForScript || format.IsHTML(mime) && !f.mayBeMarkup():
		return roleData
	}
	return roleOfDocument(mime)
}

// mayBeMarkup tells a page from a script or a font under the wrong type.
func (f *Found) mayBeMarkup() bool {
	start := f.start()
	sniffed := http.DetectContentType(start)
	if strings.Contains(sniffed, "utf-16") {
		return true
	}
	beforeTag, _, _ := bytes.Cut(start, []byte("<"))
	return strings.HasPrefix(sniffed, "text/") && !bytes.ContainsAny(beforeTag, `={("'`)
}
