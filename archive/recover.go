package archive

import (
	"bufio"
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
)

// recover deals with the files that no living Writer has and the index does not
// know to their end.
func (a *Archive) recover(ctx context.Context) error {
	names, err := a.warcNames()
	if err != nil {
		return err
	}
	indexed, err := a.indexedSizes(ctx)
	if err != nil {
		return err
	}
	// Names begin with the time, and of two versions of an item the later must win.
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })
	for _, name := range names {
		if _, known := indexed[name]; known {
			if _, err := os.Stat(a.warcPath(name) + openSuffix); err != nil {
				continue
			}
		}
		if err := a.recoverIfOrphaned(ctx, name); err != nil {
			return fmt.Errorf("recovering %s: %w", name, err)
		}
	}
	return nil
}

func (a *Archive) recoverIfOrphaned(ctx context.Context, name string) (err error) {
	writer := a.lock(tokenOf(name))
	if orphaned, err := writer.TryLock(); !orphaned {
		return err
	}
	defer func() { err = errors.Join(err, retire(writer)) }()

	// Read only now: its writer may have committed more just before it ended.
	row := warcRow{name: name, collection: DefaultCollection}
	if err := unlessNoRows(a.index.QueryRowContext(ctx, "SELECT size FROM warcs WHERE name = ?", name).Scan(&row.size)); err != nil {
		return err
	}
	file, size, unfinished, err := a.openWARC(name)
	if err != nil {
		return err
	}
	if unfinished {
		err = syncFile(file.Name())
	}
	var stop error
	if err == nil {
		stop, err = a.indexRest(ctx, warc.NewReader(file, size), &row, size)
	}
	// Only a record that is plainly cut off is sure to be worth nothing.
	if err == nil && unfinished && stop != nil && !errors.Is(stop, io.ErrUnexpectedEOF) {
		err = a.setAside(name, io.NewSectionReader(file, row.size, size-row.size))
	}
	if err = errors.Join(err, file.Close()); err != nil || !unfinished {
		return err
	}
	return a.cutAndFinish(name, min(row.size, size))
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
			err = a.commit(ctx, indexRecords(*row, rows, 0))
			rows, whole = nil, 0
		}
	}
	if err == nil && whole > 0 {
		err = a.commit(ctx, indexRecords(*row, rows[:whole], 0))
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
