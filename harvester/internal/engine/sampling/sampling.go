// Package sampling decides which pages are opened in a browser.
//
// Pages of one origin with the same scripts, and the same places for them to fill, have
// one template. The first page of each template is opened. While the browser finds
// nothing more in them than plain extraction has, ever more pages are skipped between two
// samples. Once it finds more, it is used for the template's pages, the skipped ones too,
// until enough in a row have shown nothing new.
//
// Call everything here inside an update.
package sampling

import (
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	// The gap between two samples grows by this factor, up to maxGap pages.
	gapFactor = 4
	maxGap    = 256
	// For each page in which it found more, the browser stays in use for so many that show nothing new.
	proofsPerFind = 3
	maxProofs     = 30
	// A shell that is skipped has no content at all, so it takes more.
	shellFactor = 3
	// So many of a template's skipped pages are remembered.
	maxSkipped = 1000
	// After so many templates in a row that needed no browser, an origin's further ones
	// count as one. Its pages probably differ in something that does not matter.
	maxPlainTemplates = 50
)

// A Router takes the skipped pages that are to be considered again.
type Router interface{ Route(route.Message) }

// Facts remember what has happened once.
type Facts interface{ Knows(frontier.Fact) bool }

// A Sampler keeps what it learns in the frontier, so a resumed harvest has it too.
type Sampler struct {
	Notes    *frontier.Notes
	Counters *frontier.Counters
	Facts    Facts
	Router   Router

	// sampling has the templates of which a sample is open. Each channel is closed when it ends.
	sampling map[string]chan struct{}
}

// A template is what is known of the pages that share one.
type template struct {
	IsShell bool `json:"shell,omitempty"`
	Opened  int  `json:"opened"`
	// Finds counts the pages in which the browser found more, and Proofs those since the last of them.
	Finds  int `json:"finds,omitempty"`
	Proofs int `json:"proofs,omitempty"`
	// ToSkip is what is left of the Gap before the next sample.
	Gap    int `json:"gap,omitempty"`
	ToSkip int `json:"toSkip,omitempty"`
	// Skipped counts the pages since the last find.
	Skipped int `json:"skipped,omitempty"`
}

func (t template) needsBrowser() bool {
	wanted := min(proofsPerFind*t.Finds, maxProofs)
	if t.IsShell {
		wanted *= shellFactor
	}
	return t.Proofs < wanted
}

// A Decision is to open a page, to skip it, or to wait.
type Decision struct {
	Opens  bool
	Reason string
	// Pending, if not nil, is closed when a sample has ended. Then ask again.
	Pending <-chan struct{}

	template string
	isSample bool
}

// Decide takes the way that the page went in an earlier harvest, as a rule of the crawl
// log, or "". Follow a decision that opens the page with Learn or Abandon.
func (s *Sampler) Decide(j *job.Job, formerRule string) Decision {
	name, t := s.templateOf(j)
	// An application answers any path with its shell. Wrong guesses must not make its real routes seem needless.
	if j.Page.WasGuessed && !j.Mark.Has(frontier.Confirmed) {
		if pending := s.sampling[name]; pending != nil {
			return Decision{Pending: pending}
		}
		name += " guessed"
		t = s.load(name)
	}
	switch {
	case formerRule == crawllog.RuleBrowserNeeded:
		return Decision{Opens: true, Reason: "it needed one in an earlier harvest", template: name}
	case t.needsBrowser():
		return Decision{Opens: true, Reason: "pages like it have needed one", template: name}
	case s.sampling[name] != nil:
		return Decision{Pending: s.sampling[name]}
	case s.isAsBefore(j, formerRule):
		s.skip(j, name, t)
		return Decision{Reason: "it is unchanged since an earlier harvest, in which it needed none"}
	case t.ToSkip > 0:
		t.ToSkip--
		s.skip(j, name, t)
		return Decision{Reason: fmt.Sprintf("a browser found nothing new in the last %s like it", pages(t.Proofs))}
	}
	if s.sampling == nil {
		s.sampling = map[string]chan struct{}{}
	}
	s.sampling[name] = make(chan struct{})
	if t.Opened == 0 {
		return Decision{Opens: true, Reason: "it is the first page with its template", template: name, isSample: true}
	}
	return Decision{Opens: true, Reason: "it is a sample of its template", template: name, isSample: true}
}

func pages(count int) string {
	if count == 1 {
		return "page"
	}
	return fmt.Sprintf("%d pages", count)
}

// isAsBefore is false for a shell, since all that it shows may have changed behind it.
func (s *Sampler) isAsBefore(j *job.Job, formerRule string) bool {
	neededNone := formerRule == crawllog.RuleBrowserNotNeeded || formerRule == crawllog.RuleBrowserSkipped
	if !neededNone || !j.Page.IsUnchanged || j.Page.IsShell {
		return false
	}
	return !s.Facts.Knows(frontier.ScriptChanged(weburl.Origin(j.Target)))
}

func (s *Sampler) templateOf(j *job.Job) (name string, _ template) {
	origin := weburl.Origin(j.Target)
	name = fmt.Sprintf("%s %x", origin, j.Page.Template)
	t := s.load(name)
	if t.Opened == 0 && !j.Page.IsShell && s.Counters.PlainTemplates(origin).Value() >= maxPlainTemplates {
		return origin, s.load(origin)
	}
	return name, t
}

func (s *Sampler) load(name string) (t template) {
	_ = json.Unmarshal(s.Notes.Template(name).Load(), &t) // without a note, the template is new
	return t
}

func (s *Sampler) save(name string, t template) {
	encoded, _ := json.Marshal(t) // it has no field that could fail
	s.Notes.Template(name).Save(encoded)
}

func (s *Sampler) skip(j *job.Job, name string, t template) {
	entry := j.Entry
	entry.Page.WasSkipped = true
	s.Notes.SkippedPage(name, t.Skipped%maxSkipped).Save(entry.Encode())
	t.Skipped++
	s.save(name, t)
}

// Learn takes the result of a page that was opened.
func (s *Sampler) Learn(j *job.Job, d Decision, foundMore bool) {
	s.Abandon(d)
	t := s.load(d.template)
	t.Opened++
	plainTemplates := s.Counters.PlainTemplates(weburl.Origin(j.Target))
	if foundMore {
		plainTemplates.Set(0)
		s.requeueSkipped(d.template, t.Skipped)
		s.save(d.template, template{IsShell: j.Page.IsShell, Opened: t.Opened, Finds: t.Finds + 1})
		return
	}
	if t.Opened == 1 {
		plainTemplates.Add(1)
	}
	t.Proofs++
	if !t.needsBrowser() {
		t.Gap = min(max(1, gapFactor*t.Gap), maxGap)
		t.ToSkip = t.Gap
	}
	s.save(d.template, t)
}

// Abandon is for a page that was to be opened, and has shown nothing.
func (s *Sampler) Abandon(d Decision) {
	if d.isSample {
		close(s.sampling[d.template])
		delete(s.sampling, d.template)
	}
}

func (s *Sampler) requeueSkipped(name string, skipped int) {
	for slot := range min(skipped, maxSkipped) {
		entry := job.Decode(s.Notes.SkippedPage(name, slot).Load())
		if u, err := url.Parse(entry.URL); err == nil && u.Host != "" {
			s.Router.Route(route.Enqueue{URL: u, Entry: entry})
		}
	}
}
