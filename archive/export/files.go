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
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/content/biblio"
)

// The layout of a folder of plain files.
const (
	manifestName = "manifest.jsonl"
	filesDir     = "files"
	metadataDir  = "metadata"
)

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
	Links      []string     `json:"links,omitempty"`
	Problem    string       `json:"problem,omitempty"`
	Digest     string       `json:"payload_digest,omitempty"`
	Header     http.Header  `json:"headers,omitempty"`
	Collection string       `json:"collection"`
	WARC       string       `json:"warc"`
	Offset     int64        `json:"offset"`
}

type fileWriter struct {
	*exporter
	root *os.Root
	// written has the file of each content of the latest key.
	key     string
	written map[string]string
}

// Files writes the captures with status 200 into a folder that is empty or new,
// as files/HOST/PATH, without their content encodings. A URL's latest version gets
// that name, and earlier ones have their timestamp in theirs. manifest.jsonl has a
// line for every capture, and CRATEs and repositories' records go under metadata/.
func Files(ctx context.Context, dir string, a *archive.Archive, options Options) (_ Exported, err error) {
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		return Exported{}, fmt.Errorf("%s is not empty; name a new folder", dir)
	}
	w := &fileWriter{exporter: &exporter{Options: options, archive: a}, written: map[string]string{}}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return w.totals, err
	}
	// Names are made safe, and the root would refuse one that led outside all the same.
	if w.root, err = os.OpenRoot(dir); err != nil {
		return w.totals, err
	}
	defer w.root.Close()
	manifest, err := w.root.Create(manifestName)
	if err != nil {
		return w.totals, err
	}
	out := bufio.NewWriter(manifest)
	if err = cmp.Or(w.all(ctx, json.NewEncoder(out)), out.Flush(), manifest.Close()); err == nil && w.totals.Captures == 0 {
		err = errors.Join(ErrNothing, w.root.Remove(manifestName))
	}
	return w.totals, err
}

// all goes backwards, so that /a/b makes a folder before /a wants the name.
func (w *fileWriter) all(ctx context.Context, manifest *json.Encoder) error {
	manifest.SetEscapeHTML(false)
	w.Reverse = true
	for e, err := range w.archive.Entries(ctx, w.Selection) {
		line := manifestLine{URL: e.URL, Time: e.Time, Kind: e.Kind, Collection: e.Collection, WARC: e.WARC, Offset: e.Offset}
		if err == nil && e.Kind.HasPayload() {
			err = w.capture(ctx, e, &line)
		}
		if errors.Is(err, archive.ErrNoOriginal) {
			w.leaveOut(e)
			continue
		}
		if err == nil {
			err = w.metadata(ctx, e, &line)
		}
		if err == nil {
			err = manifest.Encode(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *fileWriter) capture(ctx context.Context, e archive.Entry, line *manifestLine) error {
	response, err := w.archive.Response(ctx, e)
	if err != nil {
		return err
	}
	defer response.Close()
	w.totals.Captures++
	if line.Status, line.Header, line.Digest = response.Status, response.Header, response.Original.Digest; line.Status != http.StatusOK {
		return nil
	}
	if e.Key != w.key {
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
	metadata, err := w.archive.Metadata(ctx, e)
	if metadata == nil || err != nil {
		return err
	}
	if e.Kind == archive.KindMetadata {
		w.totals.Captures++
		line.Links = biblio.Read(metadata.XML).Links
	}
	file, err := w.create(metadataDir, fileName(e.URL)+".xml", e, &line.Metadata)
	if err != nil {
		return err
	}
	_, err = file.Write(metadata.XML)
	return cmp.Or(err, file.Close())
}

// create never replaces a file. It sets chosen to the name that was free.
func (w *fileWriter) create(dir, name string, e archive.Entry, chosen *string) (*os.File, error) {
	name = path.Join(dir, name)
	// A file may have the name that a folder needs, where letter case does not count.
	if w.root.MkdirAll(path.Dir(name), 0o755) != nil {
		if name = path.Join(dir, "~displaced", path.Base(name)); w.root.MkdirAll(path.Dir(name), 0o755) != nil {
			return nil, fmt.Errorf("cannot make a folder in %s for %s", w.root.Name(), e.URL)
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
