package httpmsg

import "strings"

// Oddities is a set of the ways in which a response departs from the standard.
type Oddities uint32

// The oddities, in the order of their descriptions.
const (
	NoStatusLine Oddities = 1 << iota
	LeadingJunk
	OddVersion
	OddStatus
	OddLineEnd
	FoldedLine
	NoColon
	InvalidName
	SpaceAroundName
	ControlByte
	NonASCII
	RepeatedType
	UnendedHead
	InvalidLength
	RepeatedLength
	ConflictingLengths
	LengthWithChunks
	OddTransferEncoding
	NotChunked
	SloppyChunks
	UnendedChunks
)

var descriptions = [...]string{
	"no status line",
	"bytes before the status line",
	"an unknown HTTP version",
	"a malformed status code",
	"a line that does not end in CRLF",
	"a folded header line",
	"a header line with no colon",
	"an invalid header name",
	"space around a header name",
	"a control character in a header",
	"non-ASCII bytes in a header",
	"more than one Content-Type",
	"no blank line after the headers",
	"an invalid Content-Length",
	"a repeated Content-Length",
	"conflicting values of Content-Length",
	"both Content-Length and chunks",
	"an unusual Transfer-Encoding",
	"a body that is called chunked and is not",
	"sloppy chunk framing",
	"no blank line after the last chunk",
}

// Has reports whether o has any of some oddities.
func (o Oddities) Has(some Oddities) bool { return o&some != 0 }

// String describes the oddities for the crawl log. It quotes nothing of the response.
func (o Oddities) String() string {
	var found []string
	for bit, description := range descriptions {
		if o.Has(1 << bit) {
			found = append(found, description)
		}
	}
	return strings.Join(found, ", ")
}
