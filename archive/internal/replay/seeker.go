package replay

import (
	"errors"
	"io"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// What a content encoding may expand to when it is undone for a client.
const maxDecoded = 4 << 30

// A seeker seeks in a compressed record by its seek table, and otherwise by reading.
type seeker struct {
	open func() (io.Reader, error)
	// direct, if not nil, is used instead of open.
	direct *captures.PayloadSeeker
	// size is -1 until it is known.
	size int64
	// err is the first fault of the record.
	err error

	reader io.Reader
	// read is how far reader has got, and wanted where the next Read begins.
	read, wanted int64
}

func (s *seeker) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += s.wanted
	case io.SeekEnd:
		if s.size < 0 {
			if _, err := io.Copy(io.Discard, struct{ io.Reader }{s}); err != nil {
				return 0, err
			}
			s.size = s.read
		}
		offset += s.size
	}
	s.wanted = offset
	return offset, nil
}

func (s *seeker) Read(p []byte) (n int, err error) {
	if s.direct != nil {
		s.direct.MoveTo(s.wanted)
		s.reader = s.direct
		s.read = s.wanted
	}
	if s.reader == nil || s.wanted < s.read {
		s.read = 0
		s.reader, err = s.open()
	}
	if err == nil {
		var skipped int64
		skipped, err = io.CopyN(io.Discard, s.reader, s.wanted-s.read)
		s.read += skipped
	}
	if err == nil {
		n, err = s.reader.Read(p)
		s.read, s.wanted = s.read+int64(n), s.wanted+int64(n)
	}
	if s.size < 0 && s.read > maxDecoded {
		err = errors.New("the content expands beyond 4 GiB")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}
