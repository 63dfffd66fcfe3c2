package export

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/cdx"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// CDXJ writes a sorted index that points into the archive's own WARC files.
func CDXJ(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	return run(ctx, a, options, func(x *exporter) error {
		index := newCDXJIndex(x.spools)
		defer index.close()
		if err := x.each(ctx, func(e archive.Entry) error { return x.list(ctx, index, e) }); err != nil {
			return err
		}
		return index.writeTo(w)
	})
}

// list adds a capture to an index where it lies in the archive.
func (x *exporter) list(ctx context.Context, index *cdxjIndex, e archive.Entry) error {
	if !e.Kind.HasPayload() {
		return nil
	}
	original, err := x.archive.Original(ctx, e)
	if err != nil {
		return err
	}
	alias, err := x.reader().FolderAlias(ctx, e)
	if err != nil {
		return err
	}
	if !original.Is(e) && !x.takes(original) {
		x.totals.Originals++
	}
	if alias != nil {
		if err := index.addUnsorted(*alias); err != nil {
			return err
		}
	}
	return index.add(e)
}

// This many bytes of lines are sorted in memory.
const maxUnsorted = 4 << 20

// A cdxjIndex collects the lines of an index. It must be closed.
type cdxjIndex struct {
	// captures come in order.
	captures *spool.Spool

	// unsorted has the lines that come with another key than their own: a folder alias
	// with its index page, and a POST with its URL.
	unsorted     []string
	unsortedSize int
	// runs are the parts of spilled, each of which is in order.
	spilled *spool.Spool
	runs    []io.Reader
}

func newCDXJIndex(spools *spool.Pool) *cdxjIndex {
	return &cdxjIndex{captures: spools.New(), spilled: spools.New()}
}

func (x *cdxjIndex) close() {
	x.captures.Close()
	x.spilled.Close()
}

func (x *cdxjIndex) add(e archive.Entry) error {
	if e.Method != http.MethodGet {
		return x.addUnsorted(e)
	}
	_, err := io.WriteString(x.captures, cdx.Of(e).CDXJ())
	return err
}

func (x *cdxjIndex) addUnsorted(e archive.Entry) error {
	line := cdx.Of(e).CDXJ()
	x.unsorted = append(x.unsorted, line)
	x.unsortedSize += len(line)
	if x.unsortedSize < maxUnsorted {
		return nil
	}
	return x.spill()
}

func (x *cdxjIndex) spill() error {
	slices.Sort(x.unsorted)
	x.runs = append(x.runs, io.NewSectionReader(x.spilled, x.spilled.Size(), int64(x.unsortedSize)))
	_, err := io.WriteString(x.spilled, strings.Join(x.unsorted, ""))
	x.unsorted = nil
	x.unsortedSize = 0
	return err
}

// A cursor is the next line of a run.
type cursor struct {
	line string
	rest *bufio.Reader
}

// writeTo merges all lines in order.
func (x *cdxjIndex) writeTo(w io.Writer) error {
	if err := x.spill(); err != nil {
		return err
	}
	var cursors []cursor // in the order of their lines
	advance := func(run *bufio.Reader) error {
		line, err := run.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		at, _ := slices.BinarySearchFunc(cursors, line, func(c cursor, line string) int { return strings.Compare(c.line, line) })
		cursors = slices.Insert(cursors, at, cursor{line, run})
		return err
	}
	for _, run := range append(x.runs, x.captures.Reader()) {
		if err := advance(bufio.NewReader(run)); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(w)
	for len(cursors) > 0 {
		first := cursors[0]
		cursors = slices.Delete(cursors, 0, 1)
		if _, err := out.WriteString(first.line); err != nil {
			return err
		}
		if err := advance(first.rest); err != nil {
			return err
		}
	}
	return out.Flush()
}
