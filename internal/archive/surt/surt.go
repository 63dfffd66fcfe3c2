// Package surt makes the keys by which web archives sort and look up URLs, such
// as "org,example)/page?a=1". Spellings that usually mean one page share a key:
// scheme, www, letter case, a closing slash, session ids and the order of a query
// are left out of it.
package surt

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// These are the session ids that pywb leaves out. Package sessionid knows more.
var sessionArgument = regexp.MustCompile(`^(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24})$`)

// Key takes any text. One with no scheme is read as an HTTP URL, and one that is
// not HTTP or HTTPS is its own key.
func Key(address string) string { return shortened(KeyWith(address, "")) }

// KeyWith is the key of a URL with more parameters in its query. It may be of any length.
func KeyWith(address, parameters string) string {
	host, path, query, isWeb := split(address)
	if !isWeb {
		return strings.ToLower(escape(address))
	}
	if query != "" && parameters != "" {
		query += "&"
	}
	query += parameters
	path = cleanPath(normal(path))
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	query = normal(query)
	if query != "" {
		arguments := slices.DeleteFunc(strings.Split(query, "&"), sessionArgument.MatchString)
		slices.SortFunc(arguments, func(a, b string) int { return slices.Compare(strings.SplitN(a, "=", 2), strings.SplitN(b, "=", 2)) })
		query = strings.Join(arguments, "&")
	}
	return strings.TrimSuffix(host+")"+path+"?"+query, "?")
}

// shortened keeps a key within what PostgreSQL can index.
func shortened(key string) string {
	const longest = 2500
	if len(key) <= longest {
		return key
	}
	return fmt.Sprintf("%s~%.16x", strings.ToValidUTF8(key[:longest], ""), sha256.Sum256([]byte(key)))
}

// Prefix returns what the keys of the URLs that begin with address begin with.
// Unlike Key it keeps a closing slash.
func Prefix(address string) string {
	key := Key(address)
	if strings.HasSuffix(address, "/") && !strings.HasSuffix(key, "/") && !strings.Contains(key, "?") {
		return key + "/"
	}
	if strings.HasSuffix(address, "?") && !strings.Contains(key, "?") {
		return key + "?"
	}
	return key
}

// Host returns the part of address's key before the parenthesis.
func Host(address string) string {
	host, _, _, _ := split(address)
	return host
}

// IsWeb reports whether address says that it is HTTP or HTTPS.
func IsWeb(address string) bool {
	scheme, _, found := strings.Cut(address, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func split(address string) (host, path, query string, isWeb bool) {
	rest, _, _ := strings.Cut(strings.TrimSpace(address), "#")
	rest, query, _ = strings.Cut(rest, "?")
	defaultPort := "80"
	if scheme, after, found := strings.Cut(rest, ":"); IsWeb(rest) {
		rest = after[2:]
		if len(scheme) == len("https") {
			defaultPort = "443"
		}
	} else if found && !strings.ContainsAny(scheme, "./[") && (after == "" || after[0] < '0' || after[0] > '9') {
		return "", "", "", false
	}
	host, path, _ = strings.Cut(rest, "/")
	host = strings.ToLower(host[strings.LastIndexByte(host, '@')+1:])
	var port string
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host, port = host[:colon], host[colon+1:]
	}
	host = reverse(host)
	if port != "" && port != defaultPort {
		host += ":" + escape(port)
	}
	return host, "/" + path, query, true
}

func reverse(host string) string {
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && address.Is6() {
		return "[" + address.String() + "]"
	}
	if strings.ContainsFunc(host, func(c rune) bool { return c > '~' }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii
		}
	}
	labels := strings.Split(strings.Trim(escape(host), "."), ".")
	if len(labels) > 1 && strings.TrimRight(labels[0], "0123456789") == "www" {
		labels = labels[1:]
	}
	slices.Reverse(labels)
	return strings.Join(labels, ",")
}

func cleanPath(path string) string {
	if !strings.Contains(path, "/.") && !strings.Contains(path, "//") {
		return path
	}
	var kept []string
	for segment := range strings.SplitSeq(path, "/") {
		if segment == ".." {
			kept = kept[:max(0, len(kept)-1)]
		} else if segment != "." && segment != "" {
			kept = append(kept, segment)
		}
	}
	return "/" + strings.Join(kept, "/")
}

// normal undoes every layer of escapes, and puts back only those that are needed.
func normal(text string) string {
	if !strings.Contains(text, "%") {
		return strings.ToLower(escape(text))
	}
	plain := make([]byte, 0, len(text))
	for i := range len(text) {
		plain = append(plain, text[i])
		for n := len(plain); n >= 3 && plain[n-3] == '%'; n = len(plain) {
			code, err := strconv.ParseUint(string(plain[n-2:]), 16, 8)
			if err != nil {
				break
			}
			plain = append(plain[:n-3], byte(code))
		}
	}
	return strings.ToLower(escape(string(plain)))
}

func escape(text string) string {
	isOdd := func(c rune) bool { return c <= ' ' || c > '~' || c == '#' || c == '%' }
	if !strings.ContainsFunc(text, isOdd) {
		return text
	}
	const digits = "0123456789abcdef"
	var out []byte
	for _, c := range []byte(text) {
		if isOdd(rune(c)) {
			out = append(out, '%', digits[c>>4], digits[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
