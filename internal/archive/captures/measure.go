package captures

import (
	"bufio"
	"database/sql"
	"io"
	"net/http"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/store/counting"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
)

// More of a title is not kept.
const maxTitle = 1000

// measures are what the index keeps of a payload, so that a table of captures needs no
// WARC file. The title is null unless the payload is an HTML page.
type measures struct {
	size  sql.Null[int64]
	title sql.Null[string]
}

// measure reads as little of a payload as it must. statedSize is -1 if only reading it tells.
// If the payload cannot be read, there are no measures.
func measure(payload io.Reader, statedSize int64, header http.Header) (measures, error) {
	var m measures
	counted := &counting.Reader{From: payload}
	if contentType := header.Get("Content-Type"); format.IsHTML(format.Essence(contentType)) {
		m.title.Valid = true
		if content, err := decoded(counted, header); err == nil {
			m.title.V = storableTitle(htmlpage.Title(content, contentType))
		}
	}
	m.size = sql.Null[int64]{V: statedSize, Valid: true}
	if statedSize < 0 {
		_, _ = io.Copy(io.Discard, counted) // it keeps the error
		m.size.V = counted.Count
	}
	if counted.Err != nil {
		return measures{}, counted.Err
	}
	return m, nil
}

func storableTitle(title string) string {
	title = title[:min(len(title), maxTitle)]
	return strings.ToValidUTF8(strings.ReplaceAll(title, "\x00", ""), "")
}

// decoded returns a payload without its content encoding.
func decoded(payload io.Reader, header http.Header) (io.Reader, error) {
	if header.Get("Content-Encoding") == "" {
		return payload, nil
	}
	in := bufio.NewReader(payload)
	if start, _ := in.Peek(2); len(start) == 0 || contentcoding.IsUndone(header.Get("Content-Encoding"), start) {
		return in, nil
	}
	return contentcoding.Decode(in, header.Values("Content-Encoding"))
}
