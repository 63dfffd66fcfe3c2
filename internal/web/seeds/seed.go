// Package seeds reads the URLs at which a harvest begins, as people write them.
package seeds

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Seed is a usable URL.
type Seed struct {
	URL *url.URL
	// Bare says that it was written with no scheme. URL then has HTTPS, and HTTP
	// is to be tried next.
	Bare bool
}

// String returns text that Parse makes the same seed of.
func (s Seed) String() string {
	if s.Bare {
		return strings.TrimPrefix(s.URL.String(), "https://")
	}
	return s.URL.String()
}

var (
	hasScheme = regexp.MustCompile(`(?i)^https?://`)
	// A browser would take "12" and "e.g" for hosts, but in a list they are not.
	bareHost = regexp.MustCompile(`(?i)^(?://)?(?:localhost|\[[\da-f:.]+\]|\d{1,3}(?:\.\d{1,3}){3}|(?:[\pL\pM\pN_-]+[.。])+\pL[\pL\pM\pN-]+\.?)(?::\d+)?(?:[/?#]|$)`)
	password = regexp.MustCompile(`:[^/\s@]*@`)
)

// padding is what copying from a page, a mail or a spreadsheet leaves around a URL.
const padding = " \t\u00A0\u200B\u200E\uFEFF<>\"“”"

func looksLikeURL(text string) bool {
	text = strings.Trim(text, padding)
	return hasScheme.MatchString(text) || bareHost.MatchString(text)
}

// Parse reads a URL or a bare host name.
func Parse(text string) (seed Seed, err error) {
	text = strings.Trim(text, padding)
	unusable := fmt.Errorf("%.200q is not a web address; write it like https://example.org/ or example.org", Printable(text))
	if !looksLikeURL(text) {
		return seed, unusable
	}
	if seed.Bare = !hasScheme.MatchString(text); seed.Bare {
		text = "https://" + strings.TrimPrefix(text, "//")
	}
	switch seed.URL, err = weburl.Parse(text); {
	case err != nil && !errors.Is(err, weburl.ErrPassword):
		return seed, unusable
	case err == nil && seed.Bare && seed.URL.Port() == "80":
		return Parse("http" + strings.TrimPrefix(text, "https"))
	}
	return seed, err
}

// Printable returns an unusable line without any password in it.
func Printable(text string) string { return password.ReplaceAllString(text, ":…@") }
