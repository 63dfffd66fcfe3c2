package tracker

import (
	"os"
	"sync"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
)

// A steadyFile reads a file for as long as it keeps a signature, and so its
// digest. It is opened at the first read, which cached results never make.
type steadyFile struct {
	root      *docroot.Root
	path      string
	signature docroot.Signature

	opening sync.Once
	file    *os.File
	err     error
}

func (s *steadyFile) ReadAt(p []byte, offset int64) (int, error) {
	s.opening.Do(func() { s.file, s.err = s.root.Open(s.path) })
	if s.err != nil {
		return 0, errUnsteady // its own error would tell the path on disk
	}
	n, readErr := s.file.ReadAt(p, offset)
	if info, err := s.file.Stat(); err != nil || docroot.SignatureOf(info) != s.signature {
		return 0, errUnsteady
	}
	return n, readErr
}

func (s *steadyFile) close() {
	s.opening.Do(func() { s.err = os.ErrClosed })
	if s.file != nil {
		_ = s.file.Close() // it was only read
	}
}
