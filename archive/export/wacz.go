package export

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/version"
)

const (
	waczVersion = "1.1.1"
	waczWARC    = "data.warc.gz"
	// A title is looked for this far into a page.
	titleWithin = 64 << 10
)

// A member is a file that is being written into the ZIP.
type member struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Hash  string `json:"hash"`
	Bytes int64  `json:"bytes"`

	to  io.Writer
	sum hash.Hash
}

func (m *member) Write(p []byte) (int, error) {
	n, err := m.to.Write(p)
	m.sum.Write(p[:n])
	m.Bytes += int64(n)
	return n, err
}

type page struct {
	ID    string `json:"id"`
	URL   string `json:"url"`
	Time  string `json:"ts"`
	Title string `json:"title,omitempty"`
}

// A recordID tells apart a stored record and those that an export adds to it.
type recordID struct {
	place place
	id    string
}

type waczWriter struct {
	*exporter
	zip     *zip.Writer
	members []member
	created time.Time

	encoder warc.Encoder
	index   *cdxjIndex
	pages   *spool.Spool
	// copied has the companions of the latest key, which two captures may share.
	key    string
	copied map[recordID]bool
}

// WACZ writes a package of version 1.1.1. Its records are the archive's own, byte
// for byte, with their requests and metadata. Only those that the first release wrote
// in a shape which replay tools show wrongly are rewritten.
func WACZ(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	spools, out := spool.NewPool(""), bufio.NewWriterSize(w, 256<<10)
	z := &waczWriter{
		exporter: &exporter{Options: options, archive: a}, zip: zip.NewWriter(out), created: time.Now().UTC().Truncate(time.Second),
		index: &cdxjIndex{captures: spools.New()}, pages: spools.New(), copied: map[recordID]bool{},
	}
	defer z.index.close()
	defer z.pages.Close()
	const pagesHeader = `{"format":"json-pages-1.0","id":"pages","title":"All Pages"}` + "\n"
	for _, step := range []func() error{
		func() error {
			return z.add("archive/"+waczWARC, zip.Store, func(m *member) error { return z.records(ctx, m) })
		},
		func() error {
			return z.add("indexes/index.cdx", zip.Deflate, func(m *member) error { return z.index.writeTo(m) })
		},
		func() error {
			return z.copy("pages/pages.jsonl", io.MultiReader(strings.NewReader(pagesHeader), z.pages.Reader()))
		},
		z.describe, z.zip.Close, out.Flush,
	} {
		if err := step(); err != nil {
			return z.totals, err
		}
	}
	return z.totals, nil
}

func (z *waczWriter) add(name string, method uint16, write func(*member) error) (err error) {
	m := member{Name: path.Base(name), Path: name, sum: sha256.New()}
	if m.to, err = z.zip.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: z.created}); err != nil {
		return err
	}
	err = write(&m)
	m.Hash = fmt.Sprintf("sha256:%x", m.sum.Sum(nil))
	z.members = append(z.members, m)
	return err
}

func (z *waczWriter) copy(name string, content io.Reader) error {
	return z.add(name, zip.Deflate, func(m *member) error {
		_, err := io.Copy(m, content)
		return err
	})
}

func (z *waczWriter) describe() error {
	type dataPackage struct {
		Profile   string    `json:"profile"`
		Version   string    `json:"wacz_version"`
		Title     string    `json:"title"`
		Created   time.Time `json:"created"`
		Software  string    `json:"software"`
		Resources []member  `json:"resources"`
	}
	manifest, err := json.MarshalIndent(dataPackage{"data-package", waczVersion, cmp.Or(z.Collection, z.URL, "Web archive"), z.created, "Sheaf " + version.Number, z.members}, "", "  ")
	if err == nil {
		err = z.copy("datapackage.json", strings.NewReader(string(manifest)))
	}
	if err != nil {
		return err
	}
	return z.copy("datapackage-digest.json", strings.NewReader(fmt.Sprintf(`{"path":"datapackage.json","hash":"sha256:%x"}`, sha256.Sum256(manifest))))
}

func (z *waczWriter) records(ctx context.Context, m *member) error {
	about := strings.NewReader("software: Sheaf/" + version.Number + "\r\ndescription: records exported from an archive\r\n")
	info := warc.New(gowarc.Warcinfo, z.created, io.NewSectionReader(about, 0, about.Size()))
	info.Set(gowarc.WarcFilename, waczWARC)
	info.Set(gowarc.ContentType, gowarc.ApplicationWarcFields)
	if err := z.encoder.Encode(m, info); err != nil {
		return err
	}
	return z.each(ctx, func(e archive.Entry) error {
		if e.Key != z.key {
			z.key = e.Key
			clear(z.copied)
		}
		records, err := archivestore.Of(z.archive).Captures.ExportRecords(ctx, e)
		if err != nil {
			return err
		}
		for _, record := range records {
			if err := z.record(ctx, m, record); err != nil {
				return err
			}
		}
		return nil
	})
}

// record writes one record, and lists it if it can be replayed.
func (z *waczWriter) record(ctx context.Context, m *member, record captures.ExportRecord) error {
	offset := m.Bytes
	if err := z.write(ctx, m, record); err != nil {
		return err
	}
	if !record.Entry.Kind.HasPayload() || m.Bytes == offset {
		return nil
	}
	moved := record.Entry
	moved.WARC = waczWARC
	moved.Offset = offset
	moved.Length = m.Bytes - offset
	moved.Collection = ""
	if record.IsAlias {
		z.index.addUnsorted(moved)
		return nil
	}
	if err := z.index.add(moved); err != nil {
		return err
	}
	return z.listPage(ctx, record.Entry, offset)
}

// write skips a record that another capture has brought.
func (z *waczWriter) write(ctx context.Context, m *member, record captures.ExportRecord) error {
	id := recordID{place{record.Entry.WARC, record.Entry.Offset}, record.Entry.ID}
	if record.Rewritten != nil {
		id.id = record.Rewritten.ID()
	}
	if z.copied[id] {
		return nil
	}
	z.copied[id] = true
	if record.Rewritten != nil {
		return z.encoder.Encode(m, *record.Rewritten)
	}
	return archivestore.Of(z.archive).Captures.CopyRecord(ctx, m, record.Entry)
}

// listPage adds a capture to the pages, if it is one that was asked for.
func (z *waczWriter) listPage(ctx context.Context, e archive.Entry, offset int64) error {
	mayBePage := e.Status == http.StatusNotModified || e.Status == http.StatusOK && format.IsHTML(e.MIME)
	if !mayBePage || e.Method != http.MethodGet || !z.Has(e) {
		return nil
	}
	response, err := z.archive.Response(ctx, e)
	if err != nil {
		return err
	}
	defer response.Close()
	contentType := response.Header.Get("Content-Type")
	if !format.IsHTML(format.Essence(contentType)) {
		return nil
	}
	p := page{ID: fmt.Sprint(offset), URL: e.URL, Time: e.Time.Format(time.RFC3339)}
	if content, err := response.Content(); err == nil {
		start, _ := io.ReadAll(io.LimitReader(content, titleWithin)) // copying the record finds any damage
		p.Title = htmlpage.ReadWithAnchors(start, contentType).Title
	}
	return json.NewEncoder(z.pages).Encode(p)
}
