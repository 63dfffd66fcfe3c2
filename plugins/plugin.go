// Package plugins runs metadata plugins over a resource, under a budget.
//
// A [Plugin] looks at bytes and says something about them. A [Runner] picks
// those whose MIME patterns match, and turns a plugin's error, panic or
// time-out into that one [Result], so that it spoils nothing else.
package plugins

import (
	"context"
	"crypto/sha256"
	"io"
	"time"

	"github.com/beevik/etree"
)

// A Plugin describes resources. Describe is called concurrently.
type Plugin interface {
	// Version must change whenever the output for the same bytes may.
	Version() string

	// Describe should return soon after ctx ends. From then on, reading the
	// resource fails.
	Describe(ctx context.Context, r *Resource) (Output, error)
}

// Resource is the bytes to describe. It has no name, since equal files must
// get equal descriptions.
type Resource struct {
	Content io.ReaderAt
	Size    int64
	SHA256  [sha256.Size]byte
	// ContentType is the header that the site sent, with any parameters.
	ContentType string
	// Extension is that of the file's name, with its dot, or empty.
	Extension string
}

// Open returns a new reader at the start of the bytes.
func (r *Resource) Open() *io.SectionReader { return io.NewSectionReader(r.Content, 0, r.Size) }

// Output is what a plugin has to say: Text, or XML if that is not nil. An XML
// element that declares no namespace is in that of CRATEs.
type Output struct {
	Text string
	XML  *etree.Element
}

// Result is one plugin's output or failure for one resource.
type Result struct {
	Name      string
	Version   string
	Generated time.Time
	Output
	Err error
}
