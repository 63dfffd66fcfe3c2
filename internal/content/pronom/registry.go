// Package pronom identifies file formats as DROID does: by anchored and floating
// byte sequences, by what a ZIP or OLE container holds, by the formats'
// priorities over each other, and last by extension.
//
// A Registry is compiled once and may be shared between goroutines. A file is
// scanned at most once for all floating sequences together.
package pronom

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Format is an entry in the PRONOM registry.
type Format struct {
	PUID, Name, Version, MIME string
}

type format struct {
	Format
	extensions []string
	outranks   []string // PUIDs
	container  kind     // that is looked into when this format is found
	signed     bool     // so that its extension alone proves nothing
}

// kind is that of a container, as DROID spells it.
type kind string

const (
	kindZIP kind = "ZIP"
	kindOLE kind = "OLE2"
)

type rule struct {
	format    *format
	signature signature
}

type containerRule struct {
	format  *format
	kind    kind
	members []memberRule
}

// A memberRule needs a member to be there, and to match one of any signatures.
type memberRule struct {
	path       string
	signatures []signature
}

// A gate holds the rules that need a certain byte at one offset.
type gate struct {
	offset int
	rules  map[byte][]*rule
}

// Registry is a set of signatures.
type Registry struct {
	// Name tells one set from another.
	Name string

	formats     map[string]*format
	byExtension map[string][]*format
	gates       []gate // by offset
	ungated     []*rule
	needles     needleSet

	containerRules []containerRule
	memberNeedles  needleSet
	buffers        sync.Pool

	// fallback, if not nil, is asked about a file that has no match.
	fallback *Registry
}

func newRegistry() *Registry {
	return &Registry{formats: map[string]*format{}, byExtension: map[string][]*format{}}
}

func (r *Registry) addFormat(f *format) {
	r.formats[f.PUID] = f
	for _, extension := range f.extensions {
		extension = strings.ToLower(extension)
		r.byExtension[extension] = append(r.byExtension[extension], f)
	}
}

func (r *Registry) addRule(f *format, s signature) {
	f.signed = true
	r.needles.add(s)
	added := &rule{format: f, signature: s}
	offset, firsts := s.gate()
	if firsts == nil {
		r.ungated = append(r.ungated, added)
		return
	}
	i, found := slices.BinarySearchFunc(r.gates, offset, func(g gate, offset int) int { return cmp.Compare(g.offset, offset) })
	if !found {
		r.gates = slices.Insert(r.gates, i, gate{offset: offset, rules: map[byte][]*rule{}})
	}
	for _, c := range firsts {
		r.gates[i].rules[c] = append(r.gates[i].rules[c], added)
	}
}

func (r *Registry) addContainerRule(c containerRule) {
	c.format.signed = true
	for _, member := range c.members {
		for _, s := range member.signatures {
			r.memberNeedles.add(s)
		}
	}
	r.containerRules = append(r.containerRules, c)
}

// candidates returns the rules that data could match.
func (r *Registry) candidates(data []byte) []*rule {
	rules := slices.Clone(r.ungated)
	for _, g := range r.gates {
		if g.offset >= len(data) {
			break
		}
		rules = append(rules, g.rules[data[g.offset]]...)
	}
	return rules
}
