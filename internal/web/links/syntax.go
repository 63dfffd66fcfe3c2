package links

import (
	"bytes"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/format"
)

const sniffSize = 512

type syntax int

const (
	noSyntax syntax = iota
	// unsureSyntax is a type that servers give when they do not know better.
	unsureSyntax
	htmlSyntax
	cssSyntax
	scriptSyntax // JSON too
	xmlSyntax
	listSyntax
	hlsSyntax
	dashSyntax
)

// MayHaveLinks reports whether a body of this type is worth opening.
func MayHaveLinks(contentType string) bool {
	return declaredSyntax(contentType) != noSyntax || isLinkSet(contentType)
}

func declaredSyntax(contentType string) syntax {
	switch mime := format.Canonical(format.Essence(contentType)); {
	case format.IsHTML(mime):
		return htmlSyntax
	case mime == "text/css":
		return cssSyntax
	case strings.HasSuffix(mime, "script") && mime != "application/postscript" || strings.HasSuffix(mime, "json"):
		return scriptSyntax
	case strings.HasSuffix(mime, "mpegurl"):
		return hlsSyntax
	case mime == "application/dash+xml":
		return dashSyntax
	case format.IsXML(mime):
		return xmlSyntax
	case slices.Contains([]string{format.Unknown, format.Plain, "application/gzip"}, mime):
		return unsureSyntax
	}
	return noSyntax
}

func (c *collector) syntaxOf(contentType string, head []byte) syntax {
	start := bytes.TrimLeft(head, "\uFEFF \t\r\n")
	declared := declaredSyntax(contentType)
	switch extension := strings.ToLower(path.Ext(c.URL.Path)); {
	// Servers give these any type.
	case bytes.HasPrefix(start, []byte("#EXTM3U")):
		return hlsSyntax
	case hasRoot(start, "<MPD") || extension == ".mpd" && declared != htmlSyntax:
		return dashSyntax
	// Scripts that write a feed often forget to say so.
	case declared == htmlSyntax && slices.ContainsFunc([]string{"<urlset", "<sitemapindex", "<rss", "<feed"}, func(root string) bool { return hasRoot(start, root) }):
		return xmlSyntax
	case declared != unsureSyntax:
		return declared
	case (c.IsSitemap || namesSitemap(c.URL)) && !bytes.HasPrefix(start, []byte("<")):
		return listSyntax
	case extension == ".css":
		return cssSyntax
	case slices.Contains([]string{".js", ".mjs", ".json", ".webmanifest"}, extension):
		return scriptSyntax
	case c.IsSitemap || bytes.HasPrefix(start, []byte("<?xml")) || hasRoot(start, "<svg") || hasRoot(start, "<urlset"):
		return xmlSyntax
	// A browser shows plain text as it is, whatever it holds.
	case format.Essence(contentType) != format.Plain && strings.HasPrefix(http.DetectContentType(start), format.HTML):
		return htmlSyntax
	}
	return noSyntax
}

func hasRoot(start []byte, root string) bool {
	for bytes.HasPrefix(start, []byte("<?")) {
		_, start, _ = bytes.Cut(start, []byte("?>"))
		start = bytes.TrimSpace(start)
	}
	return bytes.HasPrefix(start, []byte(root))
}

func namesSitemap(u *url.URL) bool {
	name := strings.ToLower(path.Base(u.Path))
	return strings.Contains(name, "sitemap") && slices.Contains([]string{".xml", ".txt"}, path.Ext(strings.TrimSuffix(name, ".gz")))
}
