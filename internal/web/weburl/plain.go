package weburl

import (
	"net/url"
	"strings"
)

// resolvePlain does the references on which net/url agrees with a browser, many
// times as fast as the full parser. For others it returns nil. base may be nil.
func resolvePlain(base *url.URL, reference string) *url.URL {
	if !isPlain(reference) {
		return nil
	}
	ref, err := url.Parse(reference)
	if err != nil || ref.Opaque != "" || ref.User != nil || strings.Contains(ref.Path, "//") {
		return nil
	}
	switch {
	case ref.Scheme == "http" || ref.Scheme == "https":
		if !isPlainHost(ref) {
			return nil
		}
		if base = ref; ref.Path == "" {
			ref.Path = "/"
		}
	case ref.Scheme != "" || base == nil || ref.Path == "" || strings.HasPrefix(reference, "//") || strings.Contains(base.Path, "//"):
		return nil
	}
	return base.ResolveReference(ref)
}

func isPlain(reference string) bool {
	for i := range len(reference) {
		switch c := reference[i]; {
		case 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("/.-_?=&~:+,;@!$()*", c) >= 0:
		case c != '%' || !isEscape(reference[i:]) || strings.EqualFold(reference[i:i+3], "%2e"):
			return false
		}
	}
	return true
}

// isPlainHost leaves international names, and odd addresses and ports, to the full parser.
func isPlainHost(u *url.URL) bool {
	name, port, hasPort := strings.Cut(u.Host, ":")
	top := name[strings.LastIndexByte(name, '.')+1:]
	return top != "" && (top[0] >= 'a' || IsAddress(name)) && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") == "" && !strings.Contains(name, "xn--") &&
		(!hasPort || port == u.Port() && port != "" && port[0] != '0' && (len(port) == 4 || len(port) == 5 && port <= "65535"))
}
