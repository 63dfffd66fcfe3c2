package archive

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// recover deals with the files that no living Writer has and the index does not
// know to their end.
func (a *Archive) recover(ctx context.Context) error {
	names, err := a.unindexedNames(ctx)
	for _, name := range names {
		if err := a.recoverIfOrphaned(ctx, name); err != nil {
			return fmt.Errorf("recovering %s: %w", name, err)
		}
	}
	return err
}

// unindexedNames lists the files that are open, or longer than the index knows.
func (a *Archive) unindexedNames(ctx context.Context) ([]string, error) {
	names, err := a.warcNames(ctx)
	if err != nil {
		return nil, err
	}
	indexed, err := a.indexedSizes(ctx)
	if err != nil {
		return nil, err
	}
	// Names begin with the time, and of two versions of an item the later must win.
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })
	return slices.DeleteFunc(names, func(name string) bool {
		finished, err := os.Stat(a.warcPath(name))
		return err == nil && finished.Size() <= indexed[name]
	}), nil
}

func (a *Archive) recoverIfOrphaned(ctx context.Context, name string) (err error) {
	writer := a.lock(tokenOf(name))
	if orphaned, err := writer.TryLock(); !orphaned {
		return err
	}
	defer func() { err = errors.Join(err, retire(writer)) }()

	// Its size is read only now: its writer may have committed more just before it ended.
	return a.indexFile(ctx, name)
}

// indexFile indexes what the index lacks of a file, and finishes it if it is open.
func (a *Archive) indexFile(ctx context.Context, name string) error {
	row := warcRow{name: name, collection: collectionByName(name)}
	if err := unlessNoRows(a.index.QueryRowContext(ctx, "SELECT size, collection FROM warcs WHERE name = ?", name).Scan(&row.size, &row.collection)); err != nil {
		return err
	}
	file, size, unfinished, err := a.openWARC(name)
	if err != nil {
		return err
	}
	if !unfinished {
		return errors.Join(a.indexFinished(ctx, io.NewSectionReader(file, 0, size), row), file.Close())
	}
	var stop error
	if err = syncFile(file.Name()); err == nil {
		stop, err = a.indexRest(ctx, warc.NewReader(file, size), &row, size)
	}
	// Only a record that is plainly cut off is sure to be worth nothing.
	if err == nil && stop != nil && !errors.Is(stop, io.ErrUnexpectedEOF) {
		err = a.setAside(name, io.NewSectionReader(file, row.size, size-row.size))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return a.cutAndFinish(name, min(row.size, size))
}

// indexFinished passes over damage, which Verify then finds as a gap.
func (a *Archive) indexFinished(ctx context.Context, file *io.SectionReader, row warcRow) error {
	var rows []recordRow
	for found, err := range warc.Scan(file, row.size, spool.NewPool(a.TempDir())) {
		if ctx.Err() != nil || errors.Is(err, spool.ErrWrite) {
			return cmp.Or(ctx.Err(), err)
		} else if err != nil || !found.IsMember {
			continue
		}
		if found.Fields.Get(gowarc.WarcType) == gowarc.Warcinfo.String() && !isImported(row.name) {
			row.collection = collectionIn(found.Open())
		}
		rows = append(rows, rowOf(found.Fields, found.Open()))
		rows[len(rows)-1].Place, row.size = found.Place, found.End()
		if len(rows) == commitChanges {
			if err := commit(ctx, a.index, indexRecords(row, rows, 0)); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return commit(ctx, a.index, indexRecords(row, rows, 0))
}

// indexRest indexes whole captures from row.size on, and moves row.size past
// them. stop is the damage at which it had to end, if any.
func (a *Archive) indexRest(ctx context.Context, reader *warc.Reader, row *warcRow, size int64) (stop, err error) {
	var rows []recordRow
	whole := 0
	for offset := row.size; offset < size && err == nil; {
		var found recordRow
		var place warc.Place
		place, stop = reader.At(offset, func(fields *gowarc.WarcFields, block io.Reader) error {
			if fields.Get(gowarc.WarcType) == gowarc.Warcinfo.String() {
				row.collection = collectionIn(block)
			}
			found = rowOf(fields, block)
			return nil
		})
		if stop != nil {
			break
		}
		found.Place, offset = place, place.End()
		if rows = append(rows, found); !found.continued {
			whole, row.size = len(rows), offset
		}
		if whole >= commitChanges {
			err = commit(ctx, a.index, indexRecords(*row, rows, 0))
			rows, whole = nil, 0
		}
	}
	if err == nil && whole > 0 {
		err = commit(ctx, a.index, indexRecords(*row, rows[:whole], 0))
	}
	return stop, err
}

func collectionIn(warcinfo io.Reader) string {
	for lines := bufio.NewScanner(warcinfo); lines.Scan(); {
		if name, found := strings.CutPrefix(lines.Text(), collectionKey+": "); found {
			return name
		}
	}
	return DefaultCollection
}

func (a *Archive) setAside(name string, tail io.Reader) error {
	dir := filepath.Join(a.dir, salvageDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	kept, err := os.Create(filepath.Join(dir, path.Base(name)+".tail"))
	if err != nil {
		return err
	}
	_, err = io.Copy(kept, tail)
	return errors.Join(err, kept.Sync(), kept.Close())
}

func (a *Archive) cutAndFinish(name string, size int64) error {
	unfinished := a.warcPath(name) + openSuffix
	if size == 0 {
		return os.Remove(unfinished)
	}
	if err := errors.Join(os.Truncate(unfinished, size), syncFile(unfinished)); err != nil {
		return err
	}
	return finishWARC(a.warcPath(name))
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
