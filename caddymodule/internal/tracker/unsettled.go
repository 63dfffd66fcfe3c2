package tracker

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
)

// A file of this size is read only once it has settled. A smaller one is cheap to read again.
const settledSize = 1 << 20

var errUnsteady = errors.New("it is being written")

// settleTime is how long a file must go without a write. An upload often pauses
// for some seconds, but a list that is waiting cannot allow for that.
func settleTime(urgent bool) time.Duration {
	if urgent {
		return docroot.TimeGranularity
	}
	return 10 * time.Second
}

// mayRead reports whether a file is small or has settled. One from a file server
// whose clock is ahead cannot be told from a settled one.
func mayRead(signature docroot.Signature, urgent bool) bool {
	age := signature.Age()
	return signature.Size < settledSize || age > settleTime(urgent) || age < -docroot.TimeGranularity
}

// unsettled holds the files that are being written, with the time of their last write.
type unsettled struct {
	mu    sync.Mutex
	files map[string]time.Time
}

// hold takes a file's age. If that is too great to explain the trouble, it counts from now.
func (u *unsettled) hold(path string, age time.Duration, urgent bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if age < 0 || age > settleTime(urgent) {
		age = 0
	}
	if u.files == nil {
		u.files = map[string]time.Time{}
	}
	if _, isHeld := u.files[path]; isHeld || len(u.files) < maxPaths { // a rescan finds any others
		u.files[path] = time.Now().Add(-age)
	}
}

func (u *unsettled) release(path string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.files, path)
}

func (u *unsettled) paths() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Collect(maps.Keys(u.files))
}

// takeDue releases and returns the files that may have settled.
func (u *unsettled) takeDue(urgent bool) (paths []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for path, written := range u.files {
		if time.Since(written) > settleTime(urgent) {
			paths = append(paths, path)
			delete(u.files, path)
		}
	}
	return paths
}
