package describer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/plugins"
)

// A payload in a content encoding may be endless, so no more than this is decoded.
const maxDecoded = 256 << 20

// A plugin with no timeout of its own gets a second more for each this many bytes, so
// that a large video gets its digests.
const bytesPerSecond = 20 << 20

// A contentError is a fault of the payload itself, which reading it again would not cure.
type contentError struct{ error }

// run describes one payload, and counts its captures.
func (d *Describer) run(ctx context.Context, j *job, sink Sink) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	item, err := d.describe(ctx, j)
	if err != nil {
		return d.tally.skip(j.captures[0], len(j.captures), err)
	}
	done := Totals{Captures: len(j.captures), Described: 1}
	if slices.ContainsFunc(item.Plugins, func(r crate.PluginResult) bool { return r.Error != "" }) {
		done.Failed = 1
	}
	if err := d.addEarlierResults(&item, j.earlier); err != nil {
		return err
	}
	if err := sink.Add(ctx, j.subject, item); err != nil {
		return err
	}
	d.tally.add(done)
	return nil
}

func (d *Describer) describe(ctx context.Context, j *job) (crate.Item, error) {
	content := d.spools.New()
	defer content.Close()
	resource, err := d.read(ctx, j.subject, content)
	runner := plugins.Runner{Rules: withTimeFor(j.rules, resource.Size), Budget: d.budget}
	item := crate.Item{MIMEType: resource.ContentType}
	if errors.As(err, new(contentError)) {
		for rule := range runner.For(resource.ContentType) {
			item.Plugins = append(item.Plugins, crate.PluginResult{Name: rule.Name, Version: rule.Plugin.Version(), Generated: time.Now(), Error: err.Error()})
		}
		return item, nil
	}
	if err != nil {
		return item, err
	}

	item.Fixity = &crate.Fixity{Length: resource.Size, SHA256: resource.SHA256}
	results, err := runner.Describe(ctx, resource)
	for _, r := range results {
		result := crate.PluginResult{Name: r.Name, Version: r.Version, Generated: r.Generated, Text: r.Text, Markup: r.XML}
		if r.Err != nil {
			result.Error = r.Err.Error()
		}
		item.Plugins = append(item.Plugins, result)
	}
	return item, err
}

func withTimeFor(rules []plugins.Rule, size int64) []plugins.Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Timeout = cmp.Or(rules[i].Timeout, plugins.DefaultTimeout+time.Duration(size/bytesPerSecond)*time.Second)
	}
	return rules
}

// read decodes a capture's payload into content. With a contentError, the resource still has its type.
func (d *Describer) read(ctx context.Context, subject captures.Entry, content *spool.Spool) (plugins.Resource, error) {
	response, err := d.reader.Response(ctx, subject)
	if err != nil {
		return plugins.Resource{}, err
	}
	defer response.Close()
	resource := plugins.Resource{Content: content, ContentType: response.Header.Get("Content-Type"), Extension: extensionOf(subject.URL)}
	hash := sha256.New()
	if err := copyContent(interruptible{ctx, io.MultiWriter(content, hash)}, response); err != nil {
		return resource, cmp.Or(ctx.Err(), err)
	}
	resource.Size = content.Size()
	hash.Sum(resource.SHA256[:0])
	if format.Essence(resource.ContentType) != format.Unknown {
		return resource, nil
	}
	found, _ := format.Identify(resource.Open()) // the plugins meet any error again, and report it
	resource.ContentType = cmp.Or(found.MIME, format.Unknown)
	return resource, nil
}

type copyBuffer [32 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

func copyContent(to io.Writer, response *captures.Response) error {
	buffer, _ := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	content, err := response.Content()
	isEncoded := response.Header.Get("Content-Encoding") != ""
	if !isEncoded {
		if err == nil {
			_, err = io.CopyBuffer(to, content, buffer[:])
		}
		return err
	}
	if err == nil {
		var size int64
		size, err = io.CopyBuffer(to, io.LimitReader(content, maxDecoded+1), buffer[:])
		if size > maxDecoded {
			return contentError{fmt.Errorf("the content is over %d MiB once it is decompressed, and was not read", maxDecoded>>20)}
		}
	}
	isCutOff := response.Original.Kind == captures.KindTruncated && errors.Is(err, io.ErrUnexpectedEOF)
	if err == nil || isCutOff {
		return nil
	}
	if errors.Is(err, spool.ErrWrite) {
		return err
	}
	// The fault is in the encoding only if the stored bytes can be read.
	payload, storageErr := response.Payload()
	if storageErr == nil {
		_, storageErr = io.Copy(io.Discard, payload)
	}
	if storageErr != nil {
		return storageErr
	}
	return contentError{fmt.Errorf("the content cannot be decompressed: %w", err)}
}

// An interruptible writer fails once its context has ended.
type interruptible struct {
	ctx context.Context
	to  io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

func extensionOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return path.Ext(parsed.Path)
}

// addEarlierResults carries over those of the plugins that have not run again. If the
// earlier record is damaged they are lost, and the next run makes them anew.
func (d *Describer) addEarlierResults(item *crate.Item, earlier *captures.StoredDescription) error {
	if earlier == nil {
		return nil
	}
	stored, err := d.reader.ReadDescription(earlier)
	if errors.Is(err, captures.ErrDamaged) {
		return nil
	}
	kept := slices.DeleteFunc(stored.Plugins, func(old crate.PluginResult) bool {
		return slices.ContainsFunc(item.Plugins, func(r crate.PluginResult) bool { return r.Name == old.Name })
	})
	item.Plugins = append(kept, item.Plugins...)
	return err
}
