package fetch

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/publicsuffix"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	cookieDomains = 2048
	// What one domain may set in all. Servers refuse a longer Cookie header.
	cookieBytes = 8 << 10
)

// An ImportedCookie is a line of a cookies.txt file.
type ImportedCookie struct {
	from   *url.URL
	cookie *http.Cookie
}

// ReadCookies reads a cookies.txt file as curl, wget and browsers' add-ons write it.
func ReadCookies(path string) (cookies []ImportedCookie, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--cookies: %w", err)
	}
	defer file.Close()
	lines := charsets.Lines(file)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimPrefix(strings.TrimSpace(lines.Text()), "#HttpOnly_")
		if line == "" || line[0] == '#' {
			continue
		}
		cookie, ok := parseCookieLine(line)
		if !ok {
			return nil, fmt.Errorf("%s:%d: this is not a line of a cookies.txt file, which has a domain, TRUE or FALSE, a path, "+
				"TRUE or FALSE, an expiry, a name and a value, with tabs between; export the cookies in Netscape format", path, number)
		}
		cookies = append(cookies, cookie)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return cookies, nil
}

func parseCookieLine(line string) (_ ImportedCookie, ok bool) {
	fields := strings.Split(line, "\t")
	if len(fields) == 1 {
		fields = strings.Fields(line) // pasted, with spaces for the tabs
	}
	if len(fields) == 6 {
		fields = append(fields, "")
	}
	if len(fields) != 7 {
		return ImportedCookie{}, false
	}
	from, urlErr := weburl.Parse("https://" + strings.TrimPrefix(fields[0], "."))
	forSubdomains, domainErr := strconv.ParseBool(fields[1])
	secure, secureErr := strconv.ParseBool(fields[3])
	expiry, expiryErr := strconv.ParseFloat(fields[4], 64)
	if urlErr != nil || domainErr != nil || secureErr != nil || expiryErr != nil {
		return ImportedCookie{}, false
	}
	cookie := &http.Cookie{Path: fields[2], Secure: secure, Name: fields[5], Value: fields[6]}
	if forSubdomains {
		cookie.Domain = from.Hostname()
	}
	if expiry > 0 {
		cookie.Expires = time.Unix(int64(expiry), 0)
	}
	return ImportedCookie{from, cookie}, true
}

// parseSetCookies keeps names and values as they came, which browsers do. net/http
// would drop a cookie with a quote, a backslash or a non-ASCII byte in it.
func parseSetCookies(header http.Header) (cookies []*http.Cookie) {
	for _, line := range header["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, hasName := strings.Cut(pair, "=")
		if !hasName {
			name, value = "", pair
		}
		cookie, err := http.ParseSetCookie("name=value;" + attributes)
		if err != nil {
			continue
		}
		// The copies keep a jar from holding on to whole heads.
		cookie.Name = strings.Clone(strings.Trim(name, " \t"))
		cookie.Value = strings.Clone(strings.Trim(value, " \t"))
		if cookie.Name != "" || cookie.Value != "" {
			cookies = append(cookies, cookie)
		}
	}
	return cookies
}

// cookieStore has a jar for each domain, so that the least used can be dropped.
type cookieStore struct {
	mu       sync.Mutex
	imported map[string]*jar
	received *lru.Cache[string, *jar]
}

type jar struct {
	cookies *cookiejar.Jar
	sizes   map[[3]string]int // by domain, path and name
	total   int
}

func newJar() *jar {
	cookies, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it cannot fail
	return &jar{cookies: cookies, sizes: map[[3]string]int{}}
}

func newCookieStore(imported []ImportedCookie) *cookieStore {
	s := &cookieStore{imported: map[string]*jar{}}
	s.received, _ = lru.New[string, *jar](cookieDomains) // it fails only for a bad size
	for _, i := range imported {
		domain := weburl.Domain(i.from.Hostname())
		if s.imported[domain] == nil {
			s.imported[domain] = newJar()
		}
		s.imported[domain].cookies.SetCookies(i.from, []*http.Cookie{i.cookie})
	}
	return s
}

func (s *cookieStore) jarOf(domain string) (j *jar, imported bool) {
	if j := s.imported[domain]; j != nil {
		return j, true
	}
	j, _ = s.received.Get(domain)
	return j, false
}

// header returns the value of Cookie, and whether the user gave cookies for u's domain.
func (s *cookieStore) header(u *url.URL) (value string, imported bool) {
	j, imported := s.jarOf(weburl.Domain(u.Hostname()))
	if j == nil {
		return "", false
	}
	var pairs []string
	for _, cookie := range j.cookies.Cookies(u) {
		if cookie.Name == "" {
			pairs = append(pairs, cookie.Value)
			continue
		}
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return strings.Join(pairs, "; "), imported
}

// mergeCookies joins two values of Cookie. Where both have a name, the jar's is the newer.
func mergeCookies(given, fromJar string) string {
	var pairs []string
	for pair := range strings.SplitSeq(given, "; ") {
		name, _, _ := strings.Cut(pair, "=")
		if pair != "" && !strings.Contains("; "+fromJar, "; "+name+"=") {
			pairs = append(pairs, pair)
		}
	}
	return strings.Join(append(pairs, fromJar), "; ")
}

func (s *cookieStore) receive(u *url.URL, cookies []*http.Cookie) {
	if len(cookies) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	domain := weburl.Domain(u.Hostname())
	j, _ := s.jarOf(domain)
	if j == nil {
		j = newJar()
		s.received.Add(domain, j)
	}
	for _, cookie := range cookies {
		key := [3]string{cmp.Or(cookie.Domain, u.Hostname()), cmp.Or(cookie.Path, weburl.Folder(u)), cookie.Name}
		size := len(key[0]) + len(key[1]) + len(key[2]) + len(cookie.Value)
		if total := j.total - j.sizes[key] + size; total <= cookieBytes {
			j.total = total
			j.sizes[key] = size
			j.cookies.SetCookies(u, []*http.Cookie{cookie})
		}
	}
}
