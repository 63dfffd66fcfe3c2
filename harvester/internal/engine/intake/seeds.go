package intake

import (
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Scope grows with the seeds.
type Scope interface {
	AddSeed(*url.URL)
	AddRedirect(from, to *url.URL)
	Excludes(*url.URL) scope.Decision
}

// Ranks order the domains.
type Ranks interface {
	SetRank(domain string, rank frontier.Rank)
}

// Facts remember what has happened once.
type Facts interface {
	Record(frontier.Fact) (isNew bool)
}

// Seeds brings the sites of seeds into the scope, and queues them.
type Seeds struct {
	Links *Links
	Scope Scope
	Ranks Ranks
	Facts Facts
	// KindOf says how a seed is to be captured.
	KindOf func(*url.URL) job.Kind
	// TriesTwins tries each bare domain name both with and without www.
	TriesTwins bool
	Notice     func(text string)
}

// Add queues a seed, unless it is known.
func (s *Seeds) Add(seed route.Seed) {
	s.Ranks.SetRank(seed.Domain(), seed.Rank)
	s.add(seed.URL, job.Entry{MayTryHTTP: seed.IsBare, HasTwin: s.hasTwin(seed), IsUrgent: seed.IsUrgent})
}

func (s *Seeds) add(u *url.URL, entry job.Entry) {
	s.Scope.AddSeed(u)
	entry.Trail = scope.Trail{Seed: true}
	entry.Kind = s.KindOf(u)
	verdict := s.Links.offer(&route.Link{URL: u, Entry: entry})
	// One that comes late may have been met already, as a link or as another seed's variant.
	if verdict == (admission.LinkVerdict{}) && entry.IsUrgent && !entry.IsVariant {
		s.Links.Log.Note(crawllog.Entry{URL: u.String(), Fate: crawllog.FateConsulted, Rule: crawllog.RuleSeed, Reason: "it is a seed that the harvest had already found"})
	}
	if verdict.Accepted == nil && entry.HasTwin && s.Scope.Excludes(u).Cause == "" {
		s.AddTwin(u, false)
	}
}

// hasTwin reports whether a seed is a name as a registry lists it, which may
// answer with www, without it, or both.
func (s *Seeds) hasTwin(seed route.Seed) bool {
	if !s.TriesTwins || !seed.IsBare || !job.IsFrontPage(seed.URL) {
		return false
	}
	name := seed.URL.Hostname()
	return !weburl.IsAddress(name) && strings.TrimPrefix(name, "www.") == weburl.Domain(name)
}

// AddTwin queues a seed's name with www, or without. Call it after the first name
// has been tried, so that the scheme is known and the twin is the one to become an alias.
func (s *Seeds) AddTwin(first *url.URL, hasAnswered bool) {
	twin := &url.URL{Scheme: "https", Host: "www." + first.Host, Path: "/"}
	if bare, found := strings.CutPrefix(first.Host, "www."); found {
		twin.Host = bare
	}
	if hasAnswered {
		twin.Scheme = first.Scheme
	}
	s.add(twin, job.Entry{MayTryHTTP: twin.Scheme == "https", IsVariant: true, IsUrgent: true})
}

// AddOverHTTP queues a seed again, which could not be reached over HTTPS.
func (s *Seeds) AddOverHTTP(j *job.Job) {
	plain := *j.Target
	plain.Scheme = "http"
	s.add(&plain, job.Entry{HasTwin: j.HasTwin, IsVariant: j.IsVariant, IsUrgent: true})
}

// Reject logs a line of a seed list that is no URL.
func (s *Seeds) Reject(seed route.InvalidSeed) {
	s.Notice(seed.Reason)
	if s.Facts.Record(frontier.InvalidSeedLogged(seed.Reason)) {
		s.Links.Log.Settle(crawllog.Entry{URL: seed.Line, Fate: crawllog.FateFailed, Rule: crawllog.RuleSeed, Reason: seed.Reason})
	}
}
