package captures

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// Described is what is known of one capture's payload. It is zero for an entry with none.
type Described struct {
	// Subject has the payload's digest and served type. It is the capture itself or,
	// for a 304, the one that was confirmed.
	Subject Entry
	// Unreadable is an ErrDamaged or an ErrNoOriginal if the Subject cannot be found.
	Unreadable error
	// Server is zero unless the Subject was pulled with a CRATE of these very bytes.
	Server description.Summary
	// Archive is nil until the archive has described the payload.
	Archive *StoredDescription
}

// A StoredDescription is a CRATE that an archive has made.
type StoredDescription struct {
	WARC   string
	Offset int64
	Time   time.Time
	// Imported says that another archive may have made it.
	Imported bool

	row descriptionRow
}

// Summary has no SHA256.
func (d *StoredDescription) Summary() description.Summary {
	if d == nil {
		return description.Summary{}
	}
	summary := description.Summary{Type: d.row.mime, Facts: d.facts()}
	_ = json.Unmarshal([]byte(d.row.runs), &summary.Runs) // if it is damaged, the plugins run again
	return summary
}

func (d *StoredDescription) facts() (facts description.Facts) {
	if d != nil && json.Unmarshal([]byte(d.row.facts), &facts) == nil {
		facts.Maker = description.MakerArchive
	}
	return facts
}

// Facts merges what the archive has found with what the server has said.
func (d Described) Facts() description.Facts {
	return description.Merge(d.Archive.facts(), d.Server.Facts)
}

// Facts returns those of each of a page of entries.
func (r *Reader) Facts(ctx context.Context, entries []Entry) ([]description.Facts, error) {
	described, err := r.Described(ctx, entries)
	facts := make([]description.Facts, len(described))
	for i, d := range described {
		facts[i] = d.Facts()
	}
	return facts, err
}

// Described looks up each of a page of entries.
func (r *Reader) Described(ctx context.Context, entries []Entry) ([]Described, error) {
	described := make([]Described, len(entries))
	for i, e := range entries {
		switch {
		case !e.Kind.HasPayload():
		case i > 0 && repeats(e, described[i-1].Subject):
			described[i].Subject = described[i-1].Subject
		default:
			subject, err := r.subject(ctx, e)
			if errors.Is(err, ErrDamaged) || errors.Is(err, ErrNoOriginal) {
				described[i].Unreadable = err
				continue
			}
			if err != nil {
				return nil, err
			}
			described[i].Subject = subject
		}
	}
	if err := r.addArchiveDescriptions(ctx, described); err != nil {
		return nil, err
	}
	if err := r.addServerDescriptions(ctx, described); err != nil {
		return nil, err
	}
	return described, nil
}

// repeats spares the 304s in a URL's history a look-up each.
func repeats(e, previous Entry) bool {
	isSame := e.URL == previous.URL && e.Digest == previous.Digest && e.Collection == previous.Collection
	return isSame && e.Status == http.StatusNotModified && previous.Status == http.StatusOK
}

func (r *Reader) subject(ctx context.Context, e Entry) (Entry, error) {
	if e.Kind != KindRevisit {
		return e, nil
	}
	isNotModified := e.Status == http.StatusNotModified
	namesPayload := e.Digest != "" && !warc.IsOfNothing(e.Digest)
	if namesPayload && isNotModified {
		confirmed, err := r.confirmedBy(ctx, e, e.Digest)
		if err != nil {
			return Entry{}, err
		}
		if confirmed != nil {
			e = *confirmed
			isNotModified = false
		}
	}
	if namesPayload && !isNotModified && (e.Kind != KindRevisit || e.MIME != format.Unknown) {
		return e, nil
	}
	// Another program's revisit may state neither the digest nor the type.
	response, err := r.Response(ctx, e)
	if err != nil {
		return Entry{}, err
	}
	e.Digest = response.Original.Digest
	e.MIME = format.Essence(response.Header.Get("Content-Type"))
	return e, response.Close()
}

func (r *Reader) addArchiveDescriptions(ctx context.Context, described []Described) error {
	keys := make([]PayloadKey, len(described))
	for i, d := range described {
		if d.Subject.Kind.HasPayload() {
			keys[i] = PayloadKeyOf(d.Subject)
		}
	}
	scan := func(row index.Row, d *StoredDescription) error {
		var micros int64
		err := row.Scan(&d.row.payload, &d.WARC, &d.Offset, &micros, &d.Imported, &d.row.mime, &d.row.runs, &d.row.facts)
		d.Time = time.UnixMicro(micros).UTC()
		return err
	}
	stored, err := allOfList(ctx, r, scan, index.DescriptionsOfPayloads, keys)
	if err != nil {
		return err
	}
	latest := make(map[PayloadKey]*StoredDescription, len(stored))
	for i := range stored {
		if d := &stored[i]; d.replaces(latest[d.row.payload]) {
			latest[d.row.payload] = d
		}
	}
	for i, key := range keys {
		described[i].Archive = latest[key]
	}
	return nil
}

// replaces puts our own before an imported one, whose date may be anything.
func (d *StoredDescription) replaces(other *StoredDescription) bool {
	switch {
	case other == nil:
		return true
	case d.Imported != other.Imported:
		return other.Imported
	}
	return d.Time.After(other.Time)
}

// allOfList runs a statement whose argument is a list in JSON.
func allOfList[T, Item any](ctx context.Context, r *Reader, scan func(index.Row, *T) error, s index.Statement, list []Item) (all []T, _ error) {
	if len(list) == 0 {
		return nil, nil
	}
	encoded, err := json.Marshal(list)
	if err != nil {
		return nil, err
	}
	err = r.index.Attempt(ctx, func(ctx context.Context) (err error) {
		all, err = index.AllPrepared(ctx, r.index, scan, index.SharedSQL(r.index.SQL(s)), string(encoded))
		return err
	})
	return all, err
}

// addServerDescriptions relies on a pulled CRATE being the record after its capture's.
func (r *Reader) addServerDescriptions(ctx context.Context, described []Described) error {
	places := make([][2]int64, len(described))
	for i, d := range described {
		places[i] = [2]int64{d.Subject.file, d.Subject.Offset + d.Subject.Length}
	}
	type companion struct {
		position int
		refersTo string
	}
	scan := func(row index.Row, c *companion) error { return row.Scan(&c.position, &c.refersTo) }
	companions, err := allOfList(ctx, r, scan, index.MetadataAtPlaces, places)
	if err != nil {
		return err
	}
	for _, c := range companions {
		d := &described[c.position]
		if c.refersTo != d.Subject.ID {
			continue
		}
		if d.Server, err = r.serverSummary(d.Subject); err != nil {
			return err
		}
	}
	return nil
}

// serverSummary counts a damaged CRATE as none.
func (r *Reader) serverSummary(subject Entry) (description.Summary, error) {
	stored, err := r.openRecord(subject.WARC, subject.Offset+subject.Length)
	if errors.Is(err, ErrDamaged) {
		return description.Summary{}, nil
	}
	if err != nil {
		return description.Summary{}, err
	}
	defer stored.Close()
	if !stored.stream.Fields.Has(fieldIdentifier) {
		return description.Summary{}, nil
	}
	summary := description.Summarize(stored.stream.Block, description.MakerServer)
	// A page that changes by itself may have come with other bytes than were described.
	if !strings.EqualFold("sha256:"+summary.SHA256, subject.Digest) {
		summary = description.Summary{}
	}
	return summary, stored.file.failure
}

// ReadDescription returns a CRATE that an archive has made. The error may be ErrDamaged.
func (r *Reader) ReadDescription(d *StoredDescription) (crate.Item, error) {
	stored, err := r.openRecord(d.WARC, d.Offset)
	if err != nil {
		return crate.Item{}, err
	}
	defer stored.Close()
	record, err := crate.Read(stored.stream.Block, io.Discard)
	if err != nil {
		return crate.Item{}, stored.explain(err)
	}
	return record.Item, nil
}
