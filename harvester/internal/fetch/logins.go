package fetch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Blank stands in for a secret.
const Blank = "[redacted]"

// A Login is a secret header for one site.
type Login struct {
	// Site is as the user wrote it.
	Site string
	Name string

	value string
	url   *url.URL
}

// ParseLogin reads SITE=USER:PASSWORD, or SITE=@FILE. No error quotes a secret.
func ParseLogin(text string) (Login, error) {
	login, secret, err := parseSecret(text)
	user, password, found := strings.Cut(secret, ":")
	if err == nil && !found {
		err = errMalformedSecret
	}
	if err != nil {
		return login, fmt.Errorf("--login: %w; write it like example.org=USER:PASSWORD, or example.org=@FILE", err)
	}
	login.Name = "Authorization"
	login.value = basicCredentials(user, password)
	return login, nil
}

// ParseHeader reads SITE=NAME: VALUE, or SITE=@FILE. No error quotes a secret.
func ParseHeader(text string) (Login, error) {
	login, secret, err := parseSecret(text)
	name, value, _ := strings.Cut(secret, ":")
	login.Name = http.CanonicalHeaderKey(strings.TrimSpace(name))
	login.value = strings.TrimSpace(value)
	if err == nil && (!httpguts.ValidHeaderFieldName(login.Name) || !httpguts.ValidHeaderFieldValue(login.value) || login.value == "") {
		err = errMalformedSecret
	}
	if err != nil {
		return login, fmt.Errorf("--header: %w; write it like 'example.org=X-Token: VALUE', or example.org=@FILE", err)
	}
	return login, nil
}

var errMalformedSecret = errors.New("what follows the site is malformed")

func parseSecret(text string) (login Login, secret string, err error) {
	site, secret, found := strings.Cut(text, "=")
	login.Site = strings.TrimSpace(site)
	site = login.Site
	if !strings.Contains(site, "://") {
		site = "https://" + site
	}
	login.url, err = weburl.Parse(site)
	if err != nil || !found || login.url.RequestURI() != "/" {
		return Login{}, "", errors.New("it does not begin with a site and =")
	}
	secret, err = fromFile(secret)
	return login, secret, err
}

// fromFile returns what @FILE holds, and any other text as it is.
func fromFile(text string) (string, error) {
	file, named := strings.CutPrefix(text, "@")
	if !named {
		return text, nil
	}
	in, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer in.Close()
	const longest = 64 << 10
	content, err := io.ReadAll(io.LimitReader(in, longest+1))
	if len(content) > longest {
		return "", fmt.Errorf("%s has over 64 KiB; it should hold only the secret", file)
	}
	return strings.TrimRight(string(charsets.Decode(content, charsets.Choose(content, "", charsets.UTF8))), "\r\n"), err
}

// covers keeps a secret off plain HTTP, unless the user has named the site with http://.
func (l Login) covers(u *url.URL, typed []*url.URL) bool {
	if u.Host != l.url.Host {
		return false
	}
	sameOrigin := func(other *url.URL) bool { return other.Scheme == u.Scheme && other.Host == u.Host }
	if u.Scheme == "https" || sameOrigin(l.url) {
		return true
	}
	return !strings.Contains(l.Site, "://") && slices.ContainsFunc(typed, sameOrigin)
}

// credentials decides which logins and cookies a request carries.
type credentials struct {
	logins  []Login
	cookies *cookieStore
	// typed and proxy are as in Options.
	typed []*url.URL
	proxy *url.URL
}

// addTo puts logins and cookies into a request's header, and returns the names of
// the fields that must not be stored.
func (cr *credentials) addTo(header http.Header, req Request, c *connection) (secret []string) {
	u := req.URL
	// A server with a bad certificate may not be the site.
	trusted := c.certificateFault == "" && !req.IsAnonymous
	for _, login := range cr.logins {
		if trusted && login.covers(u, cr.typed) {
			header.Set(login.Name, login.value)
			secret = append(secret, login.Name, "Cookie")
		}
	}
	cookies, imported := cr.cookies.header(u)
	private := imported || cr.hasLoginInDomain(u)
	if private {
		secret = append(secret, "Cookie") // it may hold a session that a login began
	}
	switch {
	case private && !trusted:
		header.Del("Cookie")
	case cookies != "":
		header.Set("Cookie", mergeCookies(header.Get("Cookie"), cookies))
	}
	if c.proxied && u.Scheme == "http" && cr.proxy.User != nil {
		addProxyLogin(header, cr.proxy)
		secret = append(secret, "Proxy-Authorization")
	}
	return secret
}

func (cr *credentials) hasLoginInDomain(u *url.URL) bool {
	return slices.ContainsFunc(cr.logins, func(l Login) bool { return weburl.Domain(l.url.Hostname()) == weburl.Domain(u.Hostname()) })
}

// HasLogin reports whether a request for u may carry an operator's secret.
func (f *Fetcher) HasLogin(u *url.URL) bool {
	return f.credentials.hasImportedCookies(u) || f.credentials.hasLoginInDomain(u)
}

// MayUseLogin reports whether a page is the site's own, for the purpose of the login of
// a URL that it requests. Besides that URL's host, this holds for the other hosts of its
// domain to which the operator has logged in.
func (f *Fetcher) MayUseLogin(page, u *url.URL) bool {
	if page.Host == u.Host {
		return true
	}
	if weburl.Domain(page.Hostname()) != weburl.Domain(u.Hostname()) {
		return false
	}
	hasOwnLogin := func(u *url.URL) bool {
		return slices.ContainsFunc(f.Logins, func(l Login) bool { return l.url.Host == u.Host })
	}
	return hasOwnLogin(page) || !hasOwnLogin(u) && f.credentials.hasImportedCookies(page)
}

func (cr *credentials) hasImportedCookies(u *url.URL) bool {
	return cr.cookies.imported[weburl.Domain(u.Hostname())] != nil
}
