package crawl

import (
	"encoding/json"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A site is what is remembered of an origin between visits.
type site struct {
	RobotsText []byte    `json:"robots,omitempty"`
	RobotsTime time.Time `json:"robotsTime,omitzero"`
	// RobotsFault is why its robots.txt could not be had, which forbids everything.
	RobotsFault string    `json:"robotsFault,omitempty"`
	Attempts    int       `json:"attempts,omitempty"`
	RetryAt     time.Time `json:"retryAt,omitzero"`

	Unreached int `json:"unreached,omitempty"`
	// Abandoned is why nothing more is asked of it.
	Abandoned string        `json:"abandoned,omitempty"`
	Cause     archive.Cause `json:"cause,omitempty"`

	// AliasOf is the origin under which the same site is harvested.
	AliasOf   string     `json:"aliasOf,omitempty"`
	Suspected *suspicion `json:"suspected,omitempty"`
	// Awaited is its original in an earlier harvest, whose front page has yet to come.
	Awaited *suspicion `json:"awaited,omitempty"`

	// These are only to show, and are saved at the end of a visit.
	Bytes   int64         `json:"bytes,omitempty"`
	Answers int           `json:"answers,omitempty"`
	Waited  time.Duration `json:"waited,omitempty"`

	robots *robots.File
}

func (s site) needsRobots() bool { return time.Since(s.RobotsTime) > robotsLifetime }

// loadSite needs mu held, as does saveSite.
func (c *Crawl) loadSite(u *url.URL) (s site) {
	_ = json.Unmarshal(c.frontier.Note(weburl.Origin(u)), &s) // with none, it is new
	c.applyRobots(u, &s)
	return s
}

func (v *visit) saveSite() {
	note, _ := json.Marshal(v.site) // it has no field that could fail
	v.frontier.SaveNote(v.origin, note)
}

func (c *Crawl) applyRobots(u *url.URL, s *site) {
	if s.robots = robots.Parse(s.RobotsText); !s.RobotsTime.IsZero() {
		c.fetcher.SetCrawlDelay(u, c.policyFor(u).crawlDelay(s.robots), s.RobotsTime)
	}
}
