package captures

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// ImportOptions may be zero.
type ImportOptions struct {
	Collection string
	// IgnoreDigests takes records that do not have the digests they state.
	IgnoreDigests bool
	// Damaged, if not nil, is told of each record that is left out.
	Damaged func(Damage)
}

// Imported counts what an import found.
type Imported struct {
	// Records were added, and Captures are those among them that can be replayed.
	Records  int `json:"records"`
	Captures int `json:"captures"`
	// Held were in the archive already, in whichever collection.
	Held    int `json:"held"`
	Damaged int `json:"damaged"`
	// WARCs are the files that were made, under the folder warcs.
	WARCs []string `json:"warcs"`
}

// Add counts another import in.
func (i *Imported) Add(other Imported) {
	i.Records += other.Records
	i.Captures += other.Captures
	i.Held += other.Held
	i.Damaged += other.Damaged
	i.WARCs = append(i.WARCs, other.WARCs...)
}

// An Importer copies the new records of one WARC, ARC or WACZ file into a local archive.
type Importer struct {
	indexer *Indexer
	lookups *index.Lookups
	// published reads the cluster if the archive is a draft, and is otherwise nil.
	published *Reader
	options   ImportOptions

	tempDir string
	spools  *spool.Pool
	encoder warc.Encoder
	totals  Imported
}

// NewImporter takes nil for published unless the archive is a draft of a cluster's.
// options must name a collection.
func NewImporter(indexer *Indexer, lookups *index.Lookups, published *Reader, options ImportOptions) *Importer {
	tempDir := indexer.warcs.Folder.Locate(filestore.TempDir)
	spools := spool.NewPool(tempDir)
	return &Importer{
		indexer: indexer, lookups: lookups, published: published, options: options,
		tempDir: tempDir, spools: spools, encoder: warc.Encoder{Spools: spools}, totals: Imported{WARCs: []string{}},
	}
}

// Import returns what it has added even with an error. The caller must hold the
// lock locks.Import.
func (i *Importer) Import(ctx context.Context, file string) (Imported, error) {
	if err := i.finishEarlier(ctx); err != nil {
		return i.totals, err
	}
	err := i.source(ctx, file)
	return i.totals, err
}

// finishEarlier is for an import that was killed while this one waited for the
// lock, and has left a file half indexed.
func (i *Importer) finishEarlier(ctx context.Context) error {
	names, err := i.indexer.unindexedNames(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !isImported(name) {
			continue
		}
		if err := i.indexer.indexFile(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (i *Importer) damage(d Damage) {
	i.totals.Damaged++
	if i.options.Damaged != nil {
		i.options.Damaged(d)
	}
}

func storageError(err error) error { return fmt.Errorf("%w: %w", filestore.ErrStorage, err) }

// records imports one WARC or ARC file, which label names in messages. The copy
// gets its name only once it is whole and synced, and is then indexed like any
// file that the index lacks.
func (i *Importer) records(ctx context.Context, label, baseName string, content *io.SectionReader) error {
	temp, err := os.Create(filepath.Join(i.tempDir, "import"+filestore.WARCSuffix))
	if err != nil {
		return storageError(err)
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	out := bufio.NewWriterSize(temp, 256<<10)
	found, warcinfos, err := i.copyNew(ctx, out, label, content)
	if err != nil {
		return err
	}
	if found.Records+found.Held == 0 {
		return fmt.Errorf("%s has no record that can be read; name a WARC, ARC or WACZ file, plain or compressed with gzip", label)
	}
	if found.Records == warcinfos { // which alone are no reason to keep a file
		i.totals.Held += found.Held
		return nil
	}
	if err := out.Flush(); err != nil {
		return storageError(err)
	}
	name, err := i.moveIn(ctx, temp, baseName)
	if err != nil {
		return storageError(err)
	}
	found.WARCs = []string{name}
	i.totals.Add(found)
	return i.indexer.indexFile(ctx, name)
}

// moveIn closes a finished copy, and gives it a name in the archive.
func (i *Importer) moveIn(ctx context.Context, temp *os.File, baseName string) (name string, err error) {
	if err := temp.Sync(); err != nil {
		return "", err
	}
	if err := temp.Close(); err != nil {
		return "", err
	}
	name, err = i.freeName(ctx, baseName)
	if err != nil {
		return "", err
	}
	return name, filestore.Move(temp.Name(), i.indexer.warcs.Locate(name))
}

// copyNew copies the sound records that the archive lacks, and every warcinfo.
func (i *Importer) copyNew(ctx context.Context, out io.Writer, label string, content *io.SectionReader) (totals Imported, warcinfos int, err error) {
	for found, err := range warc.Scan(content, 0, i.spools) {
		if ctx.Err() != nil {
			return Imported{}, 0, ctx.Err()
		}
		if errors.Is(err, spool.ErrWrite) {
			return Imported{}, 0, storageError(err)
		}
		if err == nil && !i.options.IgnoreDigests {
			_, err = found.CheckDigest()
		}
		if err != nil {
			i.damage(damageOf(label, found, err))
			continue
		}
		if isType(found.Fields, gowarc.Warcinfo) {
			warcinfos++
		}
		if err := i.copyIfNew(ctx, out, found, content, &totals); err != nil {
			return Imported{}, 0, err
		}
	}
	return totals, warcinfos, nil
}

func (i *Importer) copyIfNew(ctx context.Context, out io.Writer, found warc.Found, content *io.SectionReader, totals *Imported) error {
	const query index.SharedSQL = `SELECT true FROM records WHERE key = $1 AND time = $2 AND id = $3 AND url = $4
		AND (digest = $5 AND kind = $6 OR $7 AND kind = 'revisit' OR $8 AND kind IN ('content', 'truncated')) LIMIT 1`
	row := rowOf(found.Fields, found.Open())
	// A revisit and the record that an export has made of it are one capture.
	isFilledIn, isRevisit := found.Fields.Has(fieldFilledIn), row.kind == KindRevisit && row.id != ""
	var isStored bool
	if !isType(found.Fields, gowarc.Warcinfo) {
		_, err := i.lookups.Find(ctx, index.Into(&isStored), query, row.key, row.time.UnixMicro(), row.id, row.url, row.digest, string(row.kind), isFilledIn, isRevisit)
		if err != nil {
			return err
		}
	}
	if isStored {
		totals.Held++
		return nil
	}
	if err := i.encoder.Copy(out, found, content); err != nil {
		return storageError(err)
	}
	totals.Records++
	if row.kind.HasPayload() {
		totals.Captures++
	}
	return nil
}

func damageOf(label string, found warc.Found, err error) Damage {
	d := Damage{File: label, Offset: found.Offset, Reason: err.Error()}
	if found.Fields != nil {
		d.URL = warc.URI(found.Fields, gowarc.WarcTargetURI)
	}
	if found.Inside > 0 {
		d.Reason += fmt.Sprintf(", at byte %d of what is compressed there", found.Inside)
	}
	if errors.Is(err, warc.ErrDigest) {
		d.Reason += "; --ignore-digests imports it anyway"
	}
	return d
}
