package export

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/cdx"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A cdxjIndex collects the lines of an index. It must be closed.
type cdxjIndex struct {
	// captures come in order.
	captures *spool.Spool
	// unsorted has the lines that come with another key than their own: a folder alias
	// with its index page, and a POST with its URL.
	unsorted []string
}

func (x *cdxjIndex) add(e archive.Entry) error {
	if e.Method != http.MethodGet {
		x.addUnsorted(e)
		return nil
	}
	_, err := io.WriteString(x.captures, cdx.Of(e).CDXJ())
	return err
}

func (x *cdxjIndex) addUnsorted(e archive.Entry) { x.unsorted = append(x.unsorted, cdx.Of(e).CDXJ()) }

// writeTo writes all lines in order.
func (x *cdxjIndex) writeTo(w io.Writer) error {
	slices.Sort(x.unsorted)
	waiting := x.unsorted
	in, out := bufio.NewReader(x.captures.Reader()), bufio.NewWriter(w)
	for {
		line, err := in.ReadString('\n')
		isEnd := errors.Is(err, io.EOF)
		if err != nil && !isEnd {
			return err
		}
		for len(waiting) > 0 && (isEnd || waiting[0] < line) {
			_, _ = out.WriteString(waiting[0]) // Flush returns the error
			waiting = waiting[1:]
		}
		if isEnd {
			return out.Flush()
		}
		_, _ = out.WriteString(line)
	}
}

func (x *cdxjIndex) close() { x.captures.Close() }
