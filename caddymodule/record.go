package caddymodule

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/oaipmh"
	"github.com/sheaf-archive/sheaf/plugins"
)

func (r *repository) goesInline(e inventory.Entry, prefix string) bool {
	return (prefix == crate.PrefixDIDL || prefix == crate.PrefixCrate) && e.Size <= r.site.config.MaxInlineSize
}

// runnerFor returns this harvest's share of the budget, with a format's plugins.
func (r *repository) runnerFor(prefix string) *plugins.Runner {
	runner := *r.runner
	runner.Rules = r.site.rulesByFormat[prefix]
	return &runner
}

func (r *repository) need(e inventory.Entry, prefix string) tracker.Need {
	applies := func(rule plugins.Rule) bool { return rule.Types.Match(e.ContentType) }
	switch {
	case e.Deleted:
		return tracker.NeedHead
	case r.goesInline(e, prefix):
		return tracker.NeedBytes
	case slices.ContainsFunc(r.site.rulesByFormat[prefix], applies):
		return tracker.NeedContent
	}
	return tracker.NeedHead
}

type recordRequest struct {
	entry  inventory.Entry
	prefix string
	// isListed says that it is for a list, which has a record even of what cannot be read.
	isListed bool
}

// prepare asks the site for an entry and describes the answer. It calls release
// when the bytes are no longer held, which may be when the record is closed.
func (r *repository) prepare(ctx context.Context, request recordRequest, release func()) (record oaipmh.Record, err error) {
	reading, results, err := r.describe(ctx, request)
	held := &inlineItem{reading: reading, release: release, giveWay: r.giveWay}
	defer func() {
		if held.item == nil {
			_ = held.Close() // it cannot fail
		}
	}()
	if errors.Is(err, tracker.ErrPostponed) && request.isListed {
		return r.postponedRecord(request), nil
	}
	if err != nil {
		return record, err
	}
	record.Header = r.header(reading.Entry, narrowestSpec(reading.ContentType))
	switch {
	case reading.Deleted:
	case reading.Spool != nil && r.goesInline(reading.Entry, request.prefix):
		held.item, record.Metadata = crateItem(record.Identifier, reading, results), held
	default:
		record.Metadata = bytes.NewReader(r.metadata(request.prefix, reading, results))
	}
	return record, nil
}

// metadata has any resource by reference.
func (r *repository) metadata(prefix string, reading tracker.Reading, results []plugins.Result) []byte {
	url := r.address.urlOf(reading.Path)
	switch prefix {
	case crate.PrefixDC:
		return r.site.config.stating(dublinCore(url, reading, results)).XML()
	case crate.PrefixPREMIS:
		return premis(url, reading, results).XML()
	case crate.PrefixHeaders:
		return publicHeaders(reading.Head).XML(r.address.schemaURL())
	}
	return crateItem(url, reading, results).XML()
}

// postponedRecord has what was known before, with the datestamp under which it was listed.
func (r *repository) postponedRecord(request recordRequest) oaipmh.Record {
	known := tracker.Reading{Entry: request.entry, Head: probe.Head{Status: http.StatusOK, Header: http.Header{"Content-Type": {request.entry.ContentType}}}}
	known.Unreadable = true
	return oaipmh.Record{
		Header:   r.header(known.Entry, narrowestSpec(known.ContentType)),
		Metadata: bytes.NewReader(r.metadata(request.prefix, known, nil)),
		About:    [][]byte{crate.PostponedXML("the site cannot deliver it just now", r.address.schemaURL())},
	}
}

// describe leaves it to its caller to close the reading, even with an error.
func (r *repository) describe(ctx context.Context, request recordRequest) (reading tracker.Reading, results []plugins.Result, err error) {
	reading, err = r.read(ctx, request)
	if errors.Is(err, tracker.ErrPostponed) {
		r.site.log.Warn("a record is postponed to the next harvest", "path", sitepath.Shown(request.entry.Path), "error", err)
	}
	if err == nil && !reading.Deleted {
		results, err = r.runnerFor(request.prefix).Describe(ctx, resourceOf(reading))
	}
	return reading, results, err
}

// A resource whose bytes take longer than this to come from the site is sent by reference.
const maxInlineTime = 2 * time.Minute

func (r *repository) read(ctx context.Context, request recordRequest) (tracker.Reading, error) {
	listed := request.entry
	options := tracker.ReadOptions{Need: r.need(listed, request.prefix), Checked: request.isListed}
	inTime := ctx
	if options.Need == tracker.NeedBytes {
		var cancel context.CancelFunc
		inTime, cancel = context.WithTimeout(ctx, maxInlineTime)
		defer cancel()
	}
	reading, err := r.tracker.Read(inTime, listed, options)
	if err != nil && inTime.Err() != nil && ctx.Err() == nil {
		options.Need = tracker.NeedContent
		reading, err = r.tracker.Read(ctx, listed, options)
	}
	if err == nil && reading.Content == nil && reading.Order != listed.Order && r.need(reading.Entry, request.prefix) != tracker.NeedHead {
		err = fmt.Errorf("its size or type has just changed, so it %w", tracker.ErrPostponed)
	}
	return reading, err
}

var errNotSpooled = errors.New("the resource is over 4 GiB, too large to buffer for plugins")

func resourceOf(reading tracker.Reading) plugins.Resource {
	resource := plugins.Resource{
		Content: unreadable{}, Size: reading.Size, SHA256: reading.SHA256, SHA256Time: reading.SHA256Time,
		ContentType: reading.ContentType, Extension: path.Ext(sitepath.Target(reading.Path).Path),
	}
	if reading.Content != nil {
		resource.Content = reading.Content
	}
	return resource
}

// unreadable fails the plugins that need more than the digest.
type unreadable struct{}

func (unreadable) ReadAt([]byte, int64) (int, error) { return 0, errNotSpooled }

// inlineItem is a CRATE whose resource waits in a spool.
type inlineItem struct {
	item             *crate.Item
	reading          tracker.Reading
	release, giveWay func()
}

func (i *inlineItem) WriteTo(w io.Writer) (int64, error) {
	content := i.reading.Spool.Reader()
	content.BeforeWrite = i.giveWay
	return i.item.WriteInline(w, content)
}

func (i *inlineItem) Close() error {
	i.reading.Close()
	i.release()
	return nil
}
