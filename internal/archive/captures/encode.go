package captures

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/version"
)

// xmlType is that of the metadata record of an item.
const xmlType = "application/xml"

func whole(c Content) *io.SectionReader { return io.NewSectionReader(c, 0, c.Size()) }

// records returns c's records. If original is not nil, it holds the same
// payload. Each record but the last names the next as concurrent, which lets
// recovery tell a whole capture from a torn one.
func (c Capture) records(original *Entry) []warc.Record {
	var records []warc.Record
	var content warc.Record
	if c.Payload != nil {
		content = c.Payload.record(c.Time, original)
		content.Set(gowarc.WarcTargetURI, c.URL)
		records = c.exchange(content)
	}
	if c.Item != nil {
		metadata := warc.New(gowarc.Metadata, c.Time, whole(c.Metadata))
		metadata.Set(gowarc.WarcTargetURI, metadataPrefix+c.URL)
		metadata.Set(gowarc.ContentType, xmlType)
		if c.Payload != nil {
			metadata.Set(gowarc.WarcRefersTo, content.ID())
			metadata.Set(fieldMadeBy, string(description.MakerServer))
		}
		addItem(metadata, c.Item)
		records = append(records, metadata)
	}
	if c.needsFolderAlias {
		records = append(records, folderAlias(content.Fields))
	}
	for i, next := range records[min(1, len(records)):] {
		records[i].Set(gowarc.WarcConcurrentTo, next.ID())
	}
	return records
}

// exchange returns the record of c's payload, with those of its fetch around it.
func (c Capture) exchange(content warc.Record) []warc.Record {
	fetch := c.Payload.Fetch
	if fetch == nil {
		return []warc.Record{content}
	}
	request := warc.New(gowarc.Request, c.Time, whole(bytes.NewReader(fetch.Request)))
	request.Set(gowarc.WarcTargetURI, c.URL)
	request.Set(gowarc.ContentType, "application/http;msgtype=request")
	fetch.addServerTo(request)
	if fetch.Status != http.StatusNotModified {
		return []warc.Record{request, content}
	}
	revisit, head := splitNotModified(content, c.confirmedHead)
	return []warc.Record{request, revisit, head}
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
	r.Set(gowarc.ContentType, httpResponseType)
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
