// Package testkit holds what the tests of several packages need.
package testkit

import (
	"archive/zip"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// SkipOrFail skips, unless the environment promises that everything is installed.
func SkipOrFail(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("SHEAF_TEST_NO_SKIP") != "" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// Slow keeps a test that takes seconds out of the quick check, go test -short.
func Slow(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("too slow for -short")
	}
}

// Program returns the path of an outside program, or skips the test.
func Program(tb testing.TB, name, from string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		SkipOrFail(tb, "needs "+name+", from "+from)
	}
	return path
}

// PythonDocs returns the folder of a real site, or skips the test.
func PythonDocs(tb testing.TB) string {
	tb.Helper()
	return packagedSite(tb, "/usr/share/doc/python3.11/html", "python3.11-doc")
}

// SQLiteDocs returns the folder of a real site with smaller pages, or skips the test.
func SQLiteDocs(tb testing.TB) string {
	tb.Helper()
	return packagedSite(tb, "/usr/share/doc/sqlite3", "sqlite3-doc")
}

func packagedSite(tb testing.TB, dir, debianPackage string) string {
	tb.Helper()
	if _, err := os.Stat(filepath.Join(dir, "index.html")); err != nil {
		SkipOrFail(tb, "needs the site in Debian's "+debianPackage)
	}
	return dir
}

// BuildSheaf returns the path of the program, for a benchmark outside its own package.
func BuildSheaf(tb testing.TB) (program string) {
	tb.Helper()
	program = filepath.Join(tb.TempDir(), "sheaf")
	build := exec.CommandContext(tb.Context(), "go", "build", "-o", program, "./cmd/sheaf")
	build.Dir = Root(tb)
	if said, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, said)
	}
	return program
}

// Root returns the project's root folder.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	Must(tb, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	tb.Fatal("no go.mod above the working directory")
	return ""
}

// Shared returns a path in the folder of outside data beside the project, or
// skips the test. That data belongs to others, so it cannot be installed.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(tb), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		tb.Skip("needs the outside data in ../shared/" + name)
	}
	return path
}

// Must ends the test at an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// ReadFile returns a file's content.
func ReadFile(tb testing.TB, path ...string) string {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	Must(tb, err)
	return string(content)
}

// Files maps paths or URLs to contents.
type Files map[string]string

// Write writes the files under dir, and returns dir.
func (f Files) Write(tb testing.TB, dir string) string {
	tb.Helper()
	for name, content := range f {
		path := filepath.Join(dir, filepath.FromSlash(name))
		Must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(tb, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

// Zip returns the files as a ZIP file.
func (f Files) Zip(tb testing.TB) string {
	tb.Helper()
	var out strings.Builder
	w := zip.NewWriter(&out)
	for name, content := range f {
		member, err := w.Create(name)
		Must(tb, err)
		_, err = io.WriteString(member, content)
		Must(tb, err)
	}
	Must(tb, w.Close())
	return out.String()
}

// ReadFiles returns the regular files under dir.
func ReadFiles(tb testing.TB, dir string) Files {
	tb.Helper()
	files := Files{}
	Must(tb, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = ReadFile(tb, dir, name)
		}
		return err
	}))
	return files
}

// Diff lists the ways in which f is not want, or is empty.
func (f Files) Diff(want Files) (differences []string) {
	for name, content := range want {
		if got, found := f[name]; !found {
			differences = append(differences, "missing: "+name)
		} else if got != content {
			differences = append(differences, "differs: "+name)
		}
	}
	for name := range f {
		if _, found := want[name]; !found {
			differences = append(differences, "unexpected: "+name)
		}
	}
	slices.Sort(differences)
	return differences
}

// Eventually repeats check until it finds no fault, and else fails with the last.
func Eventually(tb testing.TB, check func() (fault string)) {
	tb.Helper()
	eventuallyWithin(tb, 30*time.Second, check)
}

func eventuallyWithin(tb testing.TB, limit time.Duration, check func() (fault string)) {
	tb.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(20 * time.Millisecond) {
		if fault := check(); fault == "" {
			return
		} else if time.Now().After(deadline) {
			tb.Fatal(fault)
		}
	}
}

// Noise returns bytes that do not compress, the same for the same seed.
func Noise(seed byte, size int) string {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise) // it cannot fail
	return string(noise)
}

// Section returns content as the readers of files take it.
func Section(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}
