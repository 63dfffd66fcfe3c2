package host

import (
	"encoding/json"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Notes keep the encoded states.
type Notes interface {
	Host(origin string) frontier.Note
}

// Policy says how much of a Crawl-delay is obeyed.
type Policy interface {
	CrawlDelay(u *url.URL, file *robots.File) time.Duration
}

// Pace enforces a Crawl-delay.
type Pace interface {
	SetCrawlDelay(u *url.URL, delay time.Duration, asked time.Time)
}

// A Store keeps the states of hosts. Call Load and Save inside an update.
type Store struct {
	Notes  Notes
	Policy Policy
	Pace   Pace
}

// Load returns the state of a URL's origin, with its robots.txt in force.
func (s *Store) Load(u *url.URL) State {
	var state State
	_ = json.Unmarshal(s.Notes.Host(weburl.Origin(u)).Load(), &state) // without a note, the host is new
	s.ApplyRobots(u, &state)
	return state
}

// Save stores a host's state.
func (s *Store) Save(h *Host) {
	encoded, _ := json.Marshal(h.State) // it has no field that could fail
	s.Notes.Host(h.Origin).Save(encoded)
}

// ApplyRobots parses a state's robots.txt, and passes its Crawl-delay to the pace.
func (s *Store) ApplyRobots(u *url.URL, state *State) {
	state.Robots = robots.Parse(state.RobotsText)
	if !state.RobotsTime.IsZero() {
		s.Pace.SetCrawlDelay(u, s.Policy.CrawlDelay(u, state.Robots), state.RobotsTime)
	}
}
