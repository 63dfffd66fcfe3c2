package captures

import (
	"net/url"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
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

// WARC fields of our own, on a revisit.
const (
	// fieldResponseStatus says that the server answered 304.
	fieldResponseStatus = "Sheaf-Response-Status"
	// fieldAliasOf has the index page for which a folder alias stands.
	fieldAliasOf = "Sheaf-Alias-Of"
)

// fieldFilledIn is on a record that an export has made of a revisit and its original's
// payload. It has the revisit's profile.
const fieldFilledIn = "Sheaf-Filled-In"

// fieldCertificateFault is on a response that came with a bad certificate.
const fieldCertificateFault = "Sheaf-Certificate-Fault"

func addItem(r warc.Record, item *pulls.Item) {
	r.Set(fieldEndpoint, item.Endpoint)
	r.Set(fieldIdentifier, (&url.URL{Path: item.Identifier}).EscapedPath())
	r.Set(fieldDatestamp, item.Datestamp.UTC().Format(time.RFC3339Nano))
	r.Set(fieldSets, strings.Join(item.Sets, " "))
	r.Set(fieldFingerprint, item.Fingerprint)
	if item.Deleted {
		r.Set(fieldStatus, statusDeleted)
	}
}

func itemOf(fields *gowarc.WarcFields) *pulls.Item {
	identifier, err := url.PathUnescape(fields.Get(fieldIdentifier))
	if err != nil || identifier == "" {
		return nil
	}
	datestamp, _ := fields.GetTime(fieldDatestamp) // a missing one only makes the item look changed
	return &pulls.Item{
		Endpoint: fields.Get(fieldEndpoint), Identifier: identifier, Datestamp: datestamp,
		Sets: strings.Fields(fields.Get(fieldSets)), Fingerprint: fields.Get(fieldFingerprint),
		Deleted: fields.Get(fieldStatus) == statusDeleted,
	}
}
