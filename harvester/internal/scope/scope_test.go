package scope

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

type memoryRoots map[string][]string

func (m memoryRoots) AddPrefix(site, prefix string) { m[site] = append(m[site], prefix) }
func (m memoryRoots) Prefixes(site string) []string { return m[site] }

func parse(t *testing.T, text string) *url.URL {
	t.Helper()
	u, err := weburl.Parse(text)
	testkit.Must(t, err)
	return u
}

func newScope(t *testing.T, reach, seed string) *Scope {
	t.Helper()
	r, err := ParseReach(reach)
	testkit.Must(t, err)
	s := &Scope{Reaches: []Reach{r}, MaxHops: 3, Roots: memoryRoots{}}
	s.AddSeed(parse(t, seed))
	return s
}

func TestParseReach(t *testing.T) {
	tests := map[string]string{
		"host": "host", "Domain": "domain", "prefix": "prefix", "tld:nz": "tld:nz", "TLD:*.Govt.NZ": "tld:govt.nz",
		"": "", "site": "", "tld": "", "host:nz": "", "tld:nz,au": "", "tld:nz/docs": "",
	}
	for text, want := range tests {
		got, err := ParseReach(text)
		if got.String() != want || (err != nil) != (want == "") {
			t.Errorf("ParseReach(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestASeedPutsItsReachInScope(t *testing.T) {
	tests := []struct{ reach, seed, inside, outside string }{
		{"host", "https://example.org/docs/", "http://www.example.org/other", "https://blog.example.org/"},
		{"host", "https://example.org/", "https://example.org/a", "https://example.org:8443/"},
		{"domain", "https://www.example.co.nz/", "https://blog.example.co.nz/", "https://other.co.nz/"},
		{"domain", "http://192.0.2.1/", "http://192.0.2.1/a", "http://198.51.2.1/"},
		{"prefix", "https://example.org/docs", "https://example.org/docs/a", "https://example.org/docs2"},
		{"prefix", "https://example.org/docs/index.html", "https://example.org/docs", "https://example.org/"},
		{"tld:nz", "https://example.nz/", "https://other.govt.nz/", "https://example.anz/"},
		{"tld:nz", "https://example.org/", "https://example.org/a", "https://other.org/"},
	}
	for _, tt := range tests {
		s := newScope(t, tt.reach, tt.seed)
		if !s.Contains(parse(t, tt.inside)) {
			t.Errorf("%s of %s lacks %s", tt.reach, tt.seed, tt.inside)
		}
		if s.Contains(parse(t, tt.outside)) {
			t.Errorf("%s of %s has %s", tt.reach, tt.seed, tt.outside)
		}
	}
}

func TestASeedsRedirectWidensTheScope(t *testing.T) {
	tests := []struct {
		name, reach, target, other string
		want                       bool
	}{
		{"to another front page", "host", "https://new.org/", "https://new.org/a", true},
		{"within the domain", "host", "https://en.example.org/a/b", "https://en.example.org/c", true},
		{"to a folder of a platform", "host", "https://platform.org/ann/", "https://platform.org/ann/a", true},
		{"not to the platform's other folders", "host", "https://platform.org/ann/", "https://platform.org/bob/", false},
		{"not to the platform's other pages", "host", "https://platform.org/ann", "https://platform.org/bob", false},
		{"not out of a national web", "tld:nz", "https://new.org/", "https://new.org/a", false},
	}
	for _, tt := range tests {
		s := newScope(t, tt.reach, "https://example.org/")
		s.AddRedirect(parse(t, "https://example.org/"), parse(t, tt.target))
		if got := s.Contains(parse(t, tt.other)); got != tt.want {
			t.Errorf("%s: Contains(%s) = %t, want %t", tt.name, tt.other, got, tt.want)
		}
	}
}

func TestDecideNamesItsRule(t *testing.T) {
	s := newScope(t, "host", "https://example.org/")
	s.Exclude = []*regexp.Regexp{regexp.MustCompile(`\.iso$`)}
	s.Refusal = func(u *url.URL) Decision {
		if u.Path != "/blocked" {
			return Decision{}
		}
		return Decision{Rule: "block", Cause: crawllog.CauseBlocked}
	}
	tests := []struct {
		name, url string
		kind      links.Kind
		trail     Trail
		rule      string
		accepted  bool
	}{
		{"a seed", "https://other.org/a/a/a/a", 0, Trail{}, crawllog.RuleSeed, true},
		{"an excluded seed", "https://example.org/a.iso", 0, Trail{}, "exclude-regex", false},
		{"a link at the limit", "https://example.org/a", links.Navigation, Trail{Depth: 3}, "host", true},
		{"a link beyond it", "https://example.org/a", links.Navigation, Trail{Depth: 4}, "max-hops", false},
		{"a link to another site", "https://other.org/", links.Navigation, Trail{Outside: 1}, RuleOutside, false},
		{"a seed's redirect", "https://other.org/", links.Redirect, Trail{Seed: true}, RuleSeedRedirect, true},
		{"an embed", "https://other.org/a.png", links.Embed, Trail{Part: true, Outside: 4}, "embed", true},
		{"an embed too deep", "https://other.org/a.png", links.Embed, Trail{Part: true, Outside: 5}, RuleOutside, false},
		{"a guess too deep", "https://other.org/a.js", links.Guess, Trail{Part: true, Outside: 3}, RuleOutside, false},
		{"a sitemap elsewhere", "https://other.org/map.xml", links.Sitemap, Trail{Sitemap: true, Outside: 1}, "sitemap", true},
		{"an order", "https://example.org/blocked", links.Navigation, Trail{}, "block", false},
		{"a trap", "https://example.org/a/a/a/a", links.Navigation, Trail{}, "trap", false},
		{"the same in an endpoint's list", "https://example.org/a/a/a/a", Listed, Trail{}, "host", true},
	}
	for _, tt := range tests {
		got := s.Decide(Candidate{URL: parse(t, tt.url), Kind: tt.kind, Trail: tt.trail})
		if got.Rule != tt.rule || (got.Cause == "") != tt.accepted {
			t.Errorf("%s: got %+v, want the rule %q and accepted = %t", tt.name, got, tt.rule, tt.accepted)
		}
	}
}

func TestTraps(t *testing.T) {
	const site = "https://example.org"
	page := func(target string) *url.URL { return parse(t, site+target) }
	january := func(yearsAhead int) string { return fmt.Sprintf("/cal/%d-01", time.Now().Year()+yearsAhead) }
	tests := []struct {
		target string
		from   Source
		trail  Trail
		want   string // a part of the reason, or "" for no trap
	}{
		{target: "/a/b/a/b/a/b", want: "path repeats"},
		{target: "/a/b/a/b/c"},
		{target: "/a/x/a/y/a/z/a", want: "path repeats"},
		{target: "/11/11/11/11"},
		{target: "/11/11/11/11/11/11", want: "path repeats"},
		{target: "/p?a=1&a=1&a=1", want: "query repeats"},
		{target: "/" + strings.Repeat("x", maxURLLength), want: "characters"},
		{target: "/a", trail: Trail{Detour: maxDetour}},
		{target: "/a", trail: Trail{Detour: maxDetour + 1}, want: "in a row"},
		{target: "/a/b", from: Source{URL: page("/a"), Echoes: 2}, want: "longer and longer"},
		{target: "/a/b", from: Source{URL: page("/a"), Echoes: 1}},
		{target: "/a/b.png", from: Source{URL: page("/a"), Echoes: 2}, trail: Trail{Part: true}},
		{target: january(1), from: Source{URL: page(january(0)), BlankCalendar: true}, want: "only in their dates"},
		{target: january(maxYearsAhead), from: Source{URL: page(january(0))}},
		{target: january(maxYearsAhead + 1), from: Source{URL: page(january(0))}, want: "years into the future"},
		{target: january(maxYearsAhead + 1), from: Source{URL: page("/plans")}},
	}
	s := newScope(t, "host", site)
	for _, tt := range tests {
		got := s.Decide(Candidate{URL: page(tt.target), Kind: links.Navigation, From: tt.from, Trail: tt.trail})
		isTrap := got.Cause == crawllog.CauseTrap && got.Pattern != ""
		if isTrap != (tt.want != "") || !strings.Contains(got.Reason, tt.want) {
			t.Errorf("%.40s: got %+v, want the reason %q", tt.target, got, tt.want)
		}
	}
}

func TestIdentityLeavesOutSessions(t *testing.T) {
	tests := []struct{ target, sameAs, session string }{
		{"/a;jsessionid=ABC?x=1", "/a?x=1", "jsessionid"},
		{"/a?PHPSESSID=abc", "/a", "PHPSESSID"},
		{"/a?x=1&sid=0123456789abcdef&y=2", "/a?x=1&y=2", "sid"},
		{"/(S(abcdefghijklmnopqrstuvwx))/a", "/a", "(S)"},
		{"/%7Eann", "/~ann", ""},
	}
	identity := func(target string) (string, string) { return Identity(parse(t, "https://example.org"+target)) }
	for _, tt := range tests {
		got, session := identity(tt.target)
		want, _ := identity(tt.sameAs)
		if got != want || session != tt.session {
			t.Errorf("%s: got %q and %q, want %q and %q", tt.target, got, session, want, tt.session)
		}
	}
	for one, other := range map[string]string{"/a?sid=1": "/a?sid=2", "/a%2Fb": "/a/b", "/a%3Fb": "/a?b"} {
		got, _ := identity(one)
		if unwanted, _ := identity(other); got == unwanted {
			t.Errorf("%s and %s have the same identity", one, other)
		}
	}
}

func TestFollow(t *testing.T) {
	tests := map[string]Trail{
		"R":                     {Hops: "R", Detour: 1, Seed: true},
		"RL":                    {Hops: "RL", Depth: 1, Outside: 1},
		"LER":                   {Hops: "LER", Depth: 1, Detour: 2, Outside: 2, Part: true},
		"MR":                    {Hops: "MR", Depth: 1, Detour: 1, Outside: 1, Sitemap: true},
		strings.Repeat("L", 60): {Hops: "+" + strings.Repeat("L", maxHopLetters), Depth: 60, Outside: 60},
	}
	for hops, want := range tests {
		got := Trail{Seed: true}
		for _, kind := range hops {
			got = got.Follow(links.Link{Kind: links.Kind(kind)})
		}
		if got != want {
			t.Errorf("after %s: got %+v, want %+v", hops, got, want)
		}
	}
}
