package newfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/store/newfile"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func wantFiles(t *testing.T, dir string, want testkit.Files) {
	t.Helper()
	if differences := testkit.ReadFiles(t, dir).Diff(want); differences != nil {
		t.Errorf("in the folder: %q", differences)
	}
}

func TestAFileIsWholeOrAbsentAndReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "out")
	fault := errors.New("the disk is full")
	err := newfile.Write(name, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return fault
	})
	if !errors.Is(err, fault) {
		t.Errorf("a failed write: %v", err)
	}
	wantFiles(t, dir, testkit.Files{})

	err = newfile.Write(name, func(io.Writer) error {
		return newfile.Write(name, func(w io.Writer) error {
			_, err := io.WriteString(w, "quicker")
			return err
		})
	})
	if err == nil || !strings.Contains(err.Error(), "exists") {
		t.Errorf("the slower of two: %v", err)
	}
	wantFiles(t, dir, testkit.Files{"out": "quicker"})
}

func TestAFolderIsFilledAtOnceAndClearsWhatAKillLeft(t *testing.T) {
	for _, exists := range []bool{false, true} {
		dir := testkit.Files{"out.sheaf-part/content/stale": "of a killed process"}.Write(t, t.TempDir())
		name := filepath.Join(dir, "out")
		if exists {
			testkit.Must(t, os.Mkdir(name, 0o700))
		}
		folder, err := newfile.NewFolder(name)
		testkit.Must(t, err)
		testkit.Files{"a/b": "new"}.Write(t, folder.Dir())
		if early, _ := os.ReadDir(name); len(early) > 0 {
			t.Errorf("it has %v before it is published", early)
		}
		if _, err := newfile.NewFolder(name); err == nil || !strings.Contains(err.Error(), "another process") {
			t.Errorf("a second writer: %v", err)
		}
		testkit.Must(t, folder.Publish())
		folder.Close()
		wantFiles(t, dir, testkit.Files{"out/a/b": "new"})
	}
}
