package simweb

import (
	"bytes"
	"fmt"
	"strings"
)

// A GIF of one pixel, without its closing byte.
const pixel = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00"

// content returns resource n of a host, which is no redirect.
func (w *Web) content(h *host, n int) (contentType string, body []byte) {
	random := h.random(n)
	switch h.kind(n) {
	case logoKind:
		return "image/gif", []byte(pixel + ";")
	case imageKind:
		body = []byte(pixel + "!\xFE\xFF") // a comment makes it unique
		for range 255 {
			body = append(body, byte(random.Uint32()))
		}
		return "image/gif", append(body, 0, ';')
	case styleKind:
		return "text/css", fmt.Appendf(nil, "/* %s %d */\nbody { color: #%06x }\n", h.name, n, random.IntN(1<<24))
	default:
		return "text/html; charset=utf-8", w.page(h, n)
	}
}

func (w *Web) page(h *host, n int) []byte {
	random := h.random(n)
	var page bytes.Buffer
	fmt.Fprintf(&page, "<!doctype html>\n<title>Page %d of %s</title>\n<a href=\"/\">Home</a> <a href=\"%s\">Up</a>\n<p>", n, h.name, h.path(max(0, n-1)/fanOut))
	syllables := strings.Fields("ka ri to me sun lo ven ar chi web na pu")
	for range 100 + random.IntN(400) {
		page.WriteString(syllables[random.IntN(len(syllables))] + syllables[random.IntN(len(syllables))] + " ")
	}
	for child := fanOut*n + 1; child <= fanOut*n+fanOut && child < len(h.fetched); child++ {
		markup := "\n<a href=\"%s\">More</a>"
		switch h.kind(child) {
		case imageKind, logoKind:
			markup = "\n<img src=\"%s\" alt=\"\">"
		case styleKind:
			markup = "\n<link rel=\"stylesheet\" href=\"%s\">"
		default:
		}
		fmt.Fprintf(&page, markup, h.path(child))
	}
	if h.hasRobots && n%16 == 0 {
		fmt.Fprintf(&page, "\n<a href=\"/private/%d\">Staff</a>", n)
	}
	fmt.Fprintf(&page, "\n<a href=\"%s/\">A friend</a>\n", w.origin(w.hosts[random.IntN(len(w.hosts))]))
	return page.Bytes()
}

func (h *host) robots() string {
	rules := "User-agent: *\nDisallow: /private/\n"
	if h.crawlDelay > 0 {
		rules += fmt.Sprintf("Crawl-delay: %g\n", h.crawlDelay.Seconds())
	}
	return rules
}
