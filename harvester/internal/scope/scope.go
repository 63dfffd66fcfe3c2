// Package scope decides which URLs belong to a harvest. Its rules are tried in
// order, and each decision names the rule that made it.
package scope

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// How many embeds deep a page is followed outside the scope: a frame, its style
// sheet, one that this imports, and a font.
const maxOutside = 4

// The rules that accept where a seed leads and what a page needs, and reject what no rule wants.
const (
	RuleEmbed        = "embed"
	RuleSeedRedirect = "seed redirect"
	RuleOutside      = "outside"
)

// Scope is the rules of one harvest.
type Scope struct {
	Reaches []Reach
	Exclude []*regexp.Regexp
	MaxHops int
	Roots   Roots
	// Refusal, if not nil, is a further rule that may reject a URL, which may change at any time.
	Refusal func(*url.URL) Decision
}

// A Candidate is a URL that was found.
type Candidate struct {
	URL   *url.URL
	Trail Trail
	Kind  links.Kind // 0 for a seed
	From  Source
}

// Source is what is known of the page on which a candidate was found.
type Source struct {
	URL *url.URL
	// Echoes counts the pages in a row that were duplicates of the page before.
	Echoes int
	// BlankCalendar says that it is one of very many that differ only in their dates.
	BlankCalendar bool
	// IsSoft404 says that its server answers any path with its relative links.
	IsSoft404 bool
	// IsEmbed says that it came where an image or the like was expected.
	IsEmbed bool
}

// A Decision with a Cause is a rejection.
type Decision struct {
	Rule   string
	Cause  crawllog.Cause
	Reason string
	// Pattern is set for a suspected trap.
	Pattern string
	// Inside says that the URL is on a site of the harvest, not only needed by one.
	Inside bool
}

// A rule abstains by returning the zero Decision.
type rule func(*Scope, Candidate) Decision

func firstDecision(s *Scope, c Candidate, rules ...rule) Decision {
	for _, rule := range rules {
		if d := rule(s, c); d.Rule != "" {
			return d
		}
	}
	return Decision{}
}

// Decide accepts a URL if some rule accepts it and none rejects it.
func (s *Scope) Decide(c Candidate) Decision {
	wanted := firstDecision(s, c, (*Scope).seed, (*Scope).inside, (*Scope).needed)
	if wanted.Rule == "" {
		return Decision{Rule: RuleOutside, Cause: crawllog.CauseScope, Reason: "it is outside the scope"}
	}
	if rejection := s.rejection(c); rejection.Rule != "" {
		return rejection
	}
	return wanted
}

func (s *Scope) rejection(c Candidate) Decision {
	switch c.Kind {
	case 0: // a seed
		return s.excluded(c)
	case Listed, Named: // an endpoint's list is finite, so it is no trap
		return firstDecision(s, c, (*Scope).excluded, (*Scope).tooFar)
	default:
		return firstDecision(s, c, (*Scope).excluded, (*Scope).tooFar, (*Scope).trapped)
	}
}

func (s *Scope) seed(c Candidate) Decision {
	if c.Kind != 0 {
		return Decision{}
	}
	return Decision{Rule: crawllog.RuleSeed, Inside: true}
}

func (s *Scope) inside(c Candidate) Decision {
	name := c.URL.Hostname()
	for _, r := range s.Reaches {
		if r.covers(name) || r.kind == reachDomain && len(s.Roots.Prefixes(domainSite(weburl.Domain(name)))) > 0 {
			return Decision{Rule: r.String(), Inside: true}
		}
	}
	path := c.URL.EscapedPath()
	for _, prefix := range s.Roots.Prefixes(HostSite(c.URL)) {
		if prefix == "/" {
			return Decision{Rule: reachHost, Inside: true}
		}
		if strings.HasPrefix(path+"/", prefix) {
			return Decision{Rule: reachPrefix, Inside: true}
		}
	}
	return Decision{}
}

// needed accepts redirects of seeds, embeds and sitemaps, even on other sites.
func (s *Scope) needed(c Candidate) Decision {
	switch t := c.Trail; {
	case t.Seed:
		return Decision{Rule: RuleSeedRedirect}
	case t.Part && t.Outside <= maxOutside && (c.Kind != links.Guess || t.Outside <= 2):
		return Decision{Rule: RuleEmbed}
	case t.Sitemap && t.Outside <= 2:
		return Decision{Rule: "sitemap"}
	}
	return Decision{}
}

func (s *Scope) excluded(c Candidate) Decision { return s.Excludes(c.URL) }

// Excludes applies only the user's patterns and orders, which may be new since a URL was queued.
func (s *Scope) Excludes(u *url.URL) Decision {
	for _, pattern := range s.Exclude {
		if pattern.MatchString(u.String()) {
			return Decision{Rule: "exclude-regex", Cause: crawllog.CauseScope, Reason: "it matches " + pattern.String()}
		}
	}
	if s.Refusal != nil {
		return s.Refusal(u)
	}
	return Decision{}
}

func (s *Scope) tooFar(c Candidate) Decision {
	if c.Trail.Depth <= s.MaxHops {
		return Decision{}
	}
	d := Decision{Rule: "max-hops", Cause: crawllog.CauseHops, Reason: fmt.Sprintf("it is more than %d links from a seed", s.MaxHops)}
	if s.MaxHops >= suspiciousDepth {
		d.Pattern = weburl.Shape(c.URL)
	}
	return d
}
