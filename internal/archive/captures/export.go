package captures

import (
	"context"
	"errors"
	"io"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// An Exporter remembers this many originals. To forget one costs a second reading,
// or a second copy of its payload.
const rememberedOriginals = 4096

// An ExportRecord is one of a capture's records, in the shape that other programs need.
type ExportRecord struct {
	// Entry is the stored record's or, for one that is added, the capture's with no Kind.
	// For a folder alias it is a revisit of the folder's URL.
	Entry Entry
	// IsAlias says that it only shows the capture at its folder's URL.
	IsAlias bool
	// IsFilledIn says that it was a revisit, and now has the payload. Entry then
	// describes the new record.
	IsFilledIn bool

	// rewritten is nil if the stored record is to be copied as it is.
	rewritten *warc.Record
	// stored has the bytes of a small record, which have been checked.
	stored []byte
}

// ExportRules say what an export may hold.
type ExportRules struct {
	// Takes reports whether a capture is in the export.
	Takes func(Entry) bool
	// NamesClosed reports whether a header field of a capture names a closed URL.
	// It is nil if nothing is closed.
	NamesClosed func(name, value string, capture Entry) bool
	// Damaged is told of each record that is left out of a capture which can do without it.
	Damaged func(record Entry, cause error)
}

// An Exporter turns captures into records that stand on their own. It takes them in
// the order of key and time, is for one goroutine, and must be closed.
type Exporter struct {
	reader  *Reader
	rules   ExportRules
	spools  *spool.Pool
	encoder warc.Encoder

	// blocks belong to the records that were last returned.
	blocks []*spool.Spool
	// given has the records of the latest key and time, which two captures may share.
	given  map[recordPlace]bool
	latest Entry
	// sound has the originals that were found undamaged.
	sound *lru.Cache[recordPlace, bool]
	// standIns has the records that were filled in with an original's payload.
	standIns *lru.Cache[standInKey, Entry]
	// described has the payloads whose descriptions have been given.
	described *lru.Cache[PayloadKey, bool]
	// hasDescriptions is nil until the index has been asked.
	hasDescriptions *bool
}

func (e Entry) place() recordPlace { return recordPlace{e.WARC, e.Offset} }

// NewExporter keeps large blocks in spools.
func NewExporter(r *Reader, rules ExportRules, spools *spool.Pool) *Exporter {
	x := &Exporter{reader: r, rules: rules, spools: spools, encoder: warc.Encoder{Spools: spools}, given: map[recordPlace]bool{}}
	x.sound, _ = lru.New[recordPlace, bool](rememberedOriginals) // it fails only for a bad size
	x.standIns, _ = lru.New[standInKey, Entry](rememberedOriginals)
	x.described, _ = lru.New[PayloadKey, bool](rememberedOriginals)
	return x
}

// Close frees the records that were last returned.
func (x *Exporter) Close() {
	for _, block := range x.blocks {
		block.Close()
	}
	x.blocks = nil
}

func (x *Exporter) newBlock() *spool.Spool {
	block := x.spools.New()
	x.blocks = append(x.blocks, block)
	return block
}

// Records returns an entry's record, those that accompany it and any more that are named.
// They are good until the next call. With an ErrDamaged or an ErrNoOriginal the entry
// cannot be exported, but the next may.
func (x *Exporter) Records(ctx context.Context, e Entry, more []Entry) ([]ExportRecord, error) {
	x.Close()
	if e.Key != x.latest.Key || !e.Time.Equal(x.latest.Time) {
		clear(x.given)
	}
	x.latest = e

	stored, err := x.reader.Records(ctx, e)
	if err != nil {
		return nil, err
	}
	stored, err = x.reader.withOwnRequest(ctx, e, stored)
	if err != nil {
		return nil, err
	}
	stored = slices.DeleteFunc(append(stored, more...), func(record Entry) bool { return x.given[record.place()] })
	records, err := x.prepareAll(ctx, stored, e)
	if err == nil && e.Kind == KindRevisit {
		err = x.resolveRevisit(ctx, e, records)
	}
	if err != nil {
		return nil, err
	}
	for _, record := range stored {
		x.given[record.place()] = true
	}
	description, err := x.descriptionOf(ctx, e)
	return append(records, description...), err
}

func (x *Exporter) prepareAll(ctx context.Context, stored []Entry, capture Entry) ([]ExportRecord, error) {
	// Without its own record, nothing else of a capture is wanted.
	own, err := x.prepare(ctx, capture, capture)
	if err != nil {
		return nil, err
	}
	var records []ExportRecord
	for _, record := range stored {
		if record.Is(capture) {
			records = append(records, own...)
			continue
		}
		prepared, err := x.prepare(ctx, record, capture)
		// Without its request, the answer to a POST would pass for that to a GET.
		if errors.Is(err, ErrDamaged) && record.isPlainGET() {
			x.rules.Damaged(record, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		records = append(records, prepared...)
	}
	return records, nil
}

func (x *Exporter) prepare(ctx context.Context, stored, capture Entry) ([]ExportRecord, error) {
	content, err := x.reader.checkRecord(stored)
	if err != nil {
		return nil, err
	}
	records, err := x.reader.reshape(ctx, stored, capture)
	if err != nil {
		return nil, err
	}
	first := &records[0]
	first.stored = content
	if x.rules.NamesClosed != nil && first.rewritten == nil && first.Entry.Kind == kindNone {
		first.rewritten, err = x.withoutClosedURLs(stored, capture)
	}
	return records, err
}

// Write writes a record as one gzip member. After an error, which is never an ErrDamaged, w has a part of it.
func (x *Exporter) Write(ctx context.Context, w io.Writer, record ExportRecord) error {
	switch {
	case record.rewritten != nil:
		return x.encoder.Encode(w, *record.rewritten)
	case record.stored != nil:
		_, err := w.Write(record.stored)
		return err
	}
	return x.reader.CopyRecord(ctx, w, record.Entry)
}

// CheckOriginal returns an ErrDamaged if a record that holds a payload is not what was indexed.
func (x *Exporter) CheckOriginal(original Entry) error {
	if _, isSound := x.sound.Get(original.place()); isSound {
		return nil
	}
	if _, err := x.reader.checkRecord(original); err != nil {
		return err
	}
	x.sound.Add(original.place(), true)
	return nil
}
