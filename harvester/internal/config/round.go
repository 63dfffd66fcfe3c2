package config

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/sheaf-archive/sheaf/harvester/internal/browsers"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Round is what a campaign adds to the Options of one of its harvests. Package
// campaign makes them from a file.
type Round struct {
	// Campaign is the name under which it takes orders. With Site, which may be
	// empty, it also names the queue, so the seeds may change between runs.
	Campaign, Site string

	// Seeds may not lead to private addresses.
	Seeds []Seeds
	// AddedAfter, if not nil, also takes the seeds of the campaign's orders after that ID.
	AddedAfter *int64
	// ExcludedSites are hosts or suffixes of which nothing is fetched.
	ExcludedSites []string
	// Broad is for taking many sites whole. It tries each domain with and without
	// www, harvests aliases once, and counts the links that leave the scope.
	Broad bool
	// GeoIP is a file in MaxMind's format. With Broad, it takes in the linked hosts
	// that it places in Country, an ISO code, and has the front pages of the others read.
	GeoIP, Country string

	// Steps are quotas that apply in order. Each continues the domains that reached the one before.
	Steps []Limit
	// Limits replace the last step for each domain under a suffix, and cap the earlier ones.
	Limits map[string]Limit

	// Pace, if not nil, is shared with other harvests.
	Pace *Pace `json:"-"`
	// Watch, if not nil, is called about once a second, and must not block.
	Watch func(control.Activity) `json:"-"`
}

// Seeds has a URL or a File, which is a list or a DNS zone.
type Seeds struct {
	URL, File string
	Priority  Priority
}

// Priority decides which domains wait when more are due than can be worked on.
type Priority int

// The priorities.
const (
	HighPriority Priority = iota - 1
	UsualPriority
	LowPriority
)

// A Limit is what one domain may give. A field of 0 is no limit.
type Limit struct{ URLs, Bytes int64 }

func (l Limit) String() string { return admission.Limit(l).String() }

// A Pace makes the harvests that share it as polite together as each is alone, and
// has them share a browser. The zero value is ready for use.
type Pace struct {
	shared   fetch.Pace
	browsers browsers.Shared
}

var countryCode = regexp.MustCompile(`^[A-Za-z]{2}$`)

func (p *Plan) parseRound() error {
	r := p.Options.Round
	if r == nil {
		p.Options.Round = &Round{}
		return nil
	}
	switch {
	case r.Campaign == "":
		return errors.New("a round needs the name of its campaign")
	case r.GeoIP != "" && (!countryCode.MatchString(r.Country) || !r.Broad):
		return errors.New("a GeoIP database needs a broad round, and a country of two letters such as NZ")
	}
	for _, s := range r.Seeds {
		if s.File != "" {
			continue
		}
		if _, err := seeds.Parse(s.URL); err != nil {
			return err
		}
	}
	excluded, err := parseEach(r.ExcludedSites, weburl.ParseSite)
	if err != nil {
		return err
	}
	p.ExcludedSites = excluded
	p.Limits.BySuffix = map[string]admission.Limit{}
	for _, step := range r.Steps {
		p.Limits.Steps = append(p.Limits.Steps, admission.Limit(step))
	}
	for name, limit := range r.Limits {
		suffix, err := weburl.ParseSite(name)
		if err != nil {
			return fmt.Errorf("a limit: %w", err)
		}
		p.Limits.BySuffix[suffix] = admission.Limit(limit)
	}
	if r.Pace != nil {
		p.Fetch.Pace = &r.Pace.shared
		p.Browsers = &r.Pace.browsers
	}
	return nil
}
