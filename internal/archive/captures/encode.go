package captures

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/version"
)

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
		addItem(metadata, c.Item)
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
	block := whole(bytes.NewReader(nil))
	profile := gowarc.ProfileIdenticalPayloadDigestV1_1
	if p.Fetch != nil {
		block = io.NewSectionReader(p.Fetch.Response, 0, p.Fetch.HeadLength)
	}
	if p.isReference() {
		profile = gowarc.ProfileServerNotModifiedV1_1
	}
	r := warc.New(gowarc.Revisit, at, block)
	r.Set(gowarc.WarcProfile, profile)
	r.Set(gowarc.WarcRefersTo, original.ID)
	r.Set(gowarc.WarcRefersToTargetURI, original.URL)
	r.Set(gowarc.WarcRefersToDate, warc.FormatDate(original.Time))
	if p.Fetch != nil && !p.isReference() {
		r.Set(gowarc.WarcTruncated, string(TruncatedByLength))
	}
	return r
}

func (f *Fetch) addServerTo(r warc.Record) {
	if f.Server.IsValid() {
		r.Set(gowarc.WarcIPAddress, f.Server.WithZone("").String())
	}
}

const collectionKey = "isPartOf"

func warcinfo(filename string, options AppenderOptions) warc.Record {
	var block strings.Builder
	for _, field := range [][2]string{
		{"software", "Sheaf/" + version.Number},
		{"format", "WARC File Format 1.1"},
		{"conformsTo", "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"},
		{collectionKey, options.Collection},
		{"http-header-user-agent", options.UserAgent},
	} {
		if field[1] != "" {
			fmt.Fprintf(&block, "%s: %s\r\n", field[0], field[1])
		}
	}
	r := warc.New(gowarc.Warcinfo, time.Now(), whole(strings.NewReader(block.String())))
	r.Set(gowarc.WarcFilename, filename)
	r.Set(gowarc.ContentType, gowarc.ApplicationWarcFields)
	return r
}
