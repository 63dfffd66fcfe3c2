//go:build linux

// Package cms starts a private WordPress or DokuWiki for a test, from the files
// of Debian's packages.
//
// Each site has its own copy of the files and its own php-fpm, on a Unix socket.
// The test supplies the web server. The sites cannot open network connections or
// send mail, and their processes end with the test.
//
// Paths of pages and files are relative to the web root, without a leading
// slash, as in testkit.Archived.
package cms

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

//go:embed php
var scripts embed.FS

// script returns a file of the php folder.
func script(tb testing.TB, name string) string {
	tb.Helper()
	content, err := scripts.ReadFile("php/" + name)
	testkit.Must(tb, err)
	return string(content)
}

// requirePackage skips the test unless a Debian package has installed path.
func requirePackage(tb testing.TB, name, path string) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it starts a CMS")
	}
	_, err := os.Stat(path)
	if err != nil {
		testkit.SkipOrFail(tb, "needs "+path+", from Debian's "+name)
	}
}

// newFolder returns a temporary folder whose name is short enough for a socket.
func newFolder(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "sheaf-cms")
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, os.RemoveAll(dir)) })
	return dir
}

// copyTree copies a file or folder, except for the source paths in skip. It
// follows symbolic links, so that nothing in the copy leads back to the system.
func copyTree(from, to string, skip ...string) error {
	if slices.Contains(skip, from) {
		return nil
	}
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a link into a package that is not installed
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return copyFile(from, to)
	}

	err = os.MkdirAll(to, 0o755)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		err = copyTree(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), skip...)
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o644)
}
