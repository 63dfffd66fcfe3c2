package replay

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

var (
	scheme   = regexp.MustCompile(`(?i)^https?:`)
	userInfo = regexp.MustCompile(`(?i)^(https?:/*)[^/?#]*@`)
	// The extensions of files that a server hands out whatever the query.
	staticFile = regexp.MustCompile(`(?i)(?:/|\.(?:x?html?|css|m?js|json|map|txt|xml|pdf|png|jpe?g|gif|webp|avif|svg|ico|woff2?|[ot]tf|eot|mp[34]|webm|ogg|wasm|swf))$`)
)

// ParseURL takes a URL as people put it after a replay prefix: perhaps with no
// scheme, with its slashes merged, or escaped as a whole.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if start := strings.ToLower(text[:min(len(text), len("https%3a"))]); strings.HasPrefix(start, "http%3a") || start == "https%3a" {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
	}
	if !scheme.MatchString(text) {
		text = "http://" + text
	}
	return weburl.Parse(userInfo.ReplaceAllString(text, "$1"))
}

func indexPages() []string { return []string{"index.html", "index.htm"} }

// aliases returns the URLs under which a page may have been captured. A pull
// knows a folder only by its index page.
func aliases(u *url.URL) []string {
	addresses := []string{u.String()}
	if name := u.Path[strings.LastIndexByte(u.Path, '/')+1:]; u.RawQuery == "" && (name == "" || !staticFile.MatchString(name)) {
		for _, index := range indexPages() {
			addresses = append(addresses, strings.TrimSuffix(u.String(), "/")+"/"+index)
		}
	}
	return addresses
}

func looksStatic(u *url.URL) bool { return staticFile.MatchString(u.Path) }

// likeness is how near a capture's URL is to the wanted one.
type likeness int

const (
	sameURL likeness = iota
	// sameFolder is the wanted folder's index page.
	sameFolder
	// samePage differs in scheme or www.
	samePage
	// sameKey differs in letter case, a closing slash or the like, and may be another page.
	sameKey
)

func compare(wanted *url.URL, captured string) likeness {
	u, err := ParseURL(captured)
	if err != nil {
		return sameKey
	}
	folder, name := path.Split(u.Path)
	isIndex := folder == wanted.Path && slices.Contains(indexPages(), name)
	switch {
	case u.Path != wanted.Path && !isIndex || u.RawQuery != wanted.RawQuery:
		return sameKey
	case u.Scheme != wanted.Scheme || u.Host != wanted.Host:
		return samePage
	case isIndex:
		return sameFolder
	}
	return sameURL
}

// ownOf drops the entries that may be of another page, unless there are only those.
func ownOf(wanted *url.URL, entries []archive.Entry) []archive.Entry {
	if own := slices.DeleteFunc(slices.Clone(entries), func(e archive.Entry) bool { return compare(wanted, e.URL) == sameKey }); len(own) > 0 {
		return own
	}
	return entries
}

// Elsewhere returns the capture's URL if its relative links would go astray under
// the wanted one, and else nil.
func (f *Found) Elsewhere(wanted *url.URL) *url.URL {
	u, err := ParseURL(f.URL)
	if err != nil || strings.Count(u.Path, "/") == strings.Count(wanted.Path, "/") {
		return nil
	}
	if f.Approximation == WithoutQuery {
		u.RawQuery = wanted.RawQuery
	}
	return u
}
