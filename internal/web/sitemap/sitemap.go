// Package sitemap reads and writes the documents of the Sitemap protocol, and
// those of ResourceSync, which are sitemaps with two more elements.
package sitemap

import "time"

const (
	namespace     = "http://www.sitemaps.org/schemas/sitemap/0.9"
	namespaceSync = "http://www.openarchives.org/rs/terms/"
)

// The protocol's limits for one document.
const (
	MaxEntries = 50_000
	MaxSize    = 50 << 20
	MaxURL     = 2048
)

// WellKnown is the path of a site's ResourceSync source description.
const WellKnown = "/.well-known/resourcesync"

// Capability is what a ResourceSync document is for.
type Capability string

// The capabilities that Sheaf uses.
const (
	Description    Capability = "description"
	CapabilityList Capability = "capabilitylist"
	ResourceList   Capability = "resourcelist"
	ChangeList     Capability = "changelist"
)

// Change is what happened to an entry of a change list.
type Change string

// The kinds of change.
const (
	Created Change = "created"
	Updated Change = "updated"
	Deleted Change = "deleted"
)

// Head is all of a document but its entries.
type Head struct {
	// IsIndex says that the entries are further documents.
	IsIndex bool
	Meta    Meta
	Links   []Link
}

// Entry is a url element, or in an index a sitemap element.
type Entry struct {
	URL      string
	Modified time.Time // zero if absent or unreadable
	// Meta is nil in a plain sitemap. Inline, it would make each entry five times as large.
	Meta *Meta
	// Line is where it was read.
	Line int
}

// MetaOrEmpty returns the entry's Meta, with every field absent if it has none.
func (e Entry) MetaOrEmpty() Meta {
	if e.Meta == nil {
		return Meta{}
	}
	return *e.Meta
}

// Meta is ResourceSync's md element. Every field may be absent.
type Meta struct {
	Capability      Capability
	At, From, Until time.Time

	Change    Change
	ChangedAt time.Time
	// Hash is a list such as "md5:1e0d… sha-256:854f…".
	Hash   string
	Length *int64
	Type   string
}

// Link is ResourceSync's ln element.
type Link struct{ Rel, URL string }
