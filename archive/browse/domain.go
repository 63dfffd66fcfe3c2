package browse

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// loopbackDomain has two labels, since one alone cannot have a cookie for the names below it.
const loopbackDomain = "replay.localhost"

var domainName = regexp.MustCompile(`^[a-z0-9-]+(?:\.[a-z0-9-]+)+$`)

// parseReplayDomain takes a domain as it is written in DNS or in a Caddyfile. base may be nil.
func parseReplayDomain(text string, base *url.URL) (string, error) {
	name := strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "*"), ".")
	switch {
	case text == "" && base != nil:
		return "", nil // nothing says that the proxy passes other names on
	case text == "" || name == "localhost":
		return loopbackDomain, nil
	case !domainName.MatchString(name) || weburl.IsAddress(name):
		return "", fmt.Errorf("the replay domain %q must be a domain name with no scheme or port, like replay.example.net; it uses those of the base URL", text)
	case base != nil && strings.HasSuffix("."+strings.ToLower(base.Hostname()), "."+name):
		return "", fmt.Errorf("the replay domain %s contains the archive's own host, which archived pages could then reach; choose one with no other use, like replay.example.net", name)
	}
	return name, nil
}

func isLoopbackName(name string) bool {
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// replayHosts are the host names below the replay domain, as one reader reaches them.
type replayHosts struct {
	scheme string
	// domain has the port, if there is one.
	domain string
}

// hosts returns nil if the reader cannot be given them.
func (v *visit) hosts() *replayHosts {
	// A replay host must know the archive's origin, and a request's Host header is no proof of it.
	isOriginKnown := v.base != nil || isLoopbackName(v.origin.Hostname())
	if v.replayDomain == "" || !isOriginKnown || !canBeInPolicy(v.origin) {
		return nil
	}
	domain := v.replayDomain
	if port := v.origin.Port(); port != "" {
		domain = net.JoinHostPort(domain, port)
	}
	return &replayHosts{scheme: v.origin.Scheme, domain: domain}
}

func (h *replayHosts) origin(view replayhost.View, site *url.URL) string {
	return h.scheme + "://" + replayhost.Label(view, site) + "." + h.domain
}

// source is all of them, as a policy names them.
func (h *replayHosts) source() string { return h.scheme + "://*." + h.domain }

// labelIn returns the label of an origin or a URL, or "" if it is not on one of them.
func (h *replayHosts) labelIn(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != h.scheme {
		return ""
	}
	label, isBelow := strings.CutSuffix(u.Host, "."+h.domain)
	if !isBelow {
		return ""
	}
	return label
}

// siteOf reads a label. Its site is nil if the label has only a hash, and the archive holds no such site.
func (v *visit) siteOf(label string) (replayhost.Name, error) {
	if name, isKnown := v.hostNames.Get(label); isKnown {
		return name, nil
	}
	name, err := replayhost.Parse(label)
	if err != nil {
		return name, refusal{http.StatusMisdirectedRequest, "This host name encodes no archived site. Archived pages are at /web/TIMESTAMP/URL on the archive's own host."}
	}
	if name.Site == nil {
		name.Site, err = v.findSite(name)
	}
	if name.Site != nil {
		v.hostNames.Add(label, name)
	}
	return name, err
}

// findSite searches the index for the host that a label has a hash of.
func (v *visit) findSite(name replayhost.Name) (*url.URL, error) {
	for address, err := range archivestore.Of(v.archive).Captures.SampleOfEachHost(v.ctx, name.KeyPrefix) {
		if err != nil {
			return nil, err
		}
		captured, parseErr := weburl.Parse(address)
		if parseErr != nil {
			continue
		}
		if site := name.Match(captured); site != nil {
			return site, nil
		}
	}
	return nil, nil
}
