package oaipmh

import (
	"strings"
	"time"
)

// Namespace is the XML namespace of the protocol's own elements.
const Namespace = "http://www.openarchives.org/OAI/2.0/"

// completeListSize comes at the end of a page, too late for a progress bar, so
// a Handler also sends it ahead in this header.
const listSizeHeader = "Sheaf-List-Size"

type verb string

const (
	verbIdentify            verb = "Identify"
	verbListMetadataFormats verb = "ListMetadataFormats"
	verbListSets            verb = "ListSets"
	verbGetRecord           verb = "GetRecord"
	verbListIdentifiers     verb = "ListIdentifiers"
	verbListRecords         verb = "ListRecords"
)

// DeletionPolicy says how long a repository reports deleted records.
type DeletionPolicy string

// The policies of section 2.5.1 of the protocol.
const (
	DeletionsNotKept    DeletionPolicy = "no"
	DeletionsTransient  DeletionPolicy = "transient"
	DeletionsPersistent DeletionPolicy = "persistent"
)

// Identity is what a repository says about itself.
type Identity struct {
	Name        string
	AdminEmails []string  // at least one
	Earliest    time.Time // no datestamp is earlier
	Deletions   DeletionPolicy
	// Descriptions are XML elements that declare their own namespaces.
	Descriptions [][]byte

	// A Handler fills in these three itself.
	BaseURL      string
	Granularity  Granularity
	Compressions []string
}

// Format is a kind of metadata that a repository offers.
type Format struct {
	Prefix    string
	Schema    string
	Namespace string
}

// Set is a named group of records. Colons in Spec make a hierarchy.
type Set struct {
	Spec string
	Name string
	// Descriptions are XML elements that declare their own namespaces.
	Descriptions [][]byte
}

// InSet reports whether spec is the set itself or lies below it. Everything
// is in the set "".
func InSet(spec, set string) bool {
	rest, found := strings.CutPrefix(spec, set)
	return set == "" || found && (rest == "" || rest[0] == ':')
}

// Header identifies one version of a record.
type Header struct {
	Identifier string
	Datestamp  time.Time
	Sets       []string
	Deleted    bool
}

// Query selects records. Both bounds are inclusive, and all but Prefix is
// optional.
type Query struct {
	Prefix string
	From   Datestamp
	Until  Datestamp
	Set    string
}

// Covers reports whether t lies between the query's bounds.
func (q Query) Covers(t time.Time) bool {
	t = t.Truncate(time.Second)
	return (q.From.IsZero() || !t.Before(q.From.First())) && (q.Until.IsZero() || !t.After(q.Until.Last()))
}
