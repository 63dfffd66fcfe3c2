package captures

import (
	"errors"
	"io"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A PayloadSeeker reads a large payload from any offset, without reading what comes before.
type PayloadSeeker struct {
	*warc.Seeker
	record *storedRecord
}

// SeekerOf returns nil unless the record with a response's payload has a seek table.
// The result works until the next call of Payload, Content or Close.
func SeekerOf(r *Response) *PayloadSeeker {
	record := r.open.record
	if record.stream == nil {
		return nil
	}
	seeker := record.stream.Seeker(io.NewSectionReader(record.file, r.Original.Offset, r.Original.Length), r.open.http)
	if seeker == nil {
		return nil
	}
	return &PayloadSeeker{Seeker: seeker, record: record}
}

func (s *PayloadSeeker) Read(p []byte) (int, error) {
	n, err := s.Seeker.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, s.record.explain(err)
}
