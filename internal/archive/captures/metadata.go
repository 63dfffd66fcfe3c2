package captures

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
)

// More of a metadata record is not read.
const maxMetadata = 16 << 20

// Metadata is what a cooperating server said about a capture.
type Metadata struct {
	pulls.Item
	// XML is the OAI-PMH record, with any resource by reference, or the
	// ResourceSync entry.
	XML []byte
}

// Metadata returns that of a pulled capture, a deletion or a bare record, or nil.
func (r *Reader) Metadata(ctx context.Context, e Entry) (*Metadata, error) {
	if !e.Kind.HasPayload() {
		return r.metadataAt(e.WARC, e.Offset)
	}
	companion, err := r.firstEntry(ctx, "key = $1 AND time = $2 AND kind = '' AND refers_to = $3 AND refers_to != ''", e.Key, e.Time.UnixMicro(), e.ID)
	if companion == nil {
		return nil, err
	}
	return r.metadataAt(companion.WARC, companion.Offset)
}

// PulledUntil returns the server's time up to which pulls have found no change to a
// pulled capture, or zero. They store nothing for what is unchanged.
func (r *Reader) PulledUntil(ctx context.Context, e Entry) (time.Time, error) {
	metadata, err := r.Metadata(ctx, e)
	if metadata == nil || err != nil {
		return time.Time{}, err
	}
	return pulls.ConfirmedUntil(ctx, r.index, e.Collection, metadata.Item)
}

func (r *Reader) metadataAt(name string, offset int64) (*Metadata, error) {
	stored, err := r.openResponse(name, offset)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	item := itemOf(stored.fields)
	if item == nil {
		return nil, nil
	}
	record, err := io.ReadAll(io.LimitReader(stored, maxMetadata))
	return &Metadata{Item: *item, XML: record}, err
}

// Crate returns the CRATE or DIDL in the record, or nil. m may be nil.
func (m *Metadata) Crate() *crate.Item {
	if m == nil {
		return nil
	}
	_, didl, _ := bytes.Cut(m.XML, []byte("<metadata>"))
	record, err := crate.Read(bytes.NewReader(didl[:max(0, bytes.LastIndex(didl, []byte("</metadata>")))]), io.Discard)
	if err != nil {
		return nil
	}
	return &record.Item
}

// headerOver returns the recorded HTTP header, if there is one, with own's
// fields in place of its own. m may be nil.
func (m *Metadata) headerOver(own http.Header) http.Header {
	recorded := m.headers()
	if recorded == nil || recorded.Fields == nil {
		return own
	}
	maps.Copy(recorded.Fields, own)
	return recorded.Fields
}

func (m *Metadata) headers() *crate.Headers {
	if m == nil {
		return nil
	}
	// As Sheaf writes them, they can be parsed without the plugins' output.
	const closing = "</httpHeaders>"
	start := bytes.Index(m.XML, []byte("<httpHeaders "))
	end := bytes.Index(m.XML, []byte(closing))
	if 0 <= start && start < end {
		if headers, err := crate.ParseHeaders(m.XML[start : end+len(closing)]); err == nil {
			return &headers
		}
	}
	if item := m.Crate(); item != nil {
		return item.Headers
	}
	return nil
}
