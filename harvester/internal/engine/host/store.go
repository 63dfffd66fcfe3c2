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

// A Store keeps the states of hosts. Call its methods, but for ApplyRobots, inside an update.
type Store struct {
	Notes  Notes
	Policy Policy
	Pace   Pace

	// open has the hosts that are in use, by origin.
	open map[string]*openHost
}

type openHost struct {
	host  *Host
	users int
	// responses is the count with which it was loaded.
	responses int
}

// Open returns the host of a URL. Until each has called Close, its visit and any
// browser that asks it for something share the one Host.
func (s *Store) Open(u *url.URL) *Host {
	origin := weburl.Origin(u)
	if s.open == nil {
		s.open = map[string]*openHost{}
	}
	if s.open[origin] == nil {
		h := &Host{Origin: origin, URL: &url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/"}, State: s.Load(u)}
		s.open[origin] = &openHost{host: h, responses: h.State.Responses}
	}
	s.open[origin].users++
	return s.open[origin].host
}

// Close saves the host's figures if this was its last user.
func (s *Store) Close(h *Host) {
	opened := s.open[h.Origin]
	opened.users--
	if opened.users > 0 {
		return
	}
	delete(s.open, h.Origin)
	if h.State.Responses != opened.responses {
		s.Save(h)
	}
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
