package crawl

import (
	"encoding/json"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// An entry is a queued URL. Millions are stored, hence the short names.
type entry struct {
	URL  string `json:"u"`
	Via  string `json:"v,omitempty"`
	Rule string `json:"r"`
	scope.Trail

	// Bare is a seed that may be tried over HTTP next.
	Bare bool `json:"bare,omitempty"`
	// Endpoint is a seed that is to be pulled, not fetched.
	Endpoint bool `json:"endpoint,omitempty"`
	// Guessed is a sitemap that nothing has named. If it is not there, that is no failure.
	Guessed bool `json:"guessed,omitempty"`
	// Twin is a seed that is then to be tried with www, or without.
	Twin bool `json:"twin,omitempty"`
	// Urgent goes first, and puts its origin at the front of the line.
	Urgent bool `json:"urgent,omitempty"`
	// Unplaced is outside the scope unless its host proves to be in the country.
	Unplaced bool `json:"unplaced,omitempty"`
	// Probe is the candidate host whose language this page is to tell.
	Probe string `json:"probe,omitempty"`
	// Pull is the endpoint of this page, whose list was left at a step's limit or
	// a turn's end. PullSite is the site for which it spoke.
	Pull     string `json:"pull,omitempty"`
	PullSite string `json:"pullSite,omitempty"`
	// Missed is what a patch crawl is for, and under no step's limit.
	Missed bool `json:"missed,omitempty"`
	// ViaUnchanged says that an endpoint reports the page that led here as unchanged.
	ViaUnchanged bool `json:"same,omitempty"`
	// Again is a second fetch in one harvest, as after a cookie was set.
	Again bool `json:"again,omitempty"`

	Attempts  int       `json:"attempts,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`

	// Chain has the URLs that redirected here, and CookieSet says that one set a cookie.
	Chain     []frontier.Key `json:"chain,omitempty"`
	CookieSet bool           `json:"cookie,omitempty"`
	// ViaSum begins the digest of the page that led here. Echoes is that page's.
	ViaSum uint32 `json:"x,omitempty"`
	Echoes int    `json:"e,omitempty"`
}

func (e entry) encode() []byte {
	encoded, _ := json.Marshal(e) // it has no field that could fail
	return encoded
}

// decode leaves the URL empty if the entry is damaged, and that URL then fails.
func decode(encoded []byte) (e entry) {
	_ = json.Unmarshal(encoded, &e)
	return e
}

// isErrand reports whether nothing has led to the entry's URL, which so needs no fate.
func (e entry) isErrand() bool { return e.Guessed || e.Probe != "" || e.Pull != "" }

func (e entry) logEntry() archive.LogEntry {
	return archive.LogEntry{URL: e.URL, Via: e.Via, Hops: e.Hops, Rule: e.Rule}
}

func (e entry) kind() links.Kind {
	if e.Hops == "" {
		return 0
	}
	return links.Kind(e.Hops[len(e.Hops)-1])
}

// priority puts first what a captured page needs, while it is still the same.
func (e entry) priority() frontier.Priority {
	switch {
	case e.Seed || e.Pull != "" || e.Urgent && e.Attempts == 0:
		return 0
	case e.Attempts > 0:
		return 5
	case e.Part || e.kind() == links.Redirect:
		return 1
	case e.kind() == scope.Listed:
		return 2
	case e.Sitemap || e.kind() == links.Guess:
		return 4
	}
	return 3
}

// What the frontier knows of a URL, as bits.
const (
	// markTaken is for one that is queued or done.
	markTaken frontier.Mark = 1 << iota
	markLeftOut
	// markDisallowed is for one that was taken, and then left out by robots.txt.
	markDisallowed
	markPart
	// markEndorsed is for one that some page links to without nofollow.
	markEndorsed
	// markHeld is for one whose current version an endpoint has delivered.
	markHeld
)

// keyOf also returns the name of any session id that the key leaves out.
func keyOf(u *url.URL) (key frontier.Key, sessionName string) {
	identity, sessionName := scope.Identity(u)
	return frontier.KeyOf(weburl.Origin(u), identity), sessionName
}

// firstTime reports whether this is the first call for some fact about an origin.
func (c *Crawl) firstTime(u *url.URL, fact string) bool { return c.isNews(weburl.Origin(u), fact) }

func (c *Crawl) isNews(subject, fact string) bool {
	key := frontier.KeyOf(subject, fact) // a URL's identity begins with a slash, and these do not
	first := c.frontier.Mark(key) == 0
	c.frontier.SetMark(key, markTaken)
	return first
}

// A task is an entry that is being worked on.
type task struct {
	entry
	item frontier.Item
	url  *url.URL
	key  frontier.Key
	mark frontier.Mark
	// line is its line of the log, so far.
	line archive.LogEntry
	// scouts says that its page may lead to an endpoint.
	scouts bool
	// followsFailure says that the last attempt to connect to its host failed.
	followsFailure bool
	suspected      *suspicion
	// stop is the limit of a step that it has met.
	stop *archive.Stop
	// waited is how long its response took, if it had one.
	waited time.Duration
	// isUnchanged says that an endpoint reports it as it was in an earlier harvest.
	isUnchanged bool
	// ended says that it has left the queue.
	ended bool
	// bulky says that it has the crawl's place for a long list of links.
	bulky  bool
	atDesk bool
}

func (c *Crawl) takeDesk(t *task) {
	c.desks <- struct{}{}
	t.atDesk = true
}

// leaveDesk must come before any further request.
func (c *Crawl) leaveDesk(t *task) {
	if t.atDesk {
		<-c.desks
		t.atDesk = false
	}
}
