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
	"github.com/sheaf-archive/sheaf/archive/internal/cdx"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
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

type waczWriter struct {
	*exporter
	zip     *zip.Writer
	members []member
	created time.Time

	index, pages *spool.Spool
	// copied has the companions of the latest key, which two captures may share.
	key    string
	copied map[place]bool
}

// WACZ writes a package of version 1.1.1. Its records are the archive's own, byte
// for byte, with their requests and metadata.
func WACZ(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	spools, out := spool.NewPool(""), bufio.NewWriterSize(w, 256<<10)
	z := &waczWriter{
		exporter: &exporter{Options: options, archive: a}, zip: zip.NewWriter(out), created: time.Now().UTC().Truncate(time.Second),
		index: spools.New(), pages: spools.New(), copied: map[place]bool{},
	}
	defer z.index.Close()
	defer z.pages.Close()
	const pagesHeader = `{"format":"json-pages-1.0","id":"pages","title":"All Pages"}` + "\n"
	for _, step := range []func() error{
		func() error {
			return z.add("archive/"+waczWARC, zip.Store, func(m *member) error { return z.records(ctx, m) })
		},
		func() error { return z.copy("indexes/index.cdx", z.index.Reader()) },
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
	about := strings.NewReader("software: Sheaf/" + version.Number + "\r\ndescription: records exported from an archive, unchanged\r\n")
	info := warc.New(gowarc.Warcinfo, z.created, io.NewSectionReader(about, 0, about.Size()))
	info.Set(gowarc.WarcFilename, waczWARC)
	info.Set(gowarc.ContentType, gowarc.ApplicationWarcFields)
	if err := new(warc.Encoder).Encode(m, info); err != nil {
		return err
	}
	return z.each(ctx, func(e archive.Entry) error {
		if e.Key != z.key {
			z.key = e.Key
			clear(z.copied)
		}
		records, err := archivestore.Of(z.archive).Captures.Records(ctx, e)
		for _, record := range records {
			if err == nil && record.Kind.HasPayload() {
				err = z.list(ctx, record, m.Bytes)
			}
			if at := (place{record.WARC, record.Offset}); err == nil && !z.copied[at] {
				z.copied[at], err = true, archivestore.Of(z.archive).Captures.CopyRecord(ctx, m, record)
			}
		}
		return err
	})
}

// list adds a capture to the index and, if it is one that was asked for, to the pages.
func (z *waczWriter) list(ctx context.Context, e archive.Entry, offset int64) error {
	moved := e
	moved.WARC, moved.Offset, moved.Collection = waczWARC, offset, ""
	if _, err := io.WriteString(z.index, cdx.Of(moved).CDXJ()); err != nil {
		return err
	}
	if !z.Has(e) || e.Status != http.StatusNotModified && (e.Status != http.StatusOK || !format.IsHTML(e.MIME)) {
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
