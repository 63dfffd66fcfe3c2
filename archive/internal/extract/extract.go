// Package extract finds what a capture is and says, for searching and comparing.
// No content is trusted: each is read within the limits below.
package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract/pdftext"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/document"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/content/pronom"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// The limits for one capture.
const (
	// MaxSize is that of its content, once decompressed.
	MaxSize        = 100 << 20
	MaxText        = 1 << 20
	DefaultTimeout = 30 * time.Second

	maxTitle = 300
)

// A Document is what was found.
type Document struct {
	// MIME is the type that was served, unless the bytes plainly have another.
	MIME string
	PUID string
	// Text has a line for each paragraph. For a format with no text it is the metadata.
	Title, Text string
	// IsProse says that Text is that of a page or a document.
	IsProse bool
	// IsCheap says that reading it again is about as quick as keeping its text.
	IsCheap bool
	Base    string
	Anchors []htmlpage.Anchor
	// Problem is why Text is not all, if it is not.
	Problem string
}

// An Extractor may be shared between goroutines, and must be closed.
type Extractor struct {
	// Formats, if not nil, gives the PUID where no CRATE does.
	Formats *pronom.Registry
	// Timeout is for one document.
	Timeout time.Duration

	archive *archive.Archive
	spools  *spool.Pool
	pdfs    pdftext.Reader
}

// New returns an Extractor for an archive's captures.
func New(a *archive.Archive) *Extractor {
	return &Extractor{Timeout: DefaultTimeout, archive: a, spools: spool.NewPool("")}
}

// Close frees the PDF reader.
func (x *Extractor) Close() error { return x.pdfs.Close() }

// ErrMachine marks an error that is no fault of the capture, such as a full disk.
var ErrMachine = errors.New("cannot extract text")

// Of fails only if the capture cannot be opened, or with ErrMachine or ctx's
// error. What else goes wrong is the Document's Problem.
func (x *Extractor) Of(ctx context.Context, e archive.Entry) (Document, error) {
	failure := archivestore.Of(x.archive).WatchServices()
	d, err := x.of(ctx, e)
	if failure() != nil {
		return Document{}, fmt.Errorf("%w from %s: %w", ErrMachine, e.URL, failure())
	}
	return d, err
}

func (x *Extractor) of(ctx context.Context, e archive.Entry) (Document, error) {
	if e.Kind == archive.KindMetadata {
		return x.ofRecord(ctx, e)
	}
	response, err := x.archive.Response(ctx, e)
	if err != nil {
		return Document{}, err
	}
	defer response.Close()
	held := x.spools.New()
	defer held.Close()
	j := job{Extractor: x, contentType: response.Header.Get("Content-Type")}
	j.MIME = format.Canonical(format.Essence(j.contentType))
	content, err := response.Content()
	if err == nil {
		_, err = io.Copy(held, io.LimitReader(content, MaxSize+1))
	}
	j.content, j.isWhole = held.Reader().SectionReader, held.Size() <= MaxSize
	err = cmp.Or(err, j.read(ctx, e, response))
	if ctx.Err() != nil {
		return Document{}, ctx.Err()
	} else if errors.Is(err, spool.ErrWrite) || errors.Is(err, ErrMachine) || errors.Is(err, pdftext.ErrStart) {
		return Document{}, fmt.Errorf("%w from %s: %w", ErrMachine, e.URL, err)
	}
	return j.finish(err), nil
}

type job struct {
	*Extractor
	Document
	contentType string
	content     *io.SectionReader
	isWhole     bool
}

func (j *job) read(ctx context.Context, e archive.Entry, response *archive.Response) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("its parser failed: %v", panicked)
		}
	}()
	found, err := format.Identify(j.content)
	if err != nil {
		return err
	}
	// A browser shows markup that is served as plain text, and text that is served as HTML.
	isText := found.Encoding != format.Binary && found.MIME != format.PDF && found.MIME != format.RTF
	if known := found.MIME != format.Unknown && found.MIME != format.Empty; known && (j.MIME == format.Unknown ||
		found.Contradicts(j.contentType) && (!isText || !strings.HasPrefix(j.MIME, "text/")) || found.MIME == format.RTF) {
		j.MIME = found.MIME
	}
	err = j.text(ctx)
	j.MIME = format.Canonical(j.MIME)
	if j.Formats != nil || !j.IsProse {
		j.describe(ctx, e, response)
	}
	return err
}

func (j *job) text(ctx context.Context) error {
	isPlain := strings.HasPrefix(j.MIME, "text/") && !slices.Contains([]string{format.XML, format.RTF, "text/css", "text/javascript", "text/ecmascript"}, j.MIME)
	j.IsCheap = isPlain || format.IsHTML(j.MIME)
	j.IsProse = j.IsCheap || j.MIME == format.PDF || document.HasText(j.MIME)
	switch {
	case j.IsCheap:
		return j.page()
	case !j.IsProse:
		j.media(ctx)
		return nil
	case !j.isWhole:
		return errors.New("it is larger than 100 MiB")
	case j.MIME == format.PDF:
		found, err := j.pdfs.Read(ctx, j.content, MaxText, j.Timeout)
		j.Title, j.Text = found.Title, found.Text+"\n"+found.About
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, j.Timeout)
	defer cancel()
	text, err := document.Text(ctx, j.content, j.MIME, MaxText)
	j.Text = text + "\n" + j.properties(ctx)
	return err
}

func (j *job) page() error {
	source := make([]byte, min(j.content.Size(), htmlpage.MaxSize))
	if _, err := io.ReadFull(io.NewSectionReader(j.content, 0, j.content.Size()), source); err != nil {
		return err
	}
	if !format.IsHTML(j.MIME) {
		j.Text = string(charsets.Decode(source, charsets.Detect(source, charsets.Of(j.contentType), "")))
		return nil
	}
	page := htmlpage.ReadWithAnchors(source, j.contentType)
	var text strings.Builder
	// The prose first, since a snippet takes the first good place.
	for _, marginal := range []bool{false, true} {
		for _, block := range page.Blocks {
			if block.Marginal == marginal {
				text.WriteString(block.Text)
				text.WriteByte('\n')
			}
		}
	}
	for _, statement := range page.Statements {
		if statement.Name == "description" || statement.Name == "keywords" {
			text.WriteString(statement.Value + "\n")
		}
	}
	j.Title, j.Text, j.Base, j.Anchors = page.Title, text.String(), page.Base, page.Anchors
	if j.content.Size() > htmlpage.MaxSize {
		return errors.New("only its first 4 MiB were read")
	}
	return nil
}

func (j *job) finish(err error) Document {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		j.Problem = fmt.Sprintf("its parser took longer than %s", j.Timeout)
	case err != nil:
		j.Problem = err.Error()
	case len(j.Text) > MaxText:
		j.Problem = "only the first 1 MiB of its text was read"
	}
	j.Title = strings.Join(strings.Fields(clip(j.Title, maxTitle)), " ")
	j.Text = strings.TrimSpace(clip(j.Text, MaxText))
	return j.Document
}

func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

func extensionOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return path.Ext(u.Path)
}
