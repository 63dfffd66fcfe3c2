package archive

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"io"
	"net/http"
	"net/netip"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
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
	Log LogEntry

	// Payload is nil for a deletion, or for metadata with no resource.
	Payload *Payload

	// Metadata is the XML of the OAI-PMH record or ResourceSync entry that Item
	// identifies. Both are set, or neither.
	Metadata Content
	Item     *Item

	// Release, if not nil, is called once the contents are no longer needed,
	// which may be after Add has returned.
	Release func()
}

// Payload is a resource's bytes, which came either as they are or in a fetch.
// With neither, it is a server's word that they equal some already held.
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

func (f *Fetch) addServerTo(r warc.Record) {
	if f.Server.IsValid() {
		r.Set(gowarc.WarcIPAddress, f.Server.WithZone("").String())
	}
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

// onlyVouched reports whether the bytes must be held already.
func (p *Payload) onlyVouched() bool {
	return p.Bytes == nil && p.Fetch == nil || p.status() == http.StatusNotModified
}

func whole(c Content) *io.SectionReader { return io.NewSectionReader(c, 0, c.Size()) }

// records returns c's records. If original is not nil, it holds the same
// payload. Each record but the last names the next as concurrent, which lets
// recovery tell a whole capture from a torn one.
func (c Capture) records(original *Entry) []warc.Record {
	var records []warc.Record
	if c.Payload != nil {
		if fetch := c.Payload.Fetch; fetch != nil {
			request := warc.New(gowarc.Request, c.Time, whole(bytes.NewReader(fetch.Request)))
			request.Set(gowarc.ContentType, "application/http;msgtype=request")
			fetch.addServerTo(request)
			records = append(records, request)
		}
		records = append(records, c.Payload.record(c.Time, original))
	}
	if c.Item != nil {
		metadata := warc.New(gowarc.Metadata, c.Time, whole(c.Metadata))
		metadata.Set(gowarc.ContentType, "application/xml")
		if len(records) > 0 {
			metadata.Set(gowarc.WarcRefersTo, records[len(records)-1].ID())
		}
		c.Item.addTo(metadata)
		records = append(records, metadata)
	}
	for i, r := range records {
		r.Set(gowarc.WarcTargetURI, c.URL)
		if i+1 < len(records) {
			r.Set(gowarc.WarcConcurrentTo, records[i+1].ID())
		}
	}
	return records
}

func (p *Payload) record(at time.Time, original *Entry) (r warc.Record) {
	digest := warc.Digest(p.SHA256)
	switch {
	case original != nil:
		r = p.revisit(at, original)
	case p.Fetch != nil:
		r = warc.New(gowarc.Response, at, whole(p.Fetch.Response))
	default:
		r = warc.New(gowarc.Resource, at, whole(p.Bytes))
		r.Set(gowarc.WarcBlockDigest, digest)
	}
	r.Set(gowarc.WarcPayloadDigest, digest)
	if p.Fetch == nil {
		r.Set(gowarc.ContentType, cmp.Or(p.ContentType, format.Unknown))
		return r
	}
	r.Set(gowarc.ContentType, "application/http;msgtype=response")
	r.Set(gowarc.WarcTruncated, string(p.Fetch.Truncated))
	r.Set(fieldCertificateFault, p.Fetch.CertificateFault)
	p.Fetch.addServerTo(r)
	return r
}

func (p *Payload) revisit(at time.Time, original *Entry) warc.Record {
	block, profile := whole(bytes.NewReader(nil)), gowarc.ProfileIdenticalPayloadDigestV1_1
	if p.Fetch != nil {
		block = io.NewSectionReader(p.Fetch.Response, 0, p.Fetch.HeadLength)
	}
	if p.onlyVouched() {
		profile = gowarc.ProfileServerNotModifiedV1_1
	}
	r := warc.New(gowarc.Revisit, at, block)
	r.Set(gowarc.WarcProfile, profile)
	r.Set(gowarc.WarcRefersTo, original.ID)
	r.Set(gowarc.WarcRefersToTargetURI, original.URL)
	r.Set(gowarc.WarcRefersToDate, warc.FormatDate(original.Time))
	if p.Fetch != nil && !p.onlyVouched() {
		r.Set(gowarc.WarcTruncated, string(TruncatedByLength))
	}
	return r
}

func (c Capture) logEntry(fate Fate, original *Entry) LogEntry {
	e := c.Log
	e.Time, e.URL, e.Fate = c.Time, c.URL, cmp.Or(e.Fate, fate)
	if p := c.Payload; p != nil {
		e.Status, e.MIME, e.Size, e.Digest = p.status(), format.Essence(p.ContentType), p.Size, warc.Digest(p.SHA256)
		if p.Fetch != nil {
			e.Server = ServerAt(p.Fetch.Server)
		}
	}
	if original != nil {
		e.Original = original.URL
	}
	return e
}

// countedEntry is the line of a capture that is not stored.
func (c Capture) countedEntry() LogEntry {
	e := c.logEntry(FateCounted, nil)
	switch e.Fate {
	case FateDeleted:
		e.Fate = FateMissing
	case FateChanged, FateTruncated:
		e.Fate = FateCounted
	default:
	}
	return e
}
