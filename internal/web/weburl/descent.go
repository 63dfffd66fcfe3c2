package weburl

import (
	"net/url"
	"strings"
)

// Descent returns the path from a page's folder to a URL in a folder below it, or
// "". It ignores serial names, since a real tree may repeat those on every level.
func Descent(page, u *url.URL) string {
	if u.Host != page.Host {
		return ""
	}
	folder := page.Path[:strings.LastIndexByte(page.Path, '/')+1]
	rest, isBelow := strings.CutPrefix(u.Path, folder)
	first, _, descends := strings.Cut(rest, "/")
	if !isBelow || !descends || IsSerial(first) {
		return ""
	}
	return rest
}

// IsSerial reports whether a segment is a number, or a few hexadecimal digits.
func IsSerial(segment string) bool {
	isNumber := strings.Trim(segment, "0123456789") == ""
	return isNumber || len(segment) <= 2 && strings.Trim(segment, "0123456789abcdef") == ""
}
