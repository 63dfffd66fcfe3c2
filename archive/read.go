package archive

import (
	"context"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// A Response is what a capture's server answered: its Status and Header, and the
// Fields of its WARC record. The method Payload reads the body as it was sent, and
// Content reads it without its content encoding. It is for one goroutine, and must
// be closed.
type Response = captures.Response

// A Field is the Name and Value of a line in a WARC header.
type Field = captures.Field

// A Request is what was sent for a capture: its Method, Target, Header and Body.
// It is for one goroutine, and must be closed.
type Request = captures.Request

// Metadata is what a cooperating server said about a capture: the Endpoint,
// Identifier, Datestamp and Sets of its record, and the record's XML. The method
// Crate parses the CRATE in it.
type Metadata = captures.Metadata

var (
	// ErrNoOriginal means that a revisit's payload is in no file of the archive.
	ErrNoOriginal = captures.ErrNoOriginal
	// ErrNoRequest means that a capture has no request record, as when it came by
	// value from an endpoint.
	ErrNoRequest = captures.ErrNoRequest
)

// Response opens the capture of an entry whose kind has a payload. It follows a
// revisit to its original, so the error may be [ErrNoOriginal].
func (a *Archive) Response(ctx context.Context, e Entry) (*Response, error) {
	return archivestore.Of(a).Captures.Response(ctx, e)
}

// Request opens the request that a capture answers. The error may be [ErrNoRequest].
func (a *Archive) Request(ctx context.Context, e Entry) (*Request, error) {
	return archivestore.Of(a).Captures.Request(ctx, e)
}

// Original returns the entry whose record holds an entry's payload, which is that
// one itself unless it is a revisit. The error may be [ErrNoOriginal].
func (a *Archive) Original(ctx context.Context, e Entry) (Entry, error) {
	return archivestore.Of(a).Captures.Original(ctx, e)
}

// Metadata returns that of a pulled capture, a deletion or a bare record, or nil.
func (a *Archive) Metadata(ctx context.Context, e Entry) (*Metadata, error) {
	return archivestore.Of(a).Captures.Metadata(ctx, e)
}
