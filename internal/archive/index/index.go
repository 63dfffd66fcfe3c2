// Package index is the database behind an archive: a SQLite file on one machine,
// and PostgreSQL in a cluster. The packages captures, crawllog, pulls and control
// each own some of its tables.
//
// Those packages write SQL that is valid in both databases. Its placeholders are
// $1, $2 and so on, and must first appear in that order, because SQLite numbers
// them as it meets them. Where the databases need different SQL, the query is a
// [Statement], which each implementation writes for itself.
//
// A harvest always writes to SQLite: in a cluster it fills a local draft, which
// is then loaded in bulk. So the SQL of a harvest's changes is SQLite's.
package index

import (
	"context"
	"database/sql"
)

// PageSize is how many rows are read at a time, so that a slow reader holds no connection.
const PageSize = 500

// An Index is chosen once, when an archive is opened. It may be shared between goroutines.
type Index interface {
	DB() *sql.DB
	// SQL returns this database's text of a statement.
	SQL(s Statement) string
	// Attempt calls try. It may call it again while the database is down, and
	// with a context of its own.
	Attempt(ctx context.Context, try func(context.Context) error) error
	// Explain adds to an error of the database what the user can do about it.
	Explain(err error) error
}

// A Statement names a query that each Index writes in its own SQL.
type Statement int

// The statements. Unless it says otherwise, each takes a URL as $1 and a harvest's ID as $2.
const (
	// LogEntriesOfURL selects the LogColumns of the URL's entries, in the order they were written.
	LogEntriesOfURL Statement = iota
	// HarvestsOfURL selects the harvests that logged the URL, the latest first. It has no $2.
	HarvestsOfURL
	// URLIsCaptured selects true if the harvest logged the URL as stored or unchanged.
	URLIsCaptured
	// DigestOfURL selects the digest of the harvest's capture.
	DigestOfURL
	// SizeOfURL selects the latest size that this harvest or an earlier one logged.
	SizeOfURL
	// MissesOfURL selects the number of requests that have not found the URL since
	// it was last captured, and the time of the last. It selects no row for none.
	MissesOfURL
	// HopsOfURL selects the hops of the URL's latest capture.
	HopsOfURL
	// BrowserRuleOfURL selects the rule of the latest note, by an earlier harvest, on
	// whether the page needed a browser.
	BrowserRuleOfURL
	// SizeOfLine is SizeOfURL as a subquery, for the URL lines.url and the harvest $1.
	SizeOfLine
	// HistoryOfURL selects whether the harvest gave the URL a fate, and whether
	// that harvest or a later one captured it whole.
	HistoryOfURL
	// FormerOriginal selects the origin of which a harvest before $2 found the host
	// $1 to be an alias, unless that origin has since become an alias itself.
	FormerOriginal
	// ProgressOfItem selects the set and state of each pull of the endpoint $1 into the
	// collection $2, if the item $3 is live and not pending there, with the fingerprint $4
	// and the datestamp $5.
	ProgressOfItem
	// DescriptionsOfPayloads selects the DescriptionColumns for each key in the JSON list $1.
	DescriptionsOfPayloads
	// MetadataAtPlaces takes a JSON list of pairs, each a file's ID and an offset. Where there
	// is a record in XML that accompanies another, it selects the pair's position and the other's ID.
	MetadataAtPlaces
	// LockOrders keeps other transactions from adding orders. It has no arguments,
	// and is empty if every transaction does so anyway.
	LockOrders
)

// LogColumns are those of a crawllog.Entry.
const LogColumns = "time, url, fate, cause, reason, status, mime, size, digest, via, hops, rule, robots, pattern, redirect, original, server, step"

// DescriptionColumns are those of a captures.StoredDescription.
const DescriptionColumns = `payload, name, "offset", time, imported, descriptions.type, runs, facts`

// IsXMLCompanion is the condition on a record for MetadataAtPlaces.
const IsXMLCompanion = "kind = '' AND mime = 'application/xml' AND refers_to != ''"

// Conditions on a line of the log, for the statements of both databases.
const (
	// IsMiss is a request that did not find its URL.
	IsMiss = "server != '' AND (status IN (404, 410) OR cause = 'guess')"
	// IsBrowserChoice is a note on whether a page needed a browser.
	IsBrowserChoice = "cause = 'browser' AND rule != ''"
	// IsLive is a capture of a URL that was there.
	IsLive = "fate IN ('new', 'changed', 'unchanged', 'truncated')"
)

// IsVersion is the condition on an item for ProgressOfItem. One that was withdrawn has no fingerprint.
const IsVersion = "NOT deleted AND fingerprint != '' AND fingerprint = $4 AND datestamp = $5"
