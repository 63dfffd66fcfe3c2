package loadtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/loadtest/internal/report"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

const reportFile = "report.html"

// A folder holds the outcome of a run, and while that lasts its temporary files.
type folder struct{ dir, work string }

func openFolder(dir, site string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if site != "" && isWithin(dir, site) {
		return nil, wrongOption("--out lies inside --site, which must not be changed; name a folder elsewhere")
	}
	for _, name := range []string{results.JSONFile, results.CSVFile, reportFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return nil, fmt.Errorf("%s holds a %s already; name a new folder with --out", dir, name)
		}
	}
	f := &folder{dir: dir}
	if err = os.MkdirAll(dir, 0o755); err == nil {
		f.work, err = os.MkdirTemp(dir, "temporary-")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name another folder with --out", err)
	}
	return f, nil
}

// isWithin sees through symlinks. The path need not exist.
func isWithin(path, dir string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	here, _ := os.Stat(path)
	there, _ := os.Stat(dir)
	return os.SameFile(here, there) || filepath.Dir(path) != path && isWithin(filepath.Dir(path), dir)
}

func (f *folder) close() error { return os.RemoveAll(f.work) }

func (f *folder) reportPath() string { return filepath.Join(f.dir, reportFile) }

func (f *folder) save(r *results.Results) error {
	err := errors.Join(
		f.replace(results.JSONFile, r.WriteJSON),
		f.replace(results.CSVFile, r.WriteCSV),
		f.replace(reportFile, func(w io.Writer) error { return report.WriteHTML(w, r) }))
	for _, chart := range report.Charts(r) {
		err = errors.Join(err, f.replace(chart.Name+".svg", chart.WriteSVG))
	}
	return err
}

// replace leaves either the old file or the new one, whenever it is killed.
func (f *folder) replace(name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	draft := filepath.Join(f.work, name)
	err := write(&content)
	if err == nil {
		err = os.WriteFile(draft, content.Bytes(), 0o644)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return os.Rename(draft, filepath.Join(f.dir, name))
}
