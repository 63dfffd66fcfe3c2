package scope

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	reachHost   = "host"
	reachDomain = "domain"
	reachPrefix = "prefix"
	reachSuffix = "tld"
)

// A Reach is how far a harvest goes from its seeds.
type Reach struct{ kind, suffix string }

// ParseReach reads host, domain, prefix or tld:SUFFIX.
func ParseReach(text string) (Reach, error) {
	kind, suffix, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	if suffix == "" && slices.Contains([]string{reachHost, reachDomain, reachPrefix}, kind) {
		return Reach{kind: kind}, nil
	}
	suffix = strings.Trim(suffix, "*. ")
	u, err := weburl.Parse("http://" + suffix)
	if kind == reachSuffix && err == nil && !strings.ContainsAny(suffix, "/:,") {
		return Reach{kind, u.Hostname()}, nil
	}
	return Reach{}, fmt.Errorf("%q is not a scope; use host, domain, prefix, or a suffix like tld:nz", text)
}

func (r Reach) String() string { return strings.TrimSuffix(r.kind+":"+r.suffix, ":") }

func (r Reach) covers(hostname string) bool {
	rest, found := strings.CutSuffix(strings.TrimSuffix(hostname, "."), r.suffix)
	return r.kind == reachSuffix && found && (rest == "" || strings.HasSuffix(rest, "."))
}

// Roots remembers the sites of the seeds, which may be millions.
type Roots interface {
	AddPrefix(site, prefix string)
	Prefixes(site string) []string
}

// HostSite is the same with and without www, and over HTTP and HTTPS.
func HostSite(u *url.URL) string { return strings.TrimPrefix(u.Host, "www.") }

func domainSite(domain string) string { return "." + domain }

// AddSeed adds a seed's site to the scope.
func (s *Scope) AddSeed(u *url.URL) {
	if slices.ContainsFunc(s.Reaches, func(r Reach) bool { return r.covers(u.Hostname()) }) {
		return
	}
	for _, r := range s.Reaches {
		switch {
		case r.kind == reachPrefix:
			s.Roots.AddPrefix(HostSite(u), prefixOf(u))
		case r.kind == reachDomain && !weburl.IsAddress(u.Hostname()):
			s.Roots.AddPrefix(domainSite(weburl.Domain(u.Hostname())), "/")
		default:
			s.AddHost(u)
		}
	}
}

// AddHost adds a URL's host, with and without www.
func (s *Scope) AddHost(u *url.URL) { s.Roots.AddPrefix(HostSite(u), "/") }

// AddRedirect adds the place to which a seed has moved. That may be one page
// of a huge platform, so on another domain it adds only that page's folder.
func (s *Scope) AddRedirect(from, to *url.URL) {
	switch {
	case s.Contains(to):
		// There is nothing to add.
	case to.Path == "/" && !s.hasSuffix() || weburl.Domain(from.Hostname()) == weburl.Domain(to.Hostname()):
		s.AddSeed(to)
	case s.hasSuffix():
		// A national harvest takes the page, but not the foreign site.
	case weburl.Folder(to) != "/" || strings.HasPrefix(to.Path, "/index."):
		s.Roots.AddPrefix(HostSite(to), weburl.Folder(to))
	default:
		s.Roots.AddPrefix(HostSite(to), to.EscapedPath()+"/")
	}
}

// prefixOf treats /docs as a folder. As a file, it would put the whole site in scope.
func prefixOf(u *url.URL) string {
	if !strings.HasSuffix(u.Path, "/") && !strings.Contains(path.Base(u.Path), ".") {
		return u.EscapedPath() + "/"
	}
	return weburl.Folder(u)
}

func (s *Scope) hasSuffix() bool {
	return slices.ContainsFunc(s.Reaches, func(r Reach) bool { return r.kind == reachSuffix })
}

// AddEndpoint adds the site of the endpoint that a seed has led to, where the
// seed does not say which part of it is wanted: it has moved, or is the endpoint.
func (s *Scope) AddEndpoint(seed, site *url.URL, isSeed bool) {
	if isSeed || HostSite(site) != HostSite(seed) {
		s.Roots.AddPrefix(HostSite(site), weburl.Folder(site))
	}
}

// Contains reports whether a URL is on a site of the harvest.
func (s *Scope) Contains(u *url.URL) bool { return s.inside(Candidate{URL: u}).Inside }

// Touches reports whether any of a site is in the scope.
func (s *Scope) Touches(site *url.URL) bool {
	return len(s.Roots.Prefixes(HostSite(site))) > 0 || s.Contains(site)
}
