// Package export writes a part of an archive for other programs and for people: as a
// WARC file, a WACZ package, a BagIt bag, a CDXJ index, plain files or a table.
//
// An export holds what was selected and nothing else, and leaves out what the archive
// keeps closed. A revisit whose original is not in it is given the payload under its own
// URL. Memory does not depend on the export's size, since long lists wait in temporary files.
package export

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

var (
	// ErrNothing means that the selection has no capture that can be exported.
	ErrNothing = errors.New("no capture matches; check the collection, site and dates")
	// ErrIncomplete comes with an export that is finished, but lacks some damaged records.
	ErrIncomplete = errors.New("damaged records are left out; sheaf verify finds all such, and can repair them from a copy")
)

// Options may be zero, to export everything that is open.
type Options struct {
	archive.Selection
	// Closed is left out too, beside the archive's own closures.
	Closed *access.Rules
	// IncludeClosed is for a deposit. It takes in the closed captures and their lines of
	// the log, the closures, and operators' orders.
	IncludeClosed bool
	// Table is for [CSV], [JSONLines] and [Parquet].
	Table Table

	// Unresolved, if not nil, is told of each revisit that is left out because its
	// bytes are not in the archive.
	Unresolved func(archive.Entry)
	// Damaged, if not nil, is told of each record that is left out because it cannot be read.
	Damaged func(archive.Damage)
	// Progress, if not nil, is told how many of the selected captures have been dealt with.
	Progress func(done, total int)
}

// Exported counts what was written, and what was left out.
type Exported struct {
	Captures int `json:"captures"`
	// Originals counts the payloads that revisits needed from outside the export. A WARC, WACZ
	// or bag has them under the revisits' own URLs. A CDXJ index lacks them.
	Originals  int `json:"originals"`
	Unresolved int `json:"unresolved"`
	Closed     int `json:"closed"`
	Damaged    int `json:"damaged"`
	// Rows counts those of a table. ClosedLinks counts the links that it lacks because their targets are closed.
	Rows        int `json:"rows,omitempty"`
	ClosedLinks int `json:"closed_links,omitempty"`
}

// An exporter goes through a selection once. It must be closed.
type exporter struct {
	Options
	archive *archive.Archive
	created time.Time
	// rules is nil for a deposit.
	rules *access.Rules
	// decisions counts the closures and reopenings that there were at the start.
	decisions int
	// sizes are those of the WARC files at the start. What a running harvest adds is left out.
	sizes   map[string]int64
	spools  *spool.Pool
	records *captures.Exporter

	totals Exported
	// extents has each collection of which something was exported.
	extents map[string]*extent
}

func newExporter(ctx context.Context, a *archive.Archive, options Options) (*exporter, error) {
	x := &exporter{
		Options: options, archive: a, created: time.Now().UTC().Truncate(time.Second),
		sizes: map[string]int64{}, spools: spool.NewPool(tempDir(a)), extents: map[string]*extent{},
	}
	x.Reverse = false
	files, err := a.Files(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		x.sizes[file.Name] = file.Size
	}
	if !options.IncludeClosed {
		if err := x.readClosures(ctx); err != nil {
			return nil, err
		}
	}
	rules := captures.ExportRules{Takes: x.takes, Damaged: x.noteDamage}
	if len(x.rules.Closures()) > 0 {
		rules.NamesClosed = func(name, value string, e archive.Entry) bool {
			return x.rules.MentionedInField(name, value, e.URL, e.Time)
		}
	}
	x.records = captures.NewExporter(x.reader(), rules, x.spools)
	return x, nil
}

func (x *exporter) readClosures(ctx context.Context) error {
	history, err := access.History(ctx, x.archive)
	if err != nil {
		return err
	}
	x.decisions = len(history)
	stored, err := access.Of(ctx, x.archive)
	x.rules = stored.With(x.Closed)
	return err
}

// tempDir prefers the archive's own, since the system's is often memory.
func tempDir(a *archive.Archive) string {
	dir := archivestore.Of(a).TempDir()
	probe, err := os.MkdirTemp(dir, "export")
	if err != nil || os.Remove(probe) != nil {
		return ""
	}
	return dir
}

func (x *exporter) close() { x.records.Close() }

func (x *exporter) reader() *captures.Reader { return archivestore.Of(x.archive).Captures }

func (x *exporter) isClosed(e archive.Entry) bool {
	closed, _ := x.rules.Closed(e.Key, e.Time)
	return closed
}

func (x *exporter) existed(e archive.Entry) bool { return e.Offset < x.sizes[e.WARC] }

func (x *exporter) takes(e archive.Entry) bool { return x.Has(e) && x.existed(e) && !x.isClosed(e) }

func (x *exporter) noteDamage(record archive.Entry, cause error) {
	x.totals.Damaged++
	if x.Damaged != nil {
		x.Damaged(archive.Damage{File: record.WARC, Offset: record.Offset, URL: record.URL, Reason: cause.Error()})
	}
}

// unlessDamaged is for a record that its capture can do without.
func (x *exporter) unlessDamaged(record archive.Entry, err error) error {
	if errors.Is(err, captures.ErrDamaged) {
		x.noteDamage(record, err)
		return nil
	}
	return err
}

// run has write make one export.
func run(ctx context.Context, a *archive.Archive, options Options, write func(*exporter) error) (Exported, error) {
	x, err := newExporter(ctx, a, options)
	if err != nil {
		return Exported{}, err
	}
	defer x.close()
	if err := write(x); err != nil {
		return x.totals, err
	}
	if x.totals.Damaged > 0 {
		return x.totals, ErrIncomplete
	}
	return x.totals, nil
}
