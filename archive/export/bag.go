package export

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/newfile"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/version"
)

const (
	bagPayload     = "data/"
	bagDeclaration = "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
)

// Tools disagree on how a manifest spells other characters.
var unsafeInBag = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// A summer passes bytes on, and keeps their size and SHA-256.
type summer struct {
	to   io.Writer
	sum  hash.Hash
	size int64
}

func newSummer(to io.Writer) *summer { return &summer{to: to, sum: sha256.New()} }

func (s *summer) Write(p []byte) (int, error) {
	n, err := s.to.Write(p)
	s.sum.Write(p[:n])
	s.size += int64(n)
	return n, err
}

func (s *summer) hex() string { return hex.EncodeToString(s.sum.Sum(nil)) }

// A bagFile has no name until the whole bag is written.
type bagFile struct {
	path    string
	file    *newfile.File
	content *summer
}

// A bagWARC is the file that a collection's records go to.
type bagWARC struct {
	file   *warcFile
	buffer *bufio.Writer
}

type bagWriter struct {
	exporter *exporter
	// place is a folder on the bag's disk.
	place string
	files []bagFile
	warcs map[string]bagWARC
	index *cdxjIndex
}

// Bag writes a BagIt bag (RFC 8493) into a folder that is new or empty. Under data/ it has
// the records that [WARC] writes, in files for each collection, and their index, the
// descriptions and the log.
func Bag(ctx context.Context, dir string, a *archive.Archive, options Options) (Exported, error) {
	place, err := newfile.PlaceFor(dir)
	if err != nil {
		return Exported{}, err
	}
	return run(ctx, a, options, func(x *exporter) error {
		b := &bagWriter{exporter: x, place: place, warcs: map[string]bagWARC{}, index: newCDXJIndex(x.spools)}
		defer b.close()
		if err := b.writePayload(ctx); err != nil {
			return err
		}
		if err := b.writeTags(ctx); err != nil {
			return err
		}
		return b.publish(dir)
	})
}

func (b *bagWriter) close() {
	b.index.close()
	for _, f := range b.files {
		f.file.Close()
	}
}

func (b *bagWriter) create(path string) (io.Writer, error) {
	file, err := newfile.Create(b.place)
	if err != nil {
		return nil, err
	}
	content := newSummer(file)
	b.files = append(b.files, bagFile{path: path, file: file, content: content})
	return content, nil
}

func (b *bagWriter) copy(path string, content io.Reader) error {
	w, err := b.create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return err
}

func (b *bagWriter) writePayload(ctx context.Context) error {
	x := b.exporter
	err := x.each(ctx, func(e archive.Entry) error {
		records, err := x.recordsOf(ctx, e)
		if err != nil {
			return err
		}
		file, err := b.warcFor(ctx, e.Collection)
		if err != nil {
			return err
		}
		return x.writeRecords(ctx, file, records)
	})
	if err != nil {
		return err
	}
	for _, w := range b.warcs {
		if err := w.buffer.Flush(); err != nil {
			return err
		}
	}
	index, err := b.create(bagPayload + "index.cdxj")
	if err != nil {
		return err
	}
	if err := b.index.writeTo(index); err != nil {
		return err
	}
	return x.eachDocument(ctx, func(name string, content *spool.Spool) error {
		return b.copy(bagPayload+name+documentSuffix, content.Reader())
	})
}

// warcFor begins a file for a collection that has none, or a full one.
func (b *bagWriter) warcFor(ctx context.Context, collection string) (*warcFile, error) {
	current, exists := b.warcs[collection]
	if exists && current.file.size < captures.DefaultMaxWARCSize {
		return current.file, nil
	}
	if exists {
		if err := current.buffer.Flush(); err != nil {
			return nil, err
		}
	}
	stem := strings.Trim(unsafeInBag.ReplaceAllString(collection, "_"), "_-")
	name := fmt.Sprintf("%s-%05d.warc.gz", cmp.Or(stem, "collection"), len(b.files)+1)
	w, err := b.create(bagPayload + "warcs/" + name)
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(w, 32<<10)
	file := &warcFile{name: name, to: buffer, index: b.index}
	b.warcs[collection] = bagWARC{file: file, buffer: buffer}
	return file, b.exporter.beginWARC(ctx, file, collection)
}

func (b *bagWriter) writeTags(ctx context.Context) error {
	payload := b.files
	info, err := b.info(ctx, payload)
	if err != nil {
		return err
	}
	for _, tag := range [][2]string{{"bagit.txt", bagDeclaration}, {"bag-info.txt", info}, {"manifest-sha256.txt", manifestOf(payload)}} {
		if err := b.copy(tag[0], strings.NewReader(tag[1])); err != nil {
			return err
		}
	}
	return b.copy("tagmanifest-sha256.txt", strings.NewReader(manifestOf(b.files[len(payload):])))
}

func (b *bagWriter) info(ctx context.Context, payload []bagFile) (string, error) {
	x := b.exporter
	about, err := x.about(ctx, x.soleCollection())
	var size int64
	for _, f := range payload {
		size += f.content.size
	}
	return fieldLines("\n", [][2]string{
		{"Bag-Software-Agent", "Sheaf " + version.Number},
		{"Bagging-Date", x.created.Format(time.DateOnly)},
		{"Payload-Oxum", fmt.Sprintf("%d.%d", size, len(payload))},
		{"Internal-Sender-Identifier", x.soleCollection()},
		{"Title", about.Title},
		{"External-Description", about.Description},
		{"Contact-Name", about.Curator},
		{"Rights", about.Rights},
	}), err
}

func manifestOf(files []bagFile) string {
	var manifest strings.Builder
	for _, f := range files {
		fmt.Fprintf(&manifest, "%s  %s\n", f.content.hex(), f.path)
	}
	return manifest.String()
}

func (b *bagWriter) publish(dir string) error {
	folder, err := newfile.NewFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	for _, f := range b.files {
		name := filepath.Join(folder.Dir(), f.path)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := f.file.Publish(name); err != nil {
			return err
		}
	}
	return folder.Publish()
}
