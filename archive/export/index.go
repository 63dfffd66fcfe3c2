package export

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/cdx"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A cdxjIndex collects the lines of an index. It must be closed.
type cdxjIndex struct {
	// captures come in order. A folder alias comes with its index page, which sorts later.
	captures *spool.Spool
	aliases  []string
}

func (x *cdxjIndex) add(e archive.Entry) error {
	_, err := io.WriteString(x.captures, cdx.Of(e).CDXJ())
	return err
}

func (x *cdxjIndex) addAlias(e archive.Entry) { x.aliases = append(x.aliases, cdx.Of(e).CDXJ()) }

// writeTo writes all lines in order.
func (x *cdxjIndex) writeTo(w io.Writer) error {
	aliases := slices.Sorted(slices.Values(x.aliases))
	in, out := bufio.NewReader(x.captures.Reader()), bufio.NewWriter(w)
	for {
		line, err := in.ReadString('\n')
		isEnd := errors.Is(err, io.EOF)
		if err != nil && !isEnd {
			return err
		}
		for len(aliases) > 0 && (isEnd || aliases[0] < line) {
			_, _ = out.WriteString(aliases[0]) // Flush returns the error
			aliases = aliases[1:]
		}
		if isEnd {
			return out.Flush()
		}
		_, _ = out.WriteString(line)
	}
}

func (x *cdxjIndex) close() { x.captures.Close() }
