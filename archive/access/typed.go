package access

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

var (
	hostName = regexp.MustCompile(`^(?:[\w.-]+|[[:xdigit:]:.]+)$`)
	// Another scheme, or a slip in http://.
	otherScheme = regexp.MustCompile(`(?i)^(?:[a-z][a-z0-9+-]*:(?:\D|$)|https?\W*/)`)
	// What a spreadsheet puts after a cell. A URL has a semicolon only before NAME=VALUE.
	nextColumn = regexp.MustCompile(`(?i);[^=]*$|[,|](?:$|,|until|for$|https?:|\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d+d$)`)

	// These match a link up to the archived URL: in any archive if that has its scheme,
	// and otherwise after a whole timestamp, since /web/2020/report.pdf may be a site's own path.
	linkWithScheme = regexp.MustCompile(`(?i)^[^?]*?/(?:\d{4,20}(?:[a-z]{2}_)*|\d*(?:\*|%2a)|timemap/\w+|web|view/\w+/[\w-]+)/(https?):/+`)
	linkWithStamp  = regexp.MustCompile(`(?i)^(?:https?://)?[^/]+/(?:web|capture)/(?:\d{14,20}(?:[a-z]{2}_)*|\d*(?:\*|%2a))/`)
	// This is tried only on the hosts that are known to be archives.
	linkOfArchive = regexp.MustCompile(`(?i)^(?:https?://)?(?:localhost:\d+|127\.0\.0\.1:8081|web\.archive\.org)/web/(?:\d{4,}(?:[a-z]{2}_)*/)?([\w-]+(?:\.[\w-]+)+(?::\d+)?(?:/.*)?)$`)

	escapedLetters = regexp.MustCompile(`(?:%[89a-fA-F][[:xdigit:]])+`)
)

// ParseTarget reads a URL prefix, with or without its scheme, or *.DOMAIN. Of a replay
// link it takes the archived URL. It refuses a text that would not close what it
// appears to name.
func ParseTarget(text string) (Target, error) {
	target, err := parseTarget(text)
	if err != nil {
		return Target{}, fmt.Errorf("%q %w", text, err)
	}
	return target, nil
}

var errNoPrefix = errors.New("is not a URL prefix; write it like example.org/private/ or *.example.org")

func parseTarget(text string) (Target, error) {
	text = unwrapped(strings.TrimFunc(text, isInvisible))
	text, _, _ = strings.Cut(text, "#")
	if err := checkCharacters(text); err != nil {
		return Target{}, err
	}
	text = strings.TrimSuffix(text, "*")
	archived, err := archivedURL(text)
	if err != nil {
		return Target{}, err
	}
	if archived == "" {
		return parsePrefix(text)
	}
	target, err := parseTarget(archived)
	target.Link = text
	return target, err
}

func isInvisible(c rune) bool {
	return unicode.IsSpace(c) || unicode.In(c, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// unwrapped removes the marks that a letter or a spreadsheet puts around a URL.
func unwrapped(text string) string {
	for _, marks := range [][2]string{{"<", ">"}, {`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		inner, opens := strings.CutPrefix(text, marks[0])
		inner, closes := strings.CutSuffix(inner, marks[1])
		if opens && closes {
			return inner
		}
	}
	return text
}

func checkCharacters(text string) error {
	for _, c := range text {
		switch {
		case c == utf8.RuneError:
			return errors.New("is not valid UTF-8; save it so, or write the bytes as escapes like %E9")
		case isInvisible(c) || unicode.IsControl(c) || strings.ContainsRune(`"<>“”…`, c):
			return fmt.Errorf("has the character %U in it; remove it or, if the URL has it too, write it as %s", c, url.PathEscape(string(c)))
		}
	}
	if column := nextColumn.FindString(text); column != "" {
		return fmt.Errorf("is not a URL prefix: what begins with %q looks like another column; remove it or, if the URL has it too, write %c as %%%X", column, column[0], column[0])
	}
	if strings.Contains(text, "&amp;") {
		return errors.New("has &amp; as in the source of a page; write & or, if the URL has it too, &amp%3B")
	}
	return nil
}

// archivedURL returns the URL that a replay link shows, or "" for any other text.
func archivedURL(text string) (string, error) {
	if match := linkWithScheme.FindStringSubmatch(text); match != nil {
		return match[1] + "://" + text[len(match[0]):], nil
	}
	if start := linkWithStamp.FindString(text); start != "" && start != text {
		return text[len(start):], nil
	}
	if match := linkOfArchive.FindStringSubmatch(text); match != nil {
		return match[1], nil
	}
	host, path, _ := strings.Cut(withoutScheme(text), "/")
	label, _, _ := strings.Cut(host, ".")
	name, err := replayhost.Parse(strings.ToLower(label))
	switch {
	case err != nil:
		return "", nil //nolint:nilerr // it is no replay host
	case name.Site == nil:
		return "", errors.New("is an address inside the archive's frame; copy the one in the browser's address bar")
	}
	return name.Site.String() + path, nil
}

func withoutScheme(text string) string {
	if surt.IsWeb(text) {
		_, text, _ = strings.Cut(text, "://")
	}
	return text
}

func parsePrefix(text string) (Target, error) {
	address := withoutScheme(text)
	scheme := text[:len(text)-len(address)]
	address, isDomain := strings.CutPrefix(address, "*.")
	if otherScheme.MatchString(address) {
		return Target{}, errors.New("does not begin with http:// or https://, and no other URLs are replayed; correct the scheme, or leave it out")
	}
	if strings.IndexAny(address, `/\.`) == 0 || strings.Contains(address, "*") {
		return Target{}, errNoPrefix
	}
	u, err := parseWithScheme(scheme, address)
	switch {
	case err != nil || !hostName.MatchString(u.Hostname()):
		return Target{}, errNoPrefix
	case isDomain && (u.RequestURI() != "/" || u.Port() != ""):
		return Target{}, errors.New("has both *. and a path or port; name each host on a line of its own")
	case isDomain:
		return Target{URL: u.String(), Scope: ScopeDomain}, nil
	case scheme == "" && u.Host != "localhost" && !strings.ContainsAny(u.Host, ".:"):
		return Target{}, fmt.Errorf("does not begin with a host; write it like example.org/private/ or, if %s is one, put http:// before it", u.Host)
	}
	u.User = nil
	return Target{URL: u.String(), Scope: ScopePrefix}, nil
}

// parseWithScheme goes by the port if scheme is empty, since a key leaves out only its scheme's own port.
func parseWithScheme(scheme, address string) (*url.URL, error) {
	if scheme != "" {
		return weburl.Parse(scheme + address)
	}
	u, err := weburl.Parse("http://" + address)
	if err == nil && u.Port() == "443" {
		return weburl.Parse("https://" + address)
	}
	return u, err
}

// unescapeLetters undoes the escapes of what is not ASCII.
func unescapeLetters(address string) string {
	return escapedLetters.ReplaceAllStringFunc(address, func(escaped string) string {
		plain, _ := url.PathUnescape(escaped) // the pattern has checked it
		return plain
	})
}
