package export

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/content/biblio"
	"github.com/sheaf-archive/sheaf/internal/store/newfile"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// The layout of a folder of plain files.
const (
	manifestName  = "manifest.jsonl"
	filesDir      = "files"
	metadataDir   = "metadata"
	renderingsDir = "renderings"
)

// Of a URL with more versions than this, the same content may be written twice.
const rememberedFiles = 4096

// A content encoding may expand this much, beyond which it is taken for a bomb.
const maxExpansion, alwaysAllowed = 1100, 1 << 30

// A manifestLine describes one capture, or a deletion.
type manifestLine struct {
	URL        string       `json:"url"`
	Time       time.Time    `json:"time"`
	Kind       archive.Kind `json:"kind"`
	Status     int          `json:"status,omitempty"`
	File       string       `json:"file,omitempty"`
	Metadata   string       `json:"metadata,omitempty"`
	Renderings []string     `json:"renderings,omitempty"`
	Links      []string     `json:"links,omitempty"`
	Problem    string       `json:"problem,omitempty"`
	Digest     string       `json:"payload_digest,omitempty"`
	Header     http.Header  `json:"headers,omitempty"`
	Collection string       `json:"collection"`
	WARC       string       `json:"warc"`
	Offset     int64        `json:"offset"`
}

type fileWriter struct {
	exporter *exporter
	root     *os.Root
	// written has the file of each content of the latest key.
	key     string
	written map[string]string
}

// Files writes the captures with status 200 into a folder that is empty or new,
// as files/HOST/PATH, without their content encodings. A URL's latest version gets
// that name, and earlier ones have their timestamp in theirs. manifest.jsonl has a
// line for every capture. CRATEs and repositories' records go under metadata/, and
// screenshots and rendered texts under renderings/.
func Files(ctx context.Context, dir string, a *archive.Archive, options Options) (Exported, error) {
	folder, err := newfile.NewFolder(dir)
	if err != nil {
		return Exported{}, err
	}
	defer folder.Close()
	// Names are made safe, and the root would refuse one that led outside all the same.
	root, err := os.OpenRoot(folder.Dir())
	if err != nil {
		return Exported{}, err
	}
	defer root.Close()
	return run(ctx, a, options, func(x *exporter) error {
		w := &fileWriter{exporter: x, root: root, written: map[string]string{}}
		if err := w.writeFile(manifestName, func(manifest io.Writer) error { return w.all(ctx, manifest) }); err != nil {
			return err
		}
		err := x.eachDocument(ctx, func(name string, content *spool.Spool) error {
			return w.writeFile(name+documentSuffix, func(out io.Writer) error {
				_, err := content.Reader().WriteTo(out)
				return err
			})
		})
		if err != nil {
			return err
		}
		return folder.Publish()
	})
}

func (w *fileWriter) writeFile(name string, write func(io.Writer) error) error {
	file, err := w.root.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// all goes backwards, so that /a/b makes a folder before /a wants the name.
func (w *fileWriter) all(ctx context.Context, to io.Writer) error {
	out := bufio.NewWriter(to)
	manifest := json.NewEncoder(out)
	manifest.SetEscapeHTML(false)
	w.exporter.Reverse = true
	err := w.exporter.each(ctx, func(e archive.Entry) error {
		line, err := w.entry(ctx, e)
		if err != nil {
			return err
		}
		return manifest.Encode(line)
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// entry writes the files of one entry.
func (w *fileWriter) entry(ctx context.Context, e archive.Entry) (manifestLine, error) {
	line := manifestLine{URL: e.URL, Time: e.Time, Kind: e.Kind, Collection: e.Collection, WARC: e.WARC, Offset: e.Offset}
	if !e.Kind.HasPayload() {
		return line, w.metadata(ctx, e, &line)
	}
	renderings, err := w.exporter.renderingsOf(ctx, e)
	if err != nil {
		return line, err
	}
	if err := w.capture(ctx, e, &line); err != nil {
		return line, err
	}
	if err := w.exporter.unlessDamaged(e, w.metadata(ctx, e, &line)); err != nil {
		return line, err
	}
	for _, rendering := range renderings {
		if err := w.exporter.unlessDamaged(rendering, w.rendering(rendering, &line)); err != nil {
			return line, err
		}
	}
	return line, nil
}

func (w *fileWriter) capture(ctx context.Context, e archive.Entry, line *manifestLine) error {
	response, err := w.exporter.archive.Response(ctx, e)
	if err != nil {
		return err
	}
	defer response.Close()
	if err := w.exporter.records.CheckOriginal(response.Original); err != nil {
		return err
	}
	line.Status = response.Status
	line.Header = w.exporter.rules.OpenHeader(captures.OwnHeader(e, response), e.URL, e.Time)
	line.Digest = response.Original.Digest
	if line.Status != http.StatusOK {
		return nil
	}
	if e.Key != w.key || len(w.written) == rememberedFiles {
		w.key = e.Key
		clear(w.written)
	}
	name := fileName(e.URL)
	if e.Method != http.MethodGet {
		name += "." + e.Method // the URL's own name is for what a GET answered
	}
	if line.File = w.written[name+" "+line.Digest]; line.File != "" {
		return nil
	}
	file, err := w.create(filesDir, name, e, &line.File)
	if err != nil {
		return err
	}
	w.written[name+" "+line.Digest] = line.File
	if line.Problem, err = writeContent(file, response); err != nil {
		return errors.Join(err, file.Close())
	}
	modified, err := http.ParseTime(response.Header.Get("Last-Modified"))
	if err != nil {
		modified = e.Time
	}
	if err := file.Close(); err != nil {
		return err
	}
	return w.root.Chtimes(line.File, modified, modified)
}

// writeContent falls back on the payload as it was sent if that cannot be decoded.
func writeContent(file *os.File, response *archive.Response) (problem string, err error) {
	limit := max(alwaysAllowed, maxExpansion*response.Original.Length)
	content, err := response.Content()
	if err == nil {
		var size int64
		if size, err = io.Copy(file, io.LimitReader(content, limit)); size == limit {
			err = errors.New("it expands without end")
		}
	}
	if err == nil || response.Header.Get("Content-Encoding") == "" {
		return "", err
	}
	problem = "left in its content encoding: " + err.Error()
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	if content, err = response.Payload(); err != nil {
		return "", err
	}
	size, err := io.Copy(file, content)
	return problem, cmp.Or(err, file.Truncate(size))
}

func (w *fileWriter) metadata(ctx context.Context, e archive.Entry, line *manifestLine) error {
	metadata, err := w.exporter.archive.Metadata(ctx, e)
	if metadata == nil || err != nil {
		return err
	}
	if e.Kind == archive.KindMetadata {
		isClosed := func(link string) bool { return w.exporter.rules.ClosesURL(link, e.Time) }
		line.Links = slices.DeleteFunc(biblio.Read(metadata.XML).Links, isClosed)
	}
	file, err := w.create(metadataDir, fileName(e.URL)+".xml", e, &line.Metadata)
	if err != nil {
		return err
	}
	_, err = file.Write(metadata.XML)
	return cmp.Or(err, file.Close())
}

func (w *fileWriter) rendering(e archive.Entry, line *manifestLine) error {
	if err := w.exporter.records.CheckOriginal(e); err != nil {
		return err
	}
	content, err := w.exporter.reader().OpenRendering(e)
	if err != nil {
		return err
	}
	defer content.Close()
	page, _ := captures.RenderedPage(e.URL)
	extension := ".txt"
	switch e.MIME {
	case "image/png":
		extension = ".png"
	case "application/json":
		extension = ".json"
	}
	var name string
	file, err := w.create(renderingsDir, fileName(page)+extension, e, &name)
	if err != nil {
		return err
	}
	line.Renderings = append(line.Renderings, name)
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// create never replaces a file. It sets chosen to the name that was free.
func (w *fileWriter) create(dir, name string, e archive.Entry, chosen *string) (*os.File, error) {
	name = path.Join(dir, name)
	// A file may have the name that a folder needs, where letter case does not count.
	if w.root.MkdirAll(path.Dir(name), 0o755) != nil {
		name = path.Join(dir, "~displaced", path.Base(name))
		if err := w.root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return nil, fmt.Errorf("making a folder for %s: %w", e.URL, err)
		}
	}
	*chosen = name
	for attempt := 1; ; attempt++ {
		file, err := w.root.OpenFile(*chosen, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		mark := "~" + timestamp.Format(e.Time)
		if attempt > 1 {
			mark += fmt.Sprint("-", attempt)
		}
		*chosen = beforeExtension(name, mark)
	}
}
