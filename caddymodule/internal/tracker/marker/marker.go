// Package marker reads change markers: files or folders that a site changes
// whenever any of its pages does.
package marker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// State sums up some markers. The zero State is unknown, and equals no other.
type State struct {
	sum   [sha256.Size]byte
	known bool
}

// Unchanged reports whether the markers are surely as they were before.
func (s State) Unchanged(before State) bool { return s.known && s == before }

// Read returns the state of the markers. If one has only just changed, it waits
// until a further change would show in its times. Without markers, or while they
// keep changing, the state is unknown.
func Read(ctx context.Context, paths []string) (State, error) {
	if len(paths) == 0 {
		return State{}, nil
	}
	state, age, err := readOnce(paths)
	if err != nil || age >= docroot.TimeGranularity {
		return state, err
	}
	if err := wait.For(ctx, docroot.TimeGranularity-max(age, 0)); err != nil {
		return State{}, err
	}
	later, _, err := readOnce(paths)
	if !later.Unchanged(state) {
		return State{}, err
	}
	return later, nil
}

// readOnce also returns the time since the last change.
func readOnce(paths []string) (State, time.Duration, error) {
	sum, age := sha256.New(), docroot.TimeGranularity
	note := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		signature := docroot.SignatureOf(info)
		age = min(age, signature.Age())
		_, err = fmt.Fprintln(sum, name, signature)
		return err
	}
	for _, path := range paths {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil {
			err = checkReadable(resolved)
		}
		if err == nil {
			err = filepath.WalkDir(resolved, note)
		}
		if err != nil {
			return State{}, 0, fmt.Errorf("change_marker %s: %w", path, err)
		}
	}
	return State{sum: [sha256.Size]byte(sum.Sum(nil)), known: true}, age, nil
}

func checkReadable(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is neither a file nor a folder", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return file.Close()
}
