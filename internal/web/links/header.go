package links

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// HeaderLink is one value of a Link header.
type HeaderLink struct {
	Target string
	// Rel and Profile are lists, separated by spaces.
	Rel, Profile string
}

var (
	linkValue     = regexp.MustCompile(`<([^>]*)>((?:"[^"]*"|[^,"])*)`)
	linkParameter = regexp.MustCompile(`;\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s;]+))`)
	refreshTarget = regexp.MustCompile(`(?is)^\s*[\d.]+[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))`)
)

// InHeader reads the Link headers of RFC 8288.
func InHeader(header http.Header) (all []HeaderLink) {
	for _, value := range linkValue.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		link := HeaderLink{Target: value[1]}
		for _, parameter := range linkParameter.FindAllStringSubmatch(value[2], -1) {
			switch strings.ToLower(parameter[1]) {
			case "rel":
				link.Rel = parameter[2] + parameter[3]
			case "profile":
				link.Profile = parameter[2] + parameter[3]
			}
		}
		all = append(all, link)
	}
	return all
}

// OAIProfile marks the link to a site's OAI-PMH endpoint, which is not one to crawl.
const OAIProfile = "http://www.openarchives.org/OAI/2.0/"

// IsEndpoint reports whether the link announces an OAI-PMH endpoint.
func (l HeaderLink) IsEndpoint() bool { return slices.Contains(strings.Fields(l.Profile), OAIProfile) }

// isSignpost reports whether it leads to the response's own OAI-PMH record. To
// follow those would double a crawl.
func (l HeaderLink) isSignpost() bool {
	return l.Rel == "describedby" && strings.Contains(l.Target, "verb=GetRecord")
}

// Location returns where a response redirects to, or nil.
func Location(from *url.URL, status int, header http.Header) *url.URL {
	location, _, _ := strings.Cut(header.Get("Location"), "#")
	if status/100 != 3 || status == http.StatusNotModified || header.Get("Location") == "" {
		return nil
	}
	target, _ := weburl.Resolve(from, escapeBytes(location)) // nil if it is no web address
	return target
}

func (c *collector) headers() {
	if target := Location(c.URL, c.Status, c.Header); target != nil {
		c.add(target.String(), Redirect)
	} else {
		c.add(c.Header.Get("Location"), Navigation)
	}
	c.refresh(c.Header.Get("Refresh"))
	for _, link := range InHeader(c.Header) {
		if !link.IsEndpoint() && !link.isSignpost() {
			c.related(link.Target, link.Rel)
		}
	}
	for _, value := range c.Header.Values("X-Robots-Tag") {
		c.tags.AddHeader(value)
	}
}

func (c *collector) refresh(value string) {
	InRefresh(value, func(_ int, reference string) { c.add(reference, Redirect) })
}

// InRefresh visits the URL of a Refresh header with its offset, if it has one.
func InRefresh(value string, visit func(offset int, reference string)) {
	for bounds := range slices.Chunk(refreshTarget.FindStringSubmatchIndex(value), 2) {
		if bounds[0] > 0 { // neither the whole match nor an unused group
			visit(bounds[0], value[bounds[0]:bounds[1]])
		}
	}
}

// related adds the target of a link element or header.
func (c *collector) related(target, rel string) {
	kind := Navigation
	for relation := range strings.FieldsSeq(strings.ToLower(rel)) {
		switch {
		case relation == "dns-prefetch" || relation == "preconnect":
			return // these name a server, not a resource
		case isItemRelation(relation) && !strings.Contains(target, "verb=GetRecord"):
			c.addOfItem(target)
		case relation == "sitemap":
			kind = Sitemap
		case strings.Contains(relation, "icon") || strings.HasSuffix(relation, "preload") || strings.Contains(relation, "image") ||
			slices.Contains([]string{"stylesheet", "manifest", "import"}, relation):
			kind = Embed
		}
	}
	c.add(target, kind)
}
