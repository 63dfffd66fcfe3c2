package captures

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// Repair restores a finished WARC file with the help of a second copy of the
// archive. Each record comes from whichever has it as the index describes it, so
// both may be damaged, in different places. The damaged file is kept under salvage.
func Repair(ctx context.Context, r *Reader, name string, second filestore.Store, tempDir string) error {
	if _, unfinished, _ := r.warcs.Stat(name); unfinished {
		return errors.New("it is not finished; run sheaf index, which finishes the files of a killed harvest")
	}
	store := r.warcs.Store()
	storedName := filestore.StoredName(name)
	repaired, err := os.CreateTemp(tempDir, "repair")
	if err != nil {
		return err
	}
	defer os.Remove(repaired.Name())
	defer repaired.Close()
	copies := []io.ReaderAt{filestore.OpenStored(ctx, store, storedName), filestore.OpenStored(ctx, second, storedName)}
	secondSize, _ := second.Size(ctx, storedName) // assemble reports a copy that cannot be read
	if err := assemble(repaired, r.indexedRows(ctx, name), copies, secondSize); err != nil {
		return fmt.Errorf("%s does not help: %w", second.Locate(storedName), err)
	}
	if err := repaired.Close(); err != nil {
		return err
	}
	if err := keepDamaged(ctx, store, name, tempDir); err != nil {
		return err
	}
	return store.Put(ctx, storedName, repaired.Name())
}

func undescribed(offset int64) error {
	return fmt.Errorf("the index does not describe the record at offset %d; put that file in place by hand, and run sheaf index --rebuild", offset)
}

// assemble writes each record from the first copy that has it undamaged. The
// rows must describe at least minSize bytes, without a gap.
func assemble(file io.Writer, rows iter.Seq2[recordRow, error], copies []io.ReaderAt, minSize int64) error {
	out := bufio.NewWriterSize(file, 256<<10)
	var end int64
	for row, err := range rows {
		if err != nil {
			return err
		}
		if row.place.Offset != end {
			return undescribed(end)
		}
		sound, err := soundCopy(copies, row.place)
		if err != nil {
			return err
		}
		if _, err := io.Copy(out, io.NewSectionReader(sound, row.place.Offset, row.place.Length)); err != nil {
			return err
		}
		end = row.place.End()
	}
	if end == 0 {
		return errors.New("the index does not describe the file")
	}
	if end < minSize {
		return undescribed(end)
	}
	return out.Flush()
}

func soundCopy(copies []io.ReaderAt, place warc.Place) (_ io.ReaderAt, err error) {
	for _, file := range copies {
		var matches bool
		matches, err = matchesPlace(file, place, nil)
		if matches {
			return file, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("its record at offset %d is damaged too", place.Offset))
}

// matchesPlace reports whether a file has the bytes that were indexed. buffer may be nil.
func matchesPlace(file io.ReaderAt, place warc.Place, buffer []byte) (bool, error) {
	crc := crc32.NewIEEE()
	size, err := io.CopyBuffer(crc, io.NewSectionReader(file, place.Offset, place.Length), buffer)
	return err == nil && size == place.Length && crc.Sum32() == place.CRC, err
}

// keepDamaged copies a file to the folder salvage, unless it is missing.
func keepDamaged(ctx context.Context, store filestore.Store, name, tempDir string) error {
	kept, err := os.CreateTemp(tempDir, "repair")
	if err != nil {
		return err
	}
	defer os.Remove(kept.Name())
	defer kept.Close()
	damaged := filestore.OpenStored(ctx, store, filestore.StoredName(name))
	_, err = io.Copy(kept, io.NewSectionReader(damaged, 0, math.MaxInt64))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := kept.Close(); err != nil {
		return err
	}
	keptName := fmt.Sprintf("%s/%s-%s.damaged", filestore.SalvageDir, time.Now().UTC().Format("20060102150405"), path.Base(name))
	return store.Put(ctx, keptName, kept.Name())
}
