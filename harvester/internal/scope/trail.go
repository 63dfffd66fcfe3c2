package scope

import (
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// Hops that are not links in a document.
const (
	// Listed is a resource of an OAI-PMH endpoint.
	Listed links.Kind = 'O'
	// Named is a file or page that a repository's record names.
	Named links.Kind = 'N'
	// Orphan is a page that an earlier harvest captured, and that no link has led to.
	Orphan links.Kind = 'H'
	// Prerequisite is a robots.txt.
	Prerequisite links.Kind = 'P'
)

const maxHopLetters = 50

// A Trail is the way from a seed to a URL.
type Trail struct {
	// Hops has a letter for each step. A long one keeps its end, after "+".
	Hops string `json:"h,omitempty"`
	// Depth counts the links that a person would have clicked.
	Depth int `json:"d,omitempty"`
	// Detour counts the redirects and embeds since the last of them.
	Detour int `json:"t,omitempty"`
	// Outside counts the steps, except redirects, since the last page in scope.
	Outside int `json:"o,omitempty"`

	// What the URL is. A redirect passes these on to its target.
	Seed    bool `json:"s,omitempty"`
	Part    bool `json:"p,omitempty"`
	Sitemap bool `json:"m,omitempty"`
}

// IsOfRecord reports whether the URL is wanted only as a part of a repository's
// item, so that its site is not crawled from there.
func (t Trail) IsOfRecord() bool { return strings.IndexByte(t.Hops, byte(Named)) >= 0 }

// Follow returns the trail of a link on the page at the end of t.
func (t Trail) Follow(link links.Link) Trail {
	t.Hops += string(link.Kind)
	if len(t.Hops) > maxHopLetters {
		t.Hops = "+" + strings.TrimPrefix(t.Hops, "+")[1:]
	}
	if link.Kind == links.Redirect {
		t.Detour++
		return t
	}
	t.Seed = false
	t.Part = link.IsPart()
	t.Sitemap = link.Kind == links.Sitemap
	t.Outside++
	if t.Part {
		t.Detour++
	} else {
		t.Depth++
		t.Detour = 0
	}
	return t
}
