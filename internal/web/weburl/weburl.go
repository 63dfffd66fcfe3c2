// Package weburl reads URLs as a browser does, so that two spellings of one
// address compare equal.
package weburl

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"net/url"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/publicsuffix"
)

// ErrPassword refuses a URL that would put a secret into logs.
var ErrPassword = errors.New("a URL holds a user name or password, which would end up in the archive; leave them out, and use --login")

// Parse returns an absolute HTTP or HTTPS URL in normal form, without its
// fragment.
func Parse(text string) (*url.URL, error) {
	if u := resolvePlain(nil, text); u != nil {
		return u, nil
	}
	parsed, err := whatwg.Parse(text)
	return convert(text, parsed, err)
}

// Resolve is like Parse, for a reference that may be relative to base.
func Resolve(base *url.URL, reference string) (*url.URL, error) {
	if u := resolvePlain(base, reference); u != nil {
		return u, nil
	}
	return resolveFully(base, reference)
}

func resolveFully(base *url.URL, reference string) (*url.URL, error) {
	parsed, err := whatwg.ParseRef(base.String(), reference)
	return convert(reference, parsed, err)
}

func convert(text string, parsed *whatwg.Url, err error) (*url.URL, error) {
	var u *url.URL
	if err == nil && (parsed.Username() != "" || parsed.Password() != "") {
		return nil, ErrPassword
	}
	if err == nil {
		u, err = url.Parse(escapeForGo(parsed.Href(true)))
	}
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a web address; write it like https://example.org/", text)
	}
	return u, nil
}

// escapeForGo escapes what browsers leave bare in a path and net/url does not.
// net/url would refuse a stray %, and for | or ^ respell the whole path, %2F too.
func escapeForGo(href string) string {
	var out strings.Builder
	for i := range len(href) {
		switch c := href[i]; {
		case c == '?':
			return out.String() + href[i:]
		case c == '|' || c == '^' || c == '%' && !isEscape(href[i:]):
			fmt.Fprintf(&out, "%%%02X", c)
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

func isEscape(text string) bool {
	return len(text) >= 3 && strings.Trim(text[1:3], "0123456789abcdefABCDEF") == ""
}

// Port returns u's port, or the default one of its scheme.
func Port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// Origin returns u's scheme, host and port.
func Origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// Folder returns u's escaped path up to and with its last slash.
func Folder(u *url.URL) string {
	path := u.EscapedPath()
	return path[:strings.LastIndexByte(path, '/')+1]
}

// IsAddress reports whether a host name is an IP address.
func IsAddress(hostname string) bool {
	// Most names are spared the cost of an error.
	if hostname == "" || hostname[len(hostname)-1] > '9' && !strings.Contains(hostname, ":") {
		return false
	}
	_, err := netip.ParseAddr(hostname)
	return err == nil
}

// Domain returns the part of a host name that somebody registered, such as
// example.co.nz. An address, or a name with no such part, is its own domain.
func Domain(hostname string) string {
	domain, err := publicsuffix.EffectiveTLDPlusOne(strings.TrimSuffix(hostname, "."))
	if err != nil || IsAddress(hostname) {
		return hostname
	}
	return domain
}

// Suffixes yields a host name, each name above it, and last "". An address has none above it.
func Suffixes(hostname string) iter.Seq[string] {
	return func(yield func(string) bool) {
		name := strings.TrimSuffix(hostname, ".")
		for isAddress := IsAddress(name); yield(name) && name != ""; {
			if _, name, _ = strings.Cut(name, "."); isAddress {
				name = ""
			}
		}
	}
}
