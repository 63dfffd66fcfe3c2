package caddymodule

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

const rootSet = "mime"

var forbiddenInSpec = regexp.MustCompile(`[^\w\-.!~*'()]`)

// setsOf returns the sets of a served type, from the widest to its own.
func setsOf(contentType string) [3]oaipmh.Set {
	essence := format.Essence(contentType)
	kind, subtype, _ := strings.Cut(essence, "/")
	parent := rootSet + ":" + forbiddenInSpec.ReplaceAllString(kind, "_")
	return [3]oaipmh.Set{
		{Spec: rootSet, Name: "All resources"},
		{Spec: parent, Name: kind + "/*"},
		{Spec: parent + ":" + forbiddenInSpec.ReplaceAllString(subtype, "_"), Name: essence},
	}
}

func narrowestSpec(contentType string) string { return setsOf(contentType)[2].Spec }

// setHierarchy always has its root, since OAI-PMH knows no empty list of sets.
func setHierarchy(contentTypes []string) []oaipmh.Set {
	sets := map[string]oaipmh.Set{rootSet: setsOf("")[0]}
	for _, contentType := range contentTypes {
		for _, set := range setsOf(contentType) {
			sets[set.Spec] = set
		}
	}
	return slices.SortedFunc(maps.Values(sets), func(a, b oaipmh.Set) int { return strings.Compare(a.Spec, b.Spec) })
}

// specCache remembers the narrowest set of each served type for one request.
type specCache map[string]string

func (c specCache) of(contentType string) string {
	spec, known := c[contentType]
	if !known {
		spec = narrowestSpec(contentType)
		c[contentType] = spec
	}
	return spec
}
