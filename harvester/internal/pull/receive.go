package pull

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// receive deals with one record while its reply is open. An error spoils the
// reply; a fault of the record alone is noted and the reply goes on.
func (p *Pull) receive(ctx context.Context, r *oaipmh.Received) error {
	if r.Deleted {
		return p.deletion(ctx, r.Header)
	}
	if carriesResources(p.format) && p.Endpoint.authority.admit(r.Identifier) != nil {
		p.buffer.Reset(r.Metadata)
		return p.receiveItem(ctx, r, p.buffer, nil)
	}
	// This may have to be kept whole, as it came.
	raw := p.Fetcher.Spools.New()
	defer raw.Close()
	if _, err := io.Copy(p.Fetcher.Limited(raw), r.Metadata); err != nil {
		return p.faulty(r, err)
	}
	if carriesResources(p.format) && raw.Size() > 0 {
		return p.receiveItem(ctx, r, raw.Reader(), raw)
	}
	return p.keepMetadata(ctx, r, raw.Reader())
}

// faulty tells a fault of one record from one of the reply.
func (p *Pull) faulty(r *oaipmh.Received, fault error) error {
	if errors.Is(fault, crate.ErrBadBase64) {
		return fmt.Errorf("in the record of %s: %w", r.Identifier, fault)
	}
	if _, err := r.About(); err != nil {
		return err
	}
	p.miss(r.Header, fault)
	return nil
}

// receiveItem reads a DIDL. raw, if not nil, has all of it.
func (p *Pull) receiveItem(ctx context.Context, r *oaipmh.Received, didl io.Reader, raw *spool.Spool) error {
	arrived := time.Now()
	content, hash := p.Fetcher.Spools.New(), sha256.New()
	handedOver := false
	defer func() {
		if !handedOver {
			content.Close()
		}
	}()
	record, err := crate.Read(didl, p.Fetcher.Limited(io.MultiWriter(hash, content)))
	if err != nil && raw != nil && !errors.Is(err, crate.ErrBadBase64) {
		return p.keepMetadata(ctx, r, raw.Reader()) // another program's DIDL, which is not ours to judge
	} else if err != nil {
		return p.faulty(r, err)
	}
	if postponed, err := p.notePostponed(r); postponed || err != nil {
		return err
	}
	target := p.targetOf(r.Identifier, record)
	switch {
	case target == nil && raw != nil:
		return p.keepMetadata(ctx, r, raw.Reader())
	case target == nil:
		return p.keepMetadata(ctx, r, bytes.NewReader(record.ByReference(r.Identifier)))
	}
	var metadata bytes.Buffer
	if err := writeRecord(&metadata, r, bytes.NewReader(record.ByReference(target.String()))); err != nil {
		return err
	}
	found := resource{Header: r.Header, URL: target, ContentType: contentTypeOf(record), Fixity: record.Fixity, Metadata: metadata.Bytes()}
	if !record.Inline {
		found.Fingerprint = fingerprint(found, record.Plugins)
		if record.Volatile { // no fetch could match it
			found.Fixity = nil
		}
		return p.references.add(p.Fetcher.Spools, found)
	}
	actual := crate.Fixity{Length: content.Size(), SHA256: [sha256.Size]byte(hash.Sum(nil))}
	found.Fixity = cmp.Or(found.Fixity, &actual)
	if err := found.Fixity.Check(actual); err != nil {
		return p.faulty(r, err)
	}
	found.Fingerprint = fingerprint(found, record.Plugins)
	if held, err := p.isHeld(ctx, r.Header, found.Fingerprint, p.recheckBefore); held || err != nil {
		return err
	}
	handedOver = true
	payload := &captures.Payload{ContentType: found.ContentType, Size: actual.Length, SHA256: actual.SHA256, Bytes: content}
	header := http.Header{"Content-Type": {found.ContentType}}
	if record.Headers != nil {
		header["X-Robots-Tag"] = record.Headers.Fields.Values("X-Robots-Tag")
	}
	return p.storeResource(ctx, found, arrival{arrived, payload, header, content.Reader(), content.Close})
}

// notePostponed owes a record whose resource the server could not read. It may yet come later in the list.
func (p *Pull) notePostponed(r *oaipmh.Received) (bool, error) {
	about, err := r.About()
	reason := crate.FindPostponed(about)
	if reason == "" {
		delete(p.postponed, r.Identifier)
		return false, err
	}
	p.postponed[r.Identifier] = reason
	p.Archive.Pulls.MarkPending(p.Endpoint.URL(), r.Identifier, r.Sets)
	return true, nil
}

// targetOf returns the URL under which a record's resource may be stored, or nil.
func (p *Pull) targetOf(identifier string, record *crate.Record) (target *url.URL) {
	if record.Inline {
		target = p.Endpoint.authority.admit(identifier, record.Identifier)
	} else {
		target = p.Endpoint.authority.admit(record.Ref)
	}
	if target == nil && (record.Inline || record.Ref != "") && !p.warned {
		p.warned = true
		p.Observer.Notice(fmt.Sprintf("%s lies outside the site of this endpoint, so it and any like it are kept as metadata only; "+
			"if the endpoint does speak for that site, harvest the site's own URL", cmp.Or(record.Ref, identifier)))
	}
	return target
}

func contentTypeOf(record *crate.Record) string {
	if record.Headers == nil {
		return record.MIMEType
	}
	return cmp.Or(record.Headers.Fields.Get("Content-Type"), record.MIMEType)
}

// fingerprint sums up what makes a version. It leaves out when plugins ran,
// and whether the bytes came by value.
func fingerprint(r resource, results []crate.PluginResult) string {
	hash := sha256.New()
	if r.Fixity == nil {
		hash.Write(r.Metadata)
	} else {
		hash.Write(r.Fixity.SHA256[:])
	}
	described := make([]string, len(results))
	for i, result := range results {
		described[i] = result.Name + " " + result.Version
	}
	slices.Sort(described)
	_, _ = fmt.Fprintf(hash, "%q %q", r.ContentType, described) // a hash cannot fail
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// writeRecord writes the OAI-PMH record as it is archived: r with this metadata.
func writeRecord(w io.Writer, r *oaipmh.Received, metadata io.WriterTo) error {
	about, err := r.About()
	if err != nil {
		return err
	}
	return fetch.Permanent(oaipmh.Record{Header: r.Header, Metadata: metadata, About: about}.WriteXML(w))
}
