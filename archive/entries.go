package archive

import (
	"context"
	"iter"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// An Entry is a line of the capture index: one record about one URL. It has the
// URL and its SURT Key; the Time; the request's Method and BodyDigest; the
// response's Status, MIME type and payload Digest; its [Kind] and Collection; and
// the record's ID and place, as WARC, Offset and Length.
type Entry = captures.Entry

// Kind is what a record says of its URL. Its method HasPayload reports whether
// an entry of that kind has a [Response].
type Kind = captures.Kind

// The kinds.
const (
	KindContent = captures.KindContent
	// KindTruncated is content that lacks its end.
	KindTruncated = captures.KindTruncated
	// KindRevisit says that the payload is that of another record.
	KindRevisit = captures.KindRevisit
	// KindMetadata is an OAI-PMH record with no resource beside it.
	KindMetadata = captures.KindMetadata
	// KindDeletion is an endpoint's report that the resource is gone.
	KindDeletion = captures.KindDeletion
)

// A Selection chooses entries by URL, [Match] and Collection, and by a time between
// From and Until, both included. Reverse puts the last first. The zero value takes all.
type Selection = captures.Selection

// Match is how a [Selection] compares its URL with the keys of entries.
type Match = captures.Match

// The matches, by the names of the CDX API. The default is MatchExact.
const (
	MatchExact  = captures.MatchExact
	MatchPrefix = captures.MatchPrefix
	MatchHost   = captures.MatchHost
	// MatchDomain takes the host's subdomains and other ports too.
	MatchDomain = captures.MatchDomain
)

// Entries yields a selection in the order of key and time, whatever the methods of
// its requests. An error is the last thing that it yields.
func (a *Archive) Entries(ctx context.Context, s Selection) iter.Seq2[Entry, error] {
	return archivestore.Of(a).Captures.Entries(ctx, s)
}

// A File is a WARC file, as far as it is indexed: its Name under the folder warcs,
// its Collection and Size, whether it was Imported, and the number of its Captures,
// which are from Earliest to Latest.
type File = captures.File

// Files lists the WARC files in the order in which they were first indexed.
func (a *Archive) Files(ctx context.Context) ([]File, error) {
	return archivestore.Of(a).Captures.Files(ctx)
}
