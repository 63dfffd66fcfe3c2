package captures

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// WARC fields of our own, on a metadata record with a CRATE.
const (
	// fieldMadeBy is a description.Maker.
	fieldMadeBy = "Sheaf-Made-By"
	// These two name the payload of a CRATE that an archive has made.
	fieldDescribedDigest = "Sheaf-Described-Digest"
	fieldDescribedType   = "Sheaf-Described-Type"
)

// A PayloadKey is the same for the captures that share a description: those with
// one payload digest and one served type, since plugins go by both.
type PayloadKey string

// PayloadKeyOf takes a [Described]'s Subject.
func PayloadKeyOf(subject Entry) PayloadKey { return payloadKey(subject.Digest, subject.MIME) }

func payloadKey(digest, mime string) PayloadKey {
	sum := sha256.Sum256([]byte(digest + " " + mime))
	return PayloadKey(hex.EncodeToString(sum[:16]))
}

// descriptionRecord returns the record of a CRATE that the archive has made of a capture.
func descriptionRecord(subject Entry, item crate.Item, at time.Time) warc.Record {
	item.Identifier = subject.URL
	item.Ref = subject.URL
	r := warc.New(gowarc.Metadata, at, whole(bytes.NewReader(item.XML())))
	r.Set(gowarc.WarcTargetURI, metadataPrefix+subject.URL)
	r.Set(gowarc.ContentType, xmlType)
	r.Set(gowarc.WarcRefersTo, subject.ID)
	r.Set(fieldMadeBy, string(description.MakerArchive))
	r.Set(fieldDescribedDigest, subject.Digest)
	r.Set(fieldDescribedType, subject.MIME)
	return r
}

// AppendDescription writes a CRATE that the archive has made of a [Described]'s Subject.
// It replaces any earlier one, so it must repeat the results that still hold.
func (a *Appender) AppendDescription(subject Entry, item crate.Item) error {
	return a.appendRecords([]warc.Record{descriptionRecord(subject, item, time.Now())})
}

// A descriptionRow is a row of the table descriptions, less the record's place and time.
type descriptionRow struct {
	payload           PayloadKey
	mime, runs, facts string
}

// descriptionRowOf returns nil for a record that is no description.
func descriptionRowOf(fields *gowarc.WarcFields, block io.Reader) *descriptionRow {
	if !isType(fields, gowarc.Metadata) || !fields.Has(fieldDescribedDigest) {
		return nil
	}
	summary := description.Summarize(block, description.MakerArchive)
	// They have only strings and finite numbers.
	runs, _ := json.Marshal(summary.Runs)
	facts, _ := json.Marshal(summary.Facts)
	return &descriptionRow{
		payload: payloadKey(fields.Get(fieldDescribedDigest), fields.Get(fieldDescribedType)),
		mime:    summary.Type,
		runs:    string(runs),
		facts:   string(facts),
	}
}

func (d *descriptionRow) insert(ctx context.Context, t *database.Transaction, fileID int64, record recordRow) {
	t.Exec(ctx, "INSERT INTO descriptions VALUES (?, ?, ?, ?, ?, ?, ?)",
		string(d.payload), fileID, record.place.Offset, record.time.UnixMicro(), d.mime, d.runs, d.facts)
}
