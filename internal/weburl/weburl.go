// Package weburl reads URLs as a browser does, so that two spellings of one
// address compare equal.
package weburl

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// Parse returns an absolute HTTP or HTTPS URL in normal form, without its
// fragment.
func Parse(text string) (*url.URL, error) {
	parsed, err := whatwg.Parse(text)
	return convert(text, parsed, err)
}

// Resolve is like Parse, for a reference that may be relative to base.
func Resolve(base *url.URL, reference string) (*url.URL, error) {
	parsed, err := whatwg.ParseRef(base.String(), reference)
	return convert(reference, parsed, err)
}

func convert(text string, parsed *whatwg.Url, err error) (*url.URL, error) {
	var u *url.URL
	if err == nil {
		u, err = url.Parse(parsed.Href(true))
	}
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("%q is not a web address; write it like https://example.org/", text)
	case u.User != nil:
		return nil, errors.New("a URL holds a user name or password, which would end up in the archive; leave them out")
	}
	return u, nil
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
