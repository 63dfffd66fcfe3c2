// Package job is the unit of work that passes through a crawl's stages: one URL,
// how it was found, and what kind of capture it needs.
package job

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// Kind says how a job is captured.
type Kind string

// The kinds. Their values are stored.
const (
	// Fetch is a plain HTTP request.
	Fetch Kind = ""
	// Pull is a seed of which only the endpoint is wanted.
	Pull Kind = "pull"
	// ResumePull continues with a list that was left at a limit.
	ResumePull Kind = "resume-pull"
	// Probe reads a front page outside the scope for its language, and stores nothing.
	Probe Kind = "probe"
	// Sweep looks in the archive for an origin's pages that the harvest has not reached.
	Sweep Kind = "sweep"
	// Render may open a captured page in a browser.
	Render Kind = "render"
	// Relay is a request by a page in the browser that cannot be made later, such as a POST. It is never queued.
	Relay Kind = "relay"
)

// IsPull reports whether the job asks an endpoint. Such a job is exempt from
// robots.txt, which applies to the resources that the endpoint lists.
func (k Kind) IsPull() bool { return k == Pull || k == ResumePull }

// IsOffline reports whether the job makes no request of its own.
func (k Kind) IsOffline() bool { return k == Sweep || k == Render }

// An Entry is a job as it is queued. Millions are stored, hence the short keys.
type Entry struct {
	Kind Kind   `json:"kind,omitempty"`
	URL  string `json:"u"`
	Via  string `json:"v,omitempty"`
	// Rule is the rule of scope that accepted it.
	Rule string `json:"r"`
	scope.Trail

	// MayTryHTTP marks a seed that was given without a scheme.
	MayTryHTTP bool `json:"bare,omitempty"`
	// HasTwin marks a seed that is then to be tried with www, or without.
	HasTwin bool `json:"twin,omitempty"`
	// IsVariant marks that other name, which the user did not give.
	IsVariant bool `json:"variant,omitempty"`
	// IsGuess marks a sitemap that nothing has named. Its absence is no failure.
	IsGuess bool `json:"guessed,omitempty"`
	// IsSpeculative marks text that only looked like a URL, and where that redirects to.
	IsSpeculative bool `json:"spec,omitempty"`
	// IsUrgent puts the job, and its origin, first.
	IsUrgent bool `json:"urgent,omitempty"`
	// IsProvisional marks a URL that is outside the scope unless its host proves to be in the country.
	IsProvisional bool `json:"unplaced,omitempty"`
	// WasMissed marks what a patch crawl is for. No step's limit applies to it.
	WasMissed bool `json:"missed,omitempty"`
	// IsFromBrowser marks a URL that only a page in the browser has asked for.
	IsFromBrowser bool `json:"browser,omitempty"`
	// IsRefetch marks a second request in one harvest, as after a cookie was set.
	IsRefetch bool `json:"again,omitempty"`

	// Candidate is the host whose language a Probe is to find.
	Candidate string `json:"probe,omitempty"`
	// RecordOf is the endpoint whose record has led to the URL, if its site is not crawled.
	RecordOf string `json:"recordOf,omitempty"`
	// A ResumePull has its Endpoint, and the site for which that spoke. With
	// IsPullOnly, the site is not crawled afterwards.
	Endpoint     string `json:"pull,omitempty"`
	EndpointSite string `json:"pullSite,omitempty"`
	IsPullOnly   bool   `json:"pullOnly,omitempty"`

	Attempts  int       `json:"attempts,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`

	// Redirects has the URLs that redirected here, and CookieSet says that one set a cookie.
	Redirects []frontier.Key `json:"chain,omitempty"`
	CookieSet bool           `json:"cookie,omitempty"`

	// ViaUnchanged says that an endpoint reports the page that led here as unchanged.
	ViaUnchanged bool `json:"same,omitempty"`
	// ViaSum begins that page's digest. Echoes counts the pages in a row that had it.
	ViaSum uint32 `json:"x,omitempty"`
	Echoes int    `json:"e,omitempty"`
	// ViaLinks sums up that page's relative links into subfolders, if this is one of them.
	ViaLinks uint32 `json:"l,omitempty"`
	// ImportPrefixes are those of the page that needs this script.
	ImportPrefixes []links.ImportPrefix `json:"imports,omitempty"`

	// Page describes that of a Render job.
	Page Page `json:"page,omitzero"`
}

// A Page is what the plain capture of a page has shown.
type Page struct {
	Template uint64 `json:"template,omitempty"`
	IsShell  bool   `json:"shell,omitempty"`
	// IsUnchanged says that it is as it was in an earlier harvest.
	IsUnchanged bool `json:"same,omitempty"`
	IsSeed      bool `json:"seed,omitempty"`
	// WasGuessed says that no real link had named it when it was fetched.
	WasGuessed bool `json:"guessed,omitempty"`
	// NoFollow and ObeysNoFollow are as in a route.Link.
	NoFollow      bool `json:"nofollow,omitempty"`
	ObeysNoFollow bool `json:"obeys,omitempty"`
	// WasSkipped says that the crawl log already tells that it was not opened.
	WasSkipped bool `json:"skipped,omitempty"`
}

// Encode returns the entry as the frontier stores it.
func (e Entry) Encode() []byte {
	encoded, _ := json.Marshal(e) // it has no field that could fail
	return encoded
}

// Decode leaves the URL empty if the entry is damaged. Such a job then fails.
func Decode(encoded []byte) Entry {
	var e Entry
	_ = json.Unmarshal(encoded, &e)
	return e
}

// NeedsFate reports whether the crawl log must account for the URL. It need not
// for a request that was the crawler's own idea.
func (e Entry) NeedsFate() bool {
	return !e.IsGuess && !slices.Contains([]Kind{Probe, ResumePull, Sweep, Render, Relay}, e.Kind)
}

// LogEntry begins the URL's line in the crawl log.
func (e Entry) LogEntry() crawllog.Entry {
	entry := crawllog.Entry{URL: e.URL, Via: e.Via, Hops: e.Hops, Rule: e.Rule}
	if e.IsVariant {
		entry.Rule = crawllog.RuleVariant
	}
	return entry
}

// LastHop returns the kind of link that led here, or 0 for a seed.
func (e Entry) LastHop() links.Kind {
	if e.Hops == "" {
		return 0
	}
	return links.Kind(e.Hops[len(e.Hops)-1])
}

// IsForeignEmbed reports whether the URL is needed by a page on another site.
func (e Entry) IsForeignEmbed() bool { return e.Part && e.Outside > 0 }

// The order within an origin. What a captured page needs comes early, while it is still the same.
const (
	prioritySeed frontier.Priority = iota
	priorityEmbed
	priorityListed
	priorityPage
	prioritySpeculative
	priorityRetry
	prioritySweep
)

// Priority returns the entry's place in its origin's queue.
func (e Entry) Priority() frontier.Priority {
	switch {
	case e.Seed || e.Kind == ResumePull || e.IsUrgent && e.Attempts == 0:
		return prioritySeed
	case e.Kind == Sweep:
		return prioritySweep
	case e.Attempts > 0:
		return priorityRetry
	case e.Part || e.LastHop() == links.Redirect || e.Kind == Render:
		return priorityEmbed
	case e.LastHop() == scope.Listed:
		return priorityListed
	case e.Sitemap || e.LastHop() == links.Guess:
		return prioritySpeculative
	}
	return priorityPage
}

// AdvancesOrigin reports whether the entry's origin should be visited before others.
func (e Entry) AdvancesOrigin() bool {
	return e.Attempts == 0 && (e.IsUrgent || e.Part || e.LastHop() == links.Redirect)
}
