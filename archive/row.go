package archive

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
	"github.com/sheaf-archive/sheaf/internal/format"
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

// role is what a record says of its URL.
type role string

const (
	roleNone      role = ""
	roleContent   role = "content"
	roleTruncated role = "truncated"
	roleRevisit   role = "revisit"
	roleMetadata  role = "metadata" // with no resource beside it
	roleDeletion  role = "deletion"
)

// recordRow is a record's line in the index.
type recordRow struct {
	warc.Place
	id, url, mime, digest, refersTo string

	role   role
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
		id:        fields.Get(gowarc.WarcRecordID),
		url:       fields.Get(gowarc.WarcTargetURI),
		mime:      format.Essence(fields.Get(gowarc.ContentType)),
		digest:    cmp.Or(fields.Get(gowarc.WarcPayloadDigest), fields.Get(gowarc.WarcBlockDigest)),
		refersTo:  fields.Get(gowarc.WarcRefersTo),
		continued: fields.Has(gowarc.WarcConcurrentTo),
		item:      itemOf(fields),
	}
	r.time, _ = fields.GetTime(gowarc.WarcDate) // it has been validated
	switch fields.Get(gowarc.WarcType) {
	case gowarc.Resource.String(), gowarc.Response.String():
		if r.role = roleContent; fields.Has(gowarc.WarcTruncated) {
			r.role = roleTruncated
		}
	case gowarc.Revisit.String():
		r.role = roleRevisit
	case gowarc.Metadata.String():
		if r.item != nil && r.item.Deleted {
			r.role = roleDeletion
		} else if r.item != nil && r.refersTo == "" {
			r.role = roleMetadata
		}
		return r
	default:
		return r
	}
	r.status = http.StatusOK
	if warc.IsHTTP(fields) {
		if resp, err := http.ReadResponse(bufio.NewReader(block), nil); err == nil { //nolint:bodyclose // closing would read it all
			r.status, r.mime = resp.StatusCode, format.Essence(resp.Header.Get("Content-Type"))
		}
	}
	return r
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
