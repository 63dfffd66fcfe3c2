// Package describe runs plugins over files, and shows plugins and their output.
package describe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/plugins"
)

// Files describes files and folders.
type Files struct {
	Rules []plugins.Rule
	// ContentType, if not empty, is what every file counts as being served as.
	ContentType string
	JSON        bool
	// Out gets the descriptions, and Log a line for each file that cannot be read.
	Out, Log io.Writer
}

// Describe prints what each rule that applies says about each file. It goes on
// after a file that cannot be read, and then fails at the end.
func (f Files) Describe(ctx context.Context, paths []string) error {
	budget := plugins.NewBudget()
	defer budget.Limit(runtime.GOMAXPROCS(0))() // there are no visitors to leave room for
	r := run{Files: f, budget: budget}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			err = r.fail(path, err)
		case info.IsDir():
			err = r.folder(ctx, path)
		case info.Mode().IsRegular():
			err = r.file(ctx, path)
		default:
			err = r.fail(path, fmt.Errorf("%s is not an ordinary file or a folder", path))
		}
		if err != nil {
			return err
		}
	}
	switch {
	case r.failed > 0:
		return fmt.Errorf("%d of %d could not be read", r.failed, r.failed+r.described)
	case r.described == 0:
		fmt.Fprintln(f.Log, "There are no files to describe.")
	}
	return nil
}

type run struct {
	Files
	budget            *plugins.Budget
	described, failed int
}

// folder follows links to files, and none to folders, which could loop.
func (r *run) folder(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return r.fail(dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
			err = r.fail(path, err)
		case entry.IsDir():
			err = r.folder(ctx, path)
		case info.Mode().IsRegular():
			err = r.file(ctx, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) fail(path string, cause error) error {
	r.failed++
	fmt.Fprintln(r.Log, "sheaf:", printable.Line(cause.Error()))
	if !r.JSON {
		return nil
	}
	return description{File: path, Error: cause.Error(), Results: []result{}}.writeJSON(r.Out)
}

func (r *run) file(ctx context.Context, path string) error {
	d, err := r.describe(ctx, path)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return r.fail(path, err)
	}
	r.described++
	if r.JSON {
		return d.writeJSON(r.Out)
	}
	text := d.text()
	if r.described > 1 {
		text = "\n" + text
	}
	_, err = io.WriteString(r.Out, text)
	return err
}

func (r *run) describe(ctx context.Context, path string) (description, error) {
	file, err := os.Open(path)
	if err != nil {
		return description{}, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	info, err := file.Stat()
	if err != nil {
		return description{}, err
	}
	resource := plugins.Resource{Content: file, Size: info.Size(), Extension: filepath.Ext(path)}
	resource.ContentType = cmp.Or(r.ContentType, mime.TypeByExtension(resource.Extension))
	if resource.ContentType == "" {
		found, err := format.Identify(resource.Open())
		if err != nil {
			return description{}, err
		}
		resource.ContentType = found.MIME
	}
	took := new(timings)
	runner := plugins.Runner{Rules: r.Rules, Budget: r.budget, Observer: took}
	if slices.ContainsFunc(slices.Collect(runner.For(resource.ContentType)), needsDigest) {
		if err := addDigest(&resource); err != nil {
			return description{}, err
		}
	}
	results, err := runner.Describe(ctx, resource)
	d := description{File: path, Type: resource.ContentType, Size: resource.Size, Results: []result{}}
	for _, each := range results {
		d.Results = append(d.Results, resultOf(each, took.of(each.Name)))
	}
	return d, err
}

// needsDigest spares a large file the whole read where no plugin would look at its digest.
func needsDigest(rule plugins.Rule) bool {
	return rule.Name == "sha256" || !isBuiltin(rule)
}

func addDigest(r *plugins.Resource) error {
	hash, began := sha256.New(), time.Now()
	size, err := io.Copy(hash, r.Open())
	if err == nil && size < r.Size {
		err = errors.New("the file shrank while it was read")
	}
	r.SHA256, r.SHA256Time = [sha256.Size]byte(hash.Sum(nil)), time.Since(began)
	return err
}
