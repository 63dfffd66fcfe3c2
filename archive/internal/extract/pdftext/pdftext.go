// Package pdftext reads the text of PDF files with PDFium, which runs as
// WebAssembly: it sees no file, has a fixed memory, and can be stopped.
package pdftext

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// MaxMemory is what PDFium may use for one file.
const MaxMemory = 512 << 20

// ErrStart means that PDFium itself does not run, whatever the file.
var ErrStart = errors.New("cannot start PDFium")

// A Reader starts PDFium when it is first needed, which takes seconds unless the
// user's cache folder has it compiled. Its zero value is ready, may be shared
// between goroutines, and must be closed.
type Reader struct {
	start sync.Once
	pool  pdfium.Pool
	err   error
}

// Document is what a PDF says.
type Document struct {
	Title string
	// About is its author, subject and keywords.
	About, Text string
}

func (r *Reader) open() {
	const wasmPage = 64 << 10
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithCloseOnContextDone(true).WithMemoryLimitPages(MaxMemory / wasmPage)
	// Never an archive's folder: whoever gave us that would choose our code.
	if dir, err := os.UserCacheDir(); err == nil {
		if cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(dir, "sheaf")); err == nil {
			config = config.WithCompilationCache(cache)
		}
	}
	r.pool, r.err = webassembly.Init(webassembly.Config{
		MaxTotal: runtime.GOMAXPROCS(0), RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
	})
}

// Close stops PDFium.
func (r *Reader) Close() error {
	if r.pool == nil {
		return nil
	}
	return r.pool.Close()
}

// Read stops soon after it has limit bytes of text, or with
// context.DeadlineExceeded after a timeout that starting PDFium is no part of.
// With an error it may still return some.
func (r *Reader) Read(ctx context.Context, content *io.SectionReader, limit int, timeout time.Duration) (d Document, err error) {
	r.start.Do(r.open)
	var instance pdfium.Pdfium
	if err = r.err; err == nil {
		instance, err = r.pool.GetInstanceWithContext(ctx)
	}
	if err != nil {
		return d, fmt.Errorf("%w: %w", ErrStart, err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Each file gets a fresh instance, so none can spoil another's.
	kill := sync.OnceFunc(func() { _ = instance.Kill() }) // nothing of it is wanted
	defer kill()
	defer context.AfterFunc(ctx, kill)()
	if d, err = read(instance, content, limit); ctx.Err() != nil {
		return d, ctx.Err()
	}
	return d, err
}

func read(instance pdfium.Pdfium, content *io.SectionReader, limit int) (d Document, err error) {
	source, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	if err != nil {
		return d, err
	}
	file, err := instance.OpenDocument(&requests.OpenDocument{File: &source})
	if err != nil {
		return d, fmt.Errorf("PDFium cannot open it: %w", err)
	}
	property := func(name string) string {
		if found, err := instance.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: file.Document, Tag: name}); err == nil {
			return found.Value
		}
		return ""
	}
	d.Title, d.About = property("Title"), property("Author")+"\n"+property("Subject")+"\n"+property("Keywords")
	pages, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	var text strings.Builder
	for i := 0; err == nil && i < pages.PageCount && text.Len() <= limit; i++ {
		if page, pageErr := instance.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}}}); pageErr != nil {
			reason, _, _ := strings.Cut(pageErr.Error(), "\n")
			err = fmt.Errorf("page %d is damaged, or needs more than 512 MiB: %s", i+1, reason)
		} else {
			text.WriteString(page.Text + "\n")
		}
	}
	// These mark a hyphen at the end of a line.
	d.Text = strings.NewReplacer("\x02", "", "\uFFFE", "").Replace(text.String())
	return d, err
}
