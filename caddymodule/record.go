package caddymodule

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/format"
	"github.com/sheaf-archive/sheaf/internal/spool"
	"github.com/sheaf-archive/sheaf/oaipmh"
	"github.com/sheaf-archive/sheaf/plugins"
)

func (r *repository) goesInline(e inventory.Entry, prefix string) bool {
	return (prefix == crate.PrefixDIDL || prefix == crate.PrefixCrate) && e.Size <= r.site.config.MaxInlineSize
}

func hasPlugins(prefix string) bool {
	return prefix == crate.PrefixCrate || prefix == crate.PrefixCrateRef
}

func (r *repository) needsContent(e inventory.Entry, prefix string) bool {
	described := hasPlugins(prefix) && e.Size <= maxSpooled && len(r.site.runner.For(e.ContentType)) > 0
	return !e.Deleted && (described || r.goesInline(e, prefix))
}

// prepare asks the site for an entry and describes the answer. It calls release
// when the bytes are no longer held, which may be when the record is closed.
func (r *repository) prepare(ctx context.Context, listed inventory.Entry, prefix string, release func()) (record oaipmh.Record, err error) {
	reading, err := r.inventory.Read(ctx, listed, r.needsContent(listed, prefix))
	held := &inlineItem{content: reading.Content, release: release}
	defer func() {
		if held.item == nil {
			_ = held.Close() // it cannot fail
		}
	}()
	if errors.Is(err, inventory.ErrPostponed) {
		r.site.log.Warn("a record is left for the next harvest", "error", err)
	}
	if err != nil {
		return record, err
	}
	record.Header = r.header(reading.Entry, setsOf(reading.ContentType)[2].Spec)
	switch {
	case reading.Deleted:
	case prefix == crate.PrefixDC:
		record.Metadata = bytes.NewReader(r.dublinCore(reading).XML())
	case prefix == crate.PrefixHeaders:
		record.Metadata = bytes.NewReader(publicHeaders(reading.Head).XML(r.address.schemaURL()))
	default:
		item, err := r.item(ctx, reading, prefix)
		if err != nil {
			return record, err
		}
		if reading.Content != nil && r.goesInline(reading.Entry, prefix) {
			held.item, record.Metadata = item, held
		} else {
			record.Metadata = bytes.NewReader(item.XML())
		}
	}
	return record, nil
}

func (r *repository) dublinCore(reading inventory.Reading) crate.DublinCore {
	return crate.DublinCore{
		Title:      []string{path.Base(reading.Path)},
		Date:       []string{reading.Datestamp().Format(time.RFC3339)},
		Format:     []string{format.Essence(reading.ContentType), strconv.FormatInt(reading.Size, 10) + " bytes"},
		Identifier: []string{r.address.urlOf(reading.Path)},
	}
}

// publicHeaders drops what was meant for the probe alone.
func publicHeaders(head inventory.Head) *crate.Headers {
	for _, name := range []string{"Set-Cookie", "Connection", "Keep-Alive", "Transfer-Encoding"} {
		head.Header.Del(name)
	}
	return &crate.Headers{Status: head.Status, Fields: head.Header}
}

func (r *repository) item(ctx context.Context, reading inventory.Reading, prefix string) (item *crate.Item, err error) {
	item = &crate.Item{
		Identifier: r.address.urlOf(reading.Path),
		MIMEType:   format.Essence(reading.ContentType),
		Headers:    publicHeaders(reading.Head),
		Fixity:     &crate.Fixity{Length: reading.Size, SHA256: reading.SHA256},
	}
	if !hasPlugins(prefix) {
		return item, nil
	}
	results, err := r.describe(ctx, reading)
	for _, result := range results {
		described := crate.PluginResult{Name: result.Name, Version: result.Version, Generated: result.Generated, Text: result.Text, XML: result.XML}
		if result.Err != nil {
			described.Error = result.Err.Error()
		}
		item.Plugins = append(item.Plugins, described)
	}
	return item, err
}

var errNotSpooled = errors.New("the resource is over 4 GiB, too large to hold for plugins")

func (r *repository) describe(ctx context.Context, reading inventory.Reading) ([]plugins.Result, error) {
	resource := plugins.Resource{
		Content: unreadable{}, Size: reading.Size, SHA256: reading.SHA256,
		ContentType: reading.ContentType, Extension: path.Ext(reading.Path),
	}
	if reading.Content != nil {
		resource.Content = reading.Content
	}
	return r.site.runner.Describe(ctx, resource)
}

// unreadable fails the plugins that need more than the digest.
type unreadable struct{}

func (unreadable) ReadAt([]byte, int64) (int, error) { return 0, errNotSpooled }

// inlineItem is a CRATE whose resource waits in a spool.
type inlineItem struct {
	item    *crate.Item
	content *spool.Spool
	release func()
}

func (i *inlineItem) WriteTo(w io.Writer) (int64, error) {
	return i.item.WriteInline(w, i.content.Reader())
}

func (i *inlineItem) Close() error {
	if i.content != nil {
		i.content.Close()
	}
	i.release()
	return nil
}
