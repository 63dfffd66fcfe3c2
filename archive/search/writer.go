package search

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A batch is committed when it reaches any of these.
const (
	batchCaptures = 8000
	batchWords    = 4_000_000
	batchLinks    = 200_000
	batchTime     = 5 * time.Second
)

// The writer remembers this many links and labels, and then starts afresh. To
// index a link again does no harm: it replaces itself.
const remembered = 500_000

// A writer puts tasks into the index, in the order in which they were planned.
type writer struct {
	*Index
	committed func(Progress)
	progress  Progress

	labels  map[string]label
	written map[int64]struct{}
	batch   *batch
}

type batch struct {
	*database.Transaction
	totals
	progress         Progress
	began            time.Time
	words            int
	added            []byte
	links            map[int64]string
	offsets          map[string]int64
	title, body, url *tally
}

// write commits what it has even if ctx ends.
func (w *writer) write(working context.Context, tasks <-chan *task) (err error) {
	ctx := context.WithoutCancel(working)
	w.labels, w.written = map[string]label{}, map[int64]struct{}{}
	for t := range tasks {
		if t.read != nil {
			<-t.read
		}
		if err = cmp.Or(t.err, working.Err()); err != nil {
			break
		}
		b := w.begin(ctx)
		if w.add(ctx, t); b.Err() != nil || len(b.added) >= batchCaptures*rowSize || b.words >= batchWords || len(b.links) >= batchLinks || time.Since(b.began) >= batchTime {
			if err := w.commit(ctx); err != nil {
				return err
			}
		}
	}
	if commitErr := w.commit(ctx); commitErr != nil {
		return commitErr
	}
	return err
}

func (w *writer) begin(ctx context.Context) *batch {
	if w.batch == nil {
		b := &batch{Transaction: database.Begin(ctx, w.db), progress: w.progress, began: time.Now(), links: map[int64]string{}, offsets: map[string]int64{}}
		b.Exec(ctx, "PRAGMA cache_size = -65536")
		b.Find(ctx, selectTotals, 0, b.fields()...)
		b.title, b.body, b.url = &tally{field: fieldTitle, first: b.contents}, &tally{field: fieldBody, first: b.contents}, &tally{field: fieldURL, first: b.pages}
		w.batch = b
	}
	return w.batch
}

func (w *writer) add(ctx context.Context, t *task) {
	b, e := w.batch, t.entry
	if t.waited {
		b.Exec(ctx, "DELETE FROM waiting WHERE warc = ? AND offset = ?", e.WARC, e.Offset)
	} else {
		b.offsets[e.WARC], b.progress.Bytes = t.to, b.progress.Bytes+t.to-t.from
	}
	if t.problem != "" {
		c := t.capture()
		b.Exec(ctx, "INSERT INTO skipped VALUES (?, ?, ?, ?, ?)", c.URL, c.Time.UnixMicro(), c.WARC, c.Offset, t.problem)
		b.progress.Skipped++
	}
	switch t.action {
	case actionWait:
		b.Exec(ctx, "INSERT OR IGNORE INTO waiting VALUES (?, ?)", e.WARC, e.Offset)
	case actionIndex:
		w.addRow(ctx, e, w.content(ctx, t), false)
		b.progress.Captures++
	case actionIndexRendering:
		w.addRendering(ctx, t)
	}
}

func (w *writer) addRow(ctx context.Context, e archive.Entry, payload content, isRendered bool) {
	c := capture{
		micros: e.Time.UnixMicro(), target: intake.TargetOf(e.Key), page: w.page(ctx, e.Key, e.URL), site: w.label(ctx, labelSite, intake.SiteOf(e.URL)),
		content: payload.id, titleWords: payload.titleWords, bodyWords: payload.bodyWords, mime: payload.mime, format: payload.format,
		offset: e.Offset, warc: w.label(ctx, labelWARC, e.WARC), collection: w.label(ctx, labelCollection, e.Collection),
	}
	if isRendered {
		c.target |= renderedBit
	}
	w.batch.added = appendRow(w.batch.added, c)
	w.batch.captures++
}

func (w *writer) label(ctx context.Context, kind labelKind, name string) label {
	name = string(rune(kind)) + name
	id, known := w.labels[name]
	if !known && !w.batch.Find(ctx, "SELECT id FROM labels WHERE name = ?", name, &id) {
		// Not in one statement, whose savepoint would make FTS5 flush a tiny segment.
		w.batch.Find(ctx, "SELECT coalesce(max(id) + ?, 0) FROM labels", 1, &id)
		w.batch.Exec(ctx, "INSERT INTO labels VALUES (?, ?)", id, name)
	}
	w.labels[name] = id
	return id
}

func (w *writer) page(ctx context.Context, key, address string) (id uint32) {
	if b := w.batch; !b.Find(ctx, "SELECT id FROM pages WHERE key = ?", key, &id) {
		id = uint32(b.pages)
		b.pages++
		b.Exec(ctx, "INSERT INTO pages VALUES (?, ?)", key, id)
		b.insert(ctx, b.url, intake.TokensOf(query.URLText(address)))
	}
	return id
}

// A content is one payload.
type content struct {
	id                    uint32
	mime, format          label
	titleWords, bodyWords uint16
}

func (w *writer) content(ctx context.Context, t *task) (c content) {
	b, d := w.batch, t.Document
	if t.read == nil {
		b.Find(ctx, "SELECT id, type, format, title_words, body_words FROM contents WHERE fingerprint = ?", t.fingerprint[:], &c.id, &c.mime, &c.format, &c.titleWords, &c.bodyWords)
		return c
	}
	c = content{uint32(b.contents), w.label(ctx, labelType, d.MIME), w.label(ctx, labelFormat, d.PUID), uint16(t.Title.Count), uint16(min(t.Body.Count, math.MaxUint16))}
	b.Exec(ctx, "INSERT INTO contents VALUES (?, ?, ?, ?, ?, ?)", t.fingerprint[:], c.id, c.mime, c.format, c.titleWords, c.bodyWords)
	b.insert(ctx, b.title, t.Title)
	b.insert(ctx, b.body, t.Body)
	if !d.IsCheap {
		b.Exec(ctx, "INSERT INTO texts VALUES (?, ?, ?)", c.id, d.Title, w.packer.EncodeAll([]byte(d.Text), []byte{}))
	}
	w.addLinks(ctx, t.Links)
	b.contents, b.titleWords, b.bodyWords = b.contents+1, b.titleWords+int64(c.titleWords), b.bodyWords+int64(c.bodyWords)
	b.progress.Extracted++
	return c
}

// addLinks takes those of the capture that is about to be added.
func (w *writer) addLinks(ctx context.Context, links []intake.Link) {
	var added []byte
	for _, l := range links {
		if _, written := w.written[l.ID]; !written {
			w.written[l.ID] = struct{}{}
			w.batch.links[l.ID] = l.Tokens
			added = binary.LittleEndian.AppendUint64(added, uint64(l.ID))
		}
	}
	if len(added) > 0 {
		w.batch.Exec(ctx, "INSERT INTO link_origins VALUES (?, ?)", w.batch.captures, added)
	}
}

// insert gives a field its next row.
func (b *batch) insert(ctx context.Context, t *tally, text intake.Tokens) {
	if row := t.add(text.Joined); text.Count > 0 {
		b.Exec(ctx, "INSERT INTO "+string(t.field)+" (rowid, tokens) VALUES (?, ?)", row, text.Joined)
	}
	b.words += text.Count
}

func (w *writer) commit(ctx context.Context) error {
	b := w.batch
	if w.batch = nil; b == nil {
		return nil
	}
	// FTS5 starts a new segment whenever a row's number goes down.
	for _, id := range slices.Sorted(maps.Keys(b.links)) {
		b.Exec(ctx, "INSERT INTO links (rowid, tokens) VALUES (?, ?)", id, b.links[id])
	}
	for _, t := range []*tally{b.title, b.body, b.url} {
		for token, counts := range t.common() {
			b.Exec(ctx, "INSERT INTO common VALUES (?, ?, ?, ?)", string(t.field), token, t.first, w.packer.EncodeAll(counts, nil))
		}
	}
	for name, offset := range b.offsets {
		b.Exec(ctx, "INSERT OR REPLACE INTO sources VALUES (?, ?)", name, offset)
	}
	if len(b.added) > 0 {
		b.Exec(ctx, "INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?)", b.batch+1, b.captures, b.contents, b.pages, b.titleWords, b.bodyWords, b.added)
	}
	if err := b.Commit(); err != nil {
		return err
	}
	if len(w.written)+len(w.labels) > remembered {
		clear(w.written)
		clear(w.labels)
	}
	if w.progress = b.progress; w.committed != nil {
		w.committed(w.progress)
	}
	return nil
}

// finish gives back the room that merging has freed.
func (w *writer) finish(ctx context.Context, imported int64) error {
	if _, err := w.db.ExecContext(ctx, "UPDATE state SET imported = ?", imported); err != nil {
		return err
	}
	_, err := w.db.ExecContext(ctx, "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(passive)")
	return err
}
