package archive

import (
	"cmp"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/surt"
	"github.com/sheaf-archive/sheaf/archive/internal/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// WARC fields of our own, on the metadata record of an OAI-PMH item.
const (
	fieldEndpoint    = "Sheaf-Endpoint"
	fieldIdentifier  = "Sheaf-Identifier" // percent-encoded once more
	fieldDatestamp   = "Sheaf-Datestamp"
	fieldSets        = "Sheaf-Sets"
	fieldFingerprint = "Sheaf-Fingerprint"
	fieldStatus      = "Sheaf-Status"

	statusDeleted = "deleted"
)

// fieldCertificateFault is on a response that came with a bad certificate.
const fieldCertificateFault = "Sheaf-Certificate-Fault"

// recordRow is a record's line in the index.
type recordRow struct {
	warc.Place
	id, url, key, mime, digest, refersTo string

	kind   Kind
	time   time.Time
	status int
	item   *Item
	// continued says that the next record belongs to the same capture.
	continued bool
}

// rowOf derives the row from the record alone. Writing and recovery both use
// it, so the index can hold nothing that the WARC files do not.
func rowOf(fields *gowarc.WarcFields, block io.Reader) recordRow {
	r := recordRow{
		id:        warc.ID(fields, gowarc.WarcRecordID),
		url:       warc.URI(fields, gowarc.WarcTargetURI),
		mime:      format.Essence(fields.Get(gowarc.ContentType)),
		digest:    warc.NormalDigest(fields.Get(gowarc.WarcPayloadDigest)),
		time:      warc.Date(fields, gowarc.WarcDate),
		refersTo:  warc.ID(fields, gowarc.WarcRefersTo),
		continued: fields.Has(gowarc.WarcConcurrentTo),
		item:      itemOf(fields),
	}
	if r.url != "" {
		r.key = surt.Key(r.url)
	}
	if r.kind = r.kindBy(fields); !r.kind.HasPayload() {
		r.digest = cmp.Or(r.digest, warc.NormalDigest(fields.Get(gowarc.WarcBlockDigest)))
		return r
	}
	response := warc.ReadResponse(fields, block)
	r.status, r.mime = response.Status, format.Essence(response.Header.Get("Content-Type"))
	if r.digest == "" && r.kind != KindRevisit {
		r.digest = warc.SHA1Of(response.Body)
	}
	return r
}

func (r *recordRow) kindBy(fields *gowarc.WarcFields) Kind {
	switch recordType := fields.Get(gowarc.WarcType); {
	case !surt.IsWeb(r.url):
	case recordType == gowarc.Resource.String() || recordType == gowarc.Response.String():
		if warc.IsPartial(fields) {
			return KindTruncated
		}
		return KindContent
	case recordType == gowarc.Revisit.String() && warc.RepeatsPayload(fields):
		return KindRevisit
	case r.item != nil && r.item.Deleted:
		return KindDeletion
	case r.item != nil && r.refersTo == "":
		return KindMetadata
	}
	return kindNone
}

func (item *Item) addTo(r warc.Record) {
	r.Set(fieldEndpoint, item.Endpoint)
	r.Set(fieldIdentifier, (&url.URL{Path: item.Identifier}).EscapedPath())
	r.Set(fieldDatestamp, item.Datestamp.UTC().Format(time.RFC3339Nano))
	r.Set(fieldSets, strings.Join(item.Sets, " "))
	r.Set(fieldFingerprint, item.Fingerprint)
	if item.Deleted {
		r.Set(fieldStatus, statusDeleted)
	}
}

func itemOf(fields *gowarc.WarcFields) *Item {
	identifier, err := url.PathUnescape(fields.Get(fieldIdentifier))
	if err != nil || identifier == "" {
		return nil
	}
	datestamp, _ := fields.GetTime(fieldDatestamp) // a missing one only makes the item look changed
	return &Item{
		Endpoint: fields.Get(fieldEndpoint), Identifier: identifier, Datestamp: datestamp,
		Sets: strings.Fields(fields.Get(fieldSets)), Fingerprint: fields.Get(fieldFingerprint),
		Deleted: fields.Get(fieldStatus) == statusDeleted,
	}
}
