package archive

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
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
	*i = Imported{i.Records + other.Records, i.Captures + other.Captures, i.Held + other.Held, i.Damaged + other.Damaged, append(i.WARCs, other.WARCs...)}
}

// Import copies the new records of a WARC, ARC or WACZ file into the archive, each
// as one gzip member. A sound WARC file that is compressed so stays the same byte
// for byte. It is an error if no record can be read. Imports take turns.
func (a *Archive) Import(ctx context.Context, file string, options ImportOptions) (Imported, error) {
	options.Collection = cmp.Or(options.Collection, DefaultCollection)
	if err := CheckCollection(options.Collection); err != nil {
		return Imported{}, err
	}
	turn, err := a.awaitLock(ctx, importLock)
	if err != nil {
		return Imported{}, err
	}
	defer turn.Close()
	if a.backend != nil {
		return a.importToCluster(ctx, file, options)
	}
	held, err := a.prepare(ctx, "SELECT true FROM records WHERE key = ? AND time = ? AND id = ? AND url = ? AND digest = ? AND kind = ? LIMIT 1")
	if err != nil {
		return Imported{}, err
	}
	defer held.own.Close()
	i := &importer{archive: a, options: options, held: held, spools: spool.NewPool(a.TempDir()), totals: Imported{WARCs: []string{}}}
	// An import that was killed while this one waited has left a file half indexed.
	if err = i.finishEarlier(ctx); err == nil {
		err = i.source(ctx, file)
	}
	return i.totals, err
}

type importer struct {
	archive *Archive
	options ImportOptions
	held    lookup
	spools  *spool.Pool
	encoder warc.Encoder
	totals  Imported
}

func (i *importer) finishEarlier(ctx context.Context) error {
	names, err := i.archive.unindexedNames(ctx)
	for _, name := range names {
		if err == nil && isImported(name) {
			err = i.archive.indexFile(ctx, name)
		}
	}
	return err
}

func (i *importer) damage(d Damage) {
	if i.totals.Damaged++; i.options.Damaged != nil {
		i.options.Damaged(d)
	}
}

// records imports one WARC or ARC file, which label names in messages. The copy
// gets its name only once it is whole and synced, and is then indexed like any
// file that the index lacks.
func (i *importer) records(ctx context.Context, label, baseName string, content *io.SectionReader) error {
	draft, err := os.Create(filepath.Join(i.archive.TempDir(), "import"+warcSuffix))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStorage, err)
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	out := bufio.NewWriterSize(draft, 256<<10)
	found, err := i.copyNew(ctx, out, label, content)
	if err != nil {
		return err
	}
	if found.Records == found.descriptions {
		i.totals.Held += found.Held
		if found.Records+found.Held == 0 {
			return fmt.Errorf("%s has no record that can be read; name a WARC, ARC or WACZ file, plain or compressed with gzip", label)
		}
		return nil
	}
	name, err := i.archive.freeImportName(ctx, i.options.Collection, baseName)
	if err == nil {
		err = out.Flush()
	}
	if err == nil {
		err = cmp.Or(draft.Sync(), draft.Close())
	}
	if err == nil {
		err = moveIn(draft.Name(), i.archive.warcPath(name))
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStorage, err)
	}
	found.WARCs = []string{name}
	i.totals.Add(found.Imported)
	return i.archive.indexFile(ctx, name)
}

type copied struct {
	Imported
	// descriptions are warcinfo records, which alone are no reason to keep a file.
	descriptions int
}

func (i *importer) copyNew(ctx context.Context, out io.Writer, label string, content *io.SectionReader) (c copied, err error) {
	for found, err := range warc.Scan(content, 0, i.spools) {
		if ctx.Err() != nil {
			return c, ctx.Err()
		} else if errors.Is(err, spool.ErrWrite) {
			return c, fmt.Errorf("%w: %w", ErrStorage, err)
		}
		if err == nil && !i.options.IgnoreDigests {
			_, err = found.CheckDigest()
		}
		if err != nil {
			i.damage(damageOf(label, found, err))
			continue
		}
		row, isHeld := rowOf(found.Fields, found.Open()), false
		if found.Fields.Get(gowarc.WarcType) == gowarc.Warcinfo.String() {
			c.descriptions++
		} else if isHeld, err = valueOf[bool](context.WithoutCancel(ctx), i.held, row.key, row.time.UnixMicro(), row.id, row.url, row.digest, string(row.kind)); err != nil {
			return c, err
		}
		if isHeld {
			c.Held++
			continue
		}
		if err := i.encoder.Copy(out, found, content); err != nil {
			return c, fmt.Errorf("%w: %w", ErrStorage, err)
		}
		if c.Records++; row.kind.HasPayload() {
			c.Captures++
		}
	}
	return c, nil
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
		d.Reason += "; --ignore-digests takes it all the same"
	}
	return d
}
