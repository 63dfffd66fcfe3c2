package captures

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// Content is bytes that can be read more than once; a *bytes.Reader will do.
type Content interface {
	io.ReaderAt
	Size() int64
}

// A Capture is all that was learnt about one URL at one time. It is stored
// whole or not at all.
type Capture struct {
	// URL must be absolute and escaped.
	URL  string
	Time time.Time
	// Log is what else the log is to say, such as how the URL was found. A Fate
	// in it replaces the one that comparing with the archive gives.
	Log crawllog.Entry

	// Payload is nil for a deletion, or for metadata with no resource.
	Payload *Payload

	// Metadata is the XML of the OAI-PMH record or ResourceSync entry that Item
	// identifies. Both are set, or neither.
	Metadata Content
	Item     *pulls.Item

	// Release, if not nil, is called once the contents are no longer needed,
	// which may be after Add has returned.
	Release func()

	// The rest is set by the Writer.
	request requestKey
	// confirmedHead is the block for the revisit of a 304.
	confirmedHead    []byte
	needsFolderAlias bool
}

// Payload is a resource's bytes, which came either as they are or in a fetch.
// With neither, it is a server's word that they equal some already stored.
type Payload struct {
	ContentType string
	Size        int64
	// SHA256 is that of the bytes without chunk framing, but still in any
	// content encoding.
	SHA256 [sha256.Size]byte

	Bytes Content
	Fetch *Fetch
}

// Fetch is an HTTP exchange as it crossed the wire.
type Fetch struct {
	// Request is the whole message: its first line has the method, and it ends with any body.
	Request  []byte
	Response Content
	// HeadLength is how much of Response is the status line and headers.
	HeadLength int64
	Server     netip.Addr
	// Status is the response's. With 304, the Payload describes the bytes that
	// the server says are still current.
	Status int
	// Truncated, if not empty, is why the response lacks its end.
	Truncated Truncation
	// CertificateFault is why the server's certificate was not to be trusted.
	CertificateFault string
}

// Truncation is a value of WARC-Truncated.
type Truncation string

// The reasons for a truncation.
const (
	TruncatedByLength     Truncation = "length"
	TruncatedByTime       Truncation = "time"
	TruncatedByDisconnect Truncation = "disconnect"
)

func (p *Payload) status() int {
	if p.Fetch == nil {
		return http.StatusOK
	}
	return p.Fetch.Status
}

func (p *Payload) truncation() Truncation {
	if p.Fetch == nil {
		return ""
	}
	return p.Fetch.Truncated
}

// isReference reports whether the bytes did not come, and so must be stored already.
func (p *Payload) isReference() bool {
	return p.Bytes == nil && p.Fetch == nil || p.status() == http.StatusNotModified
}

// checkPayload fails for a reference to bytes that the archive lacks.
func (c Capture) checkPayload(original *Entry) error {
	if c.Payload != nil && c.Payload.isReference() && original == nil {
		return fmt.Errorf("%s has no content, and no earlier capture has its digest", c.URL)
	}
	return nil
}

func (c Capture) logEntry(fate crawllog.Fate, original *Entry) crawllog.Entry {
	e := c.Log
	e.Time = c.Time
	e.URL = c.URL
	e.Fate = cmp.Or(e.Fate, fate)
	if p := c.Payload; p != nil {
		e.Status = p.status()
		e.MIME = format.Essence(p.ContentType)
		e.Size = p.Size
		e.Digest = warc.Digest(p.SHA256)
		if p.Fetch != nil {
			e.Server = crawllog.ServerAt(p.Fetch.Server)
		}
	}
	if original != nil {
		e.Original = original.URL
	}
	return e
}

// dryRunEntry is the log entry of a capture that is counted but not stored.
func (c Capture) dryRunEntry() crawllog.Entry {
	e := c.logEntry(crawllog.FateCounted, nil)
	switch e.Fate {
	case crawllog.FateDeleted:
		e.Fate = crawllog.FateMissing
	case crawllog.FateChanged, crawllog.FateTruncated:
		e.Fate = crawllog.FateCounted
	default:
	}
	return e
}
