package export

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/version"
)

const (
	waczVersion = "1.1.1"
	waczWARC    = "data.warc.gz"
	pagesHeader = `{"format":"json-pages-1.0","id":"pages","title":"All Pages"}` + "\n"
)

// A member is a file in the ZIP.
type member struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Hash  string `json:"hash"`
	Bytes int64  `json:"bytes"`
}

type page struct {
	ID    string `json:"id"`
	URL   string `json:"url"`
	Time  string `json:"ts"`
	Title string `json:"title,omitempty"`
}

type dataPackage struct {
	Profile     string    `json:"profile"`
	Version     string    `json:"wacz_version"`
	Title       string    `json:"title"`
	Description string    `json:"description,omitempty"`
	Created     time.Time `json:"created"`
	Software    string    `json:"software"`
	Resources   []member  `json:"resources"`
}

type waczWriter struct {
	exporter *exporter
	zip      *zip.Writer
	members  []member
	index    *cdxjIndex
	pages    *spool.Spool
}

// WACZ writes a package of version 1.1.1. It has the records that [WARC] writes, an index
// and a list of pages. The descriptions and the log are files under sheaf/.
func WACZ(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	return run(ctx, a, options, func(x *exporter) error {
		out := bufio.NewWriterSize(w, bufferSize)
		z := &waczWriter{exporter: x, zip: zip.NewWriter(out), index: newCDXJIndex(x.spools), pages: x.spools.New()}
		defer z.index.close()
		defer z.pages.Close()
		if err := z.write(ctx); err != nil {
			return err
		}
		return out.Flush()
	})
}

func (z *waczWriter) write(ctx context.Context) error {
	if err := z.add("archive/"+waczWARC, zip.Store, func(w io.Writer) error { return z.records(ctx, w) }); err != nil {
		return err
	}
	if err := z.add("indexes/index.cdx", zip.Deflate, z.index.writeTo); err != nil {
		return err
	}
	if err := z.copy("pages/pages.jsonl", io.MultiReader(strings.NewReader(pagesHeader), z.pages.Reader())); err != nil {
		return err
	}
	err := z.exporter.eachDocument(ctx, func(name string, content *spool.Spool) error {
		return z.copy("sheaf/"+name+documentSuffix, content.Reader())
	})
	if err != nil {
		return err
	}
	if err := z.describe(ctx); err != nil {
		return err
	}
	return z.zip.Close()
}

func (z *waczWriter) add(name string, method uint16, write func(io.Writer) error) error {
	w, err := z.zip.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: z.exporter.created})
	if err != nil {
		return err
	}
	summed := newSummer(w)
	err = write(summed)
	z.members = append(z.members, member{Name: path.Base(name), Path: name, Hash: "sha256:" + summed.hex(), Bytes: summed.size})
	return err
}

func (z *waczWriter) copy(name string, content io.Reader) error {
	return z.add(name, zip.Deflate, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (z *waczWriter) describe(ctx context.Context) error {
	x := z.exporter
	about, err := x.about(ctx, x.soleCollection())
	if err != nil {
		return err
	}
	manifest, err := json.MarshalIndent(dataPackage{
		Profile: "data-package", Version: waczVersion, Created: x.created, Software: "Sheaf " + version.Number, Resources: z.members,
		Title: cmp.Or(about.Title, x.Collection, x.URL, "Web archive"), Description: about.Description,
	}, "", "  ")
	if err != nil {
		return err
	}
	if err := z.copy("datapackage.json", bytes.NewReader(manifest)); err != nil {
		return err
	}
	digest := fmt.Sprintf(`{"path":"datapackage.json","hash":"sha256:%x"}`, sha256.Sum256(manifest))
	return z.copy("datapackage-digest.json", strings.NewReader(digest))
}

func (z *waczWriter) records(ctx context.Context, w io.Writer) error {
	x := z.exporter
	file := &warcFile{name: waczWARC, to: w, index: z.index}
	if err := x.beginWARC(ctx, file, x.Collection); err != nil {
		return err
	}
	return x.each(ctx, func(e archive.Entry) error {
		records, err := x.recordsOf(ctx, e)
		if err != nil {
			return err
		}
		if err := z.listPage(ctx, e, file.size); err != nil {
			return err
		}
		return x.writeRecords(ctx, file, records)
	})
}

func (z *waczWriter) listPage(ctx context.Context, e archive.Entry, offset int64) error {
	title, isPage, err := z.exporter.titleOf(ctx, e)
	if !isPage {
		return err
	}
	return json.NewEncoder(z.pages).Encode(page{ID: fmt.Sprint(offset), URL: e.URL, Time: e.Time.Format(time.RFC3339), Title: title})
}
