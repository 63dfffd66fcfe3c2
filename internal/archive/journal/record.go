package journal

import (
	"context"
	"crypto/rand"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// KindLog is that of the crawl log's records. They are large, so their payloads are
// applied to the log's own tables and not kept in the index.
const KindLog = "log"

// The target is no web address, so no replay tool answers a request with the record.
const (
	targetPrefix = "metadata://journal.sheaf.invalid/"
	contentType  = "application/x-ndjson"

	fieldArchive  = "Sheaf-Archive"
	fieldSequence = "Sheaf-Sequence"
	fieldSubject  = "Sheaf-Subject"
)

// A Record is one WARC record of a journal.
type Record struct {
	ID   string
	Kind string
	Time time.Time
	// Place is zero in a record that is only made for an export.
	Place
	// Subject is the ID of a log's harvest or of the last of some orders, or the time of a campaign's status.
	Subject int64
	// Payload has a line of JSON for each value.
	Payload *io.SectionReader
}

// NewRecord returns a record with a new ID and the present time.
func NewRecord(kind string, payload *io.SectionReader) Record {
	id := uuid.Must(uuid.NewRandomFromReader(rand.Reader))
	return Record{ID: "<" + id.URN() + ">", Kind: kind, Time: time.Now().Truncate(time.Microsecond), Payload: payload}
}

// WARC returns the record as it is written.
func (r Record) WARC() warc.Record {
	record := warc.New(gowarc.Metadata, r.Time, r.Payload)
	record.Set(gowarc.WarcRecordID, r.ID)
	record.Set(gowarc.WarcTargetURI, targetPrefix+r.Kind)
	record.Set(gowarc.ContentType, contentType)
	record.Set(fieldArchive, r.Archive)
	if r.Sequence != 0 {
		record.Fields.SetInt64(fieldSequence, r.Sequence)
	}
	if r.Subject != 0 {
		record.Fields.SetInt64(fieldSubject, r.Subject)
	}
	return record
}

// Read is the reverse of Record.WARC. It reports false for any other record.
func Read(record warc.Record) (Record, bool) {
	fields := record.Fields
	kind, isJournal := strings.CutPrefix(warc.URI(fields, gowarc.WarcTargetURI), targetPrefix)
	sequence, _ := strconv.ParseInt(fields.Get(fieldSequence), 10, 64) // 0 if it has none
	subject, _ := strconv.ParseInt(fields.Get(fieldSubject), 10, 64)
	return Record{
		ID: warc.ID(fields, gowarc.WarcRecordID), Kind: kind, Time: warc.Date(fields, gowarc.WarcDate),
		Place: Place{Archive: fields.Get(fieldArchive), Sequence: sequence}, Subject: subject, Payload: record.Block,
	}, isJournal
}

// Change returns what lists the record in the table journal. It reads the payload at once.
func (r Record) Change() (index.Change, error) {
	var payload []byte
	var err error
	if r.Kind != KindLog {
		payload, err = io.ReadAll(io.NewSectionReader(r.Payload, 0, r.Payload.Size()))
	}
	return index.Exec("INSERT INTO journal VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
		r.ID, r.Sequence, r.Kind, r.Subject, r.Time.UnixMicro(), string(payload)), err
}

// Replay is Change for a record that was found in a file. It also makes effects, unless
// the record has taken effect before.
func (r Record) Replay(effects ...index.Change) (index.Change, error) {
	list, err := r.Change()
	id, sequence := r.ID, r.Sequence
	return func(ctx context.Context, t *database.Transaction) {
		var isListed bool
		if t.Find(ctx, "SELECT true FROM journal WHERE id = $1", id, &isListed) {
			return
		}
		list(ctx, t)
		t.Exec(ctx, "UPDATE journal_head SET sequence = $1 WHERE sequence < $1", sequence)
		for _, effect := range effects {
			effect(ctx, t)
		}
	}, err
}

const selectRecords = "SELECT id, sequence, kind, subject, time, payload FROM journal WHERE "

func scanRecord(row index.Row, r *Record) error {
	var micros int64
	var payload string
	err := row.Scan(&r.ID, &r.Sequence, &r.Kind, &r.Subject, &micros, &payload)
	r.Time = time.UnixMicro(micros).UTC()
	r.Payload = io.NewSectionReader(strings.NewReader(payload), 0, int64(len(payload)))
	return err
}
