package replay

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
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
	// unrelated shares a key, but is on another host such as www2, or has other arguments.
	unrelated
)

// compare takes the URL of a capture that has the wanted key, or that of an alias.
func compare(wanted *url.URL, captured string) likeness {
	if captured == wanted.String() {
		return sameURL
	}
	u, err := ParseURL(captured)
	if err != nil {
		return sameKey
	}
	return compareURLs(wanted, u)
}

// compareURLs takes any two URLs, but calls two different paths of one site sameKey.
func compareURLs(wanted, u *url.URL) likeness {
	folder, name := path.Split(u.Path)
	isIndex := folder == wanted.Path && slices.Contains(indexPages(), name)
	switch {
	case siteOf(u) != siteOf(wanted):
		return unrelated
	case u.RawQuery != wanted.RawQuery && !slices.Equal(argumentsOf(u), argumentsOf(wanted)):
		return unrelated
	case u.RawQuery != wanted.RawQuery, u.Path != wanted.Path && !isIndex:
		return sameKey
	case u.Scheme != wanted.Scheme || u.Host != wanted.Host:
		return samePage
	case isIndex:
		return sameFolder
	}
	return sameURL
}

// siteOf takes off only a plain www. A key also loses www2 and www123.
func siteOf(u *url.URL) string {
	host := strings.TrimSuffix(strings.TrimPrefix(u.Hostname(), "www."), ".")
	return host + ":" + u.Port()
}

// argumentsOf returns a query's arguments without escapes and session ids, sorted.
// They keep their letter case, which tells apart many identifiers.
func argumentsOf(u *url.URL) []string {
	arguments := strings.Split(requestkey.WithoutSession(u).RawQuery, "&")
	for i, argument := range arguments {
		if plain, err := url.PathUnescape(argument); err == nil {
			arguments[i] = plain
		}
	}
	slices.Sort(arguments)
	return arguments
}

// Elsewhere returns the capture's URL if its relative links would go astray under
// the wanted one, and else nil.
func (f *Found) Elsewhere(wanted *url.URL) *url.URL {
	u, err := ParseURL(f.URL)
	if err != nil || f.Method != http.MethodGet || strings.Count(u.Path, "/") == strings.Count(wanted.Path, "/") {
		return nil
	}
	if f.Approximation != "" {
		u.RawQuery = wanted.RawQuery
	}
	return u
}
