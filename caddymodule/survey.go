package caddymodule

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
)

// A Survey is what a [DryRun] found for one site. Its lists are sorted by path.
type Survey struct {
	Endpoint string `json:"endpoint"`
	Root     string `json:"root"`
	State    string `json:"state"`
	// Guarded says that strangers cannot use the endpoint.
	Guarded bool `json:"guarded"`
	// Secrets would be listed, and were surely not meant to be. Detail says what gives each away.
	Secrets []Finding `json:"secrets"`
	// Mistakes keep the endpoint from doing what was meant.
	Mistakes []string `json:"mistakes"`
	Warnings []string `json:"warnings"`

	// Listed has each resource's type as its Detail.
	Listed []Finding `json:"listed"`
	// LeftOut has the reason. A folder stands for all that is in it.
	LeftOut []Finding `json:"left_out"`
	// Unpublished are the files that are left out only because nothing listed links to them.
	Unpublished []Finding `json:"unpublished"`
	// Unlinked are the listed files to which no listed resource links.
	Unlinked []Finding `json:"unlinked"`
	// DeadLinks are the site's own URLs that are linked to and not there. Detail names a page with the link.
	DeadLinks []Finding `json:"dead_links"`
	// Positions are photos that say where they were taken.
	Positions []Finding `json:"positions"`
	// Authors are documents that name theirs.
	Authors []Finding `json:"authors"`
	// HarvestBytes is what a whole harvest in oai_crate takes, uncompressed.
	HarvestBytes int64 `json:"harvest_bytes"`

	mu sync.Mutex
	// reasons has the last that a scan gave for leaving out each path.
	reasons map[string]error
}

// A Finding is about one path, which begins with a slash.
type Finding struct {
	Path   string `json:"path"`
	Detail string `json:"detail,omitempty"`
	Size   int64  `json:"size,omitempty"`
}

func sortFindings(findings []Finding) {
	slices.SortFunc(findings, func(a, b Finding) int { return strings.Compare(a.Path, b.Path) })
}

func (s *Survey) mistake(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !slices.Contains(s.Mistakes, err.Error()) {
		s.Mistakes = append(s.Mistakes, err.Error())
	}
}

func (s *Survey) warn(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.Warnings, text) {
		s.Warnings = append(s.Warnings, text)
	}
}

func (s *Survey) leaveOut(path string, why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(why, docroot.ErrMissing) {
		return
	}
	if s.reasons == nil {
		s.reasons = map[string]error{}
	}
	s.reasons[path] = why
}

// sortOutReasons fills in LeftOut and Unpublished with what no later scan has listed.
func (s *Survey) sortOutReasons(isListed func(path string) bool, root *docroot.Root) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, why := range s.reasons {
		switch {
		case isListed(path):
		case errors.Is(why, tracker.ErrUnpublished):
			unpublished := Finding{Path: sitepath.Shown(path)}
			if file, err := root.Admit(path); err == nil {
				unpublished.Size = file.Info.Size()
			}
			s.Unpublished = append(s.Unpublished, unpublished)
		default:
			s.LeftOut = append(s.LeftOut, Finding{Path: sitepath.Shown(path), Detail: why.Error()})
		}
	}
	sortFindings(s.LeftOut)
	sortFindings(s.Unpublished)
}
