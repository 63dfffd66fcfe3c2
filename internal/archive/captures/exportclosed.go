package captures

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// fieldRedacted is on a record from which an export has removed fields, and says why.
const fieldRedacted = "Sheaf-Redacted"

// withoutClosedURLs returns a record that accompanies a capture, less the fields that name
// a closed URL, such as a request's Referer or a crawler's via. It returns nil if there are none.
func (x *Exporter) withoutClosedURLs(e, capture Entry) (*warc.Record, error) {
	if e.MIME != gowarc.ApplicationHttp && e.MIME != gowarc.ApplicationWarcFields {
		return nil, nil
	}
	stored, err := x.reader.openRecord(e.WARC, e.Offset)
	if err != nil {
		return nil, err
	}
	defer stored.Close()

	in := bufio.NewReader(stored.stream.Block)
	block := x.newBlock()
	var isChanged bool
	for isFirst := true; ; isFirst = false {
		line, err := in.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, stored.explain(err)
		}
		name, value, _ := strings.Cut(line, ":")
		isRequestLine := isFirst && e.MIME == gowarc.ApplicationHttp
		if !isRequestLine && x.rules.NamesClosed(name, strings.TrimSpace(value), capture) {
			isChanged = true
			continue
		}
		if _, err := io.WriteString(block, line); err != nil {
			return nil, err
		}
		if strings.TrimSpace(line) == "" {
			break
		}
	}
	if !isChanged {
		return nil, nil
	}
	if _, err := io.Copy(block, in); err != nil {
		return nil, err
	}
	record := warc.Record{Fields: stored.stream.Fields, Block: whole(block)}
	record.Fields.SetInt64(gowarc.ContentLength, block.Size())
	record.Fields.Delete(gowarc.WarcBlockDigest)
	record.Set(fieldRedacted, "access")
	return &record, nil
}
