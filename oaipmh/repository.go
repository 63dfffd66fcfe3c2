package oaipmh

import (
	"context"
	"io"
	"iter"
)

// A Repository is what a [Handler] serves. Its methods are called
// concurrently, with arguments whose syntax has been checked.
//
// An [*Error] or a [Code] from any method goes to the client as that protocol
// error, and an [*UnavailableError] as HTTP 503. Other errors become HTTP 500
// and their text stays on the server.
type Repository interface {
	Identify(ctx context.Context) (Identity, error)

	// Formats returns those of one item, or of the whole repository if
	// identifier is empty. An unknown item is IDDoesNotExist.
	Formats(ctx context.Context, identifier string) ([]Format, error)

	// Sets returns every set, ancestors included, in a stable order. A
	// repository without sets returns none.
	Sets(ctx context.Context) ([]Set, error)

	// Record returns one record, which may be deleted, or IDDoesNotExist.
	Record(ctx context.Context, identifier, prefix string) (Record, error)

	// List returns the next part of the records that match.
	List(ctx context.Context, req ListRequest) (Page, error)
}

// A Refresher is a Repository that must bring itself up to date before it can list.
type Refresher interface {
	// Refresh is called before each page of a list. It may take as long as it
	// needs, since the Handler keeps the client from timing out. After some
	// seconds, though, an error can only break the reply off.
	Refresh(ctx context.Context, req ListRequest) error
}

// ListRequest asks a Repository for one page.
type ListRequest struct {
	Query
	// HeadersOnly says that no metadata will be written.
	HeadersOnly bool
	// Position is empty for the first page, and then the Next of the page
	// before. It has been through the client's hands: answer a bad one with
	// BadResumptionToken.
	Position string
}

// Page is a part of a list. The Repository chooses its length.
type Page struct {
	// Records is ranged over once, perhaps not to the end. It may be nil.
	Records iter.Seq2[Record, error]
	// Next is the position after this page, or empty on the last one. It
	// should name a place in an order, not a count of records, so that
	// changes elsewhere in the list do not shift it.
	Next string
	// ListSize, on a first page, is the length of the whole list if known.
	ListSize int
}

// Record is a header with its metadata in one format.
type Record struct {
	Header
	// Metadata writes one XML element in UTF-8 that declares its own
	// namespaces; a *bytes.Reader will do. It is nil for a deleted record.
	// A Handler closes it if it is an io.Closer.
	Metadata io.WriterTo
	// About holds further such elements, for rights or provenance.
	About [][]byte
}

func (r Record) close() {
	if closer, ok := r.Metadata.(io.Closer); ok {
		_ = closer.Close() // it was only read from
	}
}

// WriteXML writes r as a record element that stands on its own, with its
// datestamp to the second.
func (r Record) WriteXML(w io.Writer) error {
	out := xmlWriter{w: w, granularity: Seconds}
	out.record(r, ` xmlns="`+Namespace+`"`)
	return out.err
}
