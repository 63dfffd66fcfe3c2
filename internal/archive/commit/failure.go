package commit

import (
	"fmt"
	"sync/atomic"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
)

// A Failure keeps the first storage error of a run. After one, the run writes
// nothing more. It may be shared between goroutines.
type Failure struct {
	dir   string
	first atomic.Pointer[error]
}

// NewFailure takes the archive's folder, for its message.
func NewFailure(dir string) *Failure { return &Failure{dir: dir} }

// Record keeps err if it is the first, and returns Err. It ignores nil.
func (f *Failure) Record(err error) error {
	if err != nil && f.Err() == nil {
		wrapped := fmt.Errorf("%w %s: %w", filestore.ErrStorage, f.dir, err)
		f.first.CompareAndSwap(nil, &wrapped)
	}
	return f.Err()
}

// Err returns the first error, as a filestore.ErrStorage, or nil.
func (f *Failure) Err() error {
	if first := f.first.Load(); first != nil {
		return *first
	}
	return nil
}
