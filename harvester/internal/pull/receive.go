package pull

import (
	"bufio"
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
	"github.com/sheaf-archive/sheaf/internal/content/biblio"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// A receiver parses the records in OAI-PMH replies, and passes them on to be stored or downloaded.
type receiver struct {
	authority  authority
	format     oaipmh.Format
	fetcher    *fetch.Fetcher
	observer   Observer
	store      *recordStore
	downloader *downloader

	buffer *bufio.Reader // reused for each record
	// postponed has the reasons of the records that the server could not read.
	postponed map[string]string
	// hasWarned is set after the notice about records outside the authority.
	hasWarned bool
}

func newReceiver(p *Pull, store *recordStore, downloader *downloader) *receiver {
	return &receiver{
		authority:  p.Endpoint.authority,
		format:     store.format,
		fetcher:    p.Fetcher,
		observer:   p.Observer,
		store:      store,
		downloader: downloader,
		buffer:     bufio.NewReaderSize(nil, 32<<10),
		postponed:  map[string]string{},
	}
}

// receive handles one record while its reply is open. An error ends the reply. A
// problem with the record alone is logged, and is no error.
func (rc *receiver) receive(ctx context.Context, r *oaipmh.Received) error {
	if r.Deleted && r.Identifier != "" {
		return rc.store.storeDeletion(ctx, r.Header)
	}
	if carriesResources(rc.format) && rc.store.isSheaf && rc.authority.admit(r.Identifier) != nil {
		rc.buffer.Reset(r.Metadata)
		return rc.receiveItem(ctx, r, rc.buffer, nil)
	}
	// This may have to be stored unchanged.
	raw := rc.fetcher.Spools.New()
	defer raw.Close()
	if _, err := io.Copy(rc.fetcher.Limited(raw), r.Metadata); err != nil {
		return rc.skipBadRecord(r, err)
	}
	if carriesResources(rc.format) && raw.Size() > 0 && r.Identifier != "" {
		return rc.receiveItem(ctx, r, raw.Reader(), raw)
	}
	return rc.store.storeMetadata(ctx, r, raw.Reader())
}

// skipBadRecord returns an error only if the whole reply is broken.
func (rc *receiver) skipBadRecord(r *oaipmh.Received, reason error) error {
	// It may have been damaged on its way, so GetRecord is given all its attempts.
	if errors.Is(reason, crate.ErrBadBase64) && rc.store.isLastAttempt {
		return fmt.Errorf("in the record of %s: %w", r.Identifier, reason)
	}
	if _, err := r.About(); err != nil {
		return err
	}
	rc.store.miss(r.Header, reason)
	return nil
}

// receiveItem reads a DIDL. raw, if not nil, has all of it.
func (rc *receiver) receiveItem(ctx context.Context, r *oaipmh.Received, didl io.Reader, raw *spool.Spool) error {
	arrived := time.Now()
	content := rc.fetcher.Spools.New()
	handedOver := false
	defer func() {
		if !handedOver {
			content.Close()
		}
	}()
	hash := sha256.New()
	record, err := crate.Read(didl, rc.fetcher.Limited(io.MultiWriter(hash, content)))
	if err != nil && raw != nil && !errors.Is(err, crate.ErrBadBase64) {
		return rc.store.storeMetadata(ctx, r, raw.Reader()) // another program's DIDL need not be a CRATE
	}
	if err != nil {
		return rc.skipBadRecord(r, err)
	}
	if postponed, err := rc.notePostponed(r); postponed || err != nil {
		return err
	}
	// Such a DIDL describes an item, which may have many files on any server.
	if !rc.store.isSheaf && !record.Inline && record.Fixity == nil && (record.Ref == "" || record.Ref != r.Identifier) {
		return rc.store.storeMetadata(ctx, r, raw.Reader())
	}
	target := rc.targetOf(r.Identifier, record)
	switch {
	case target == nil && raw != nil:
		return rc.store.storeMetadata(ctx, r, raw.Reader())
	case target == nil:
		return rc.store.storeMetadata(ctx, r, bytes.NewReader(record.ByReference(r.Identifier)))
	}
	found, err := describedResource(r, record, target)
	if err != nil {
		return err
	}
	rc.addOtherFiles(found)
	if !record.Inline {
		return rc.enqueue(found, record)
	}

	actual := crate.Fixity{Length: content.Size(), SHA256: [sha256.Size]byte(hash.Sum(nil))}
	found.Fixity = cmp.Or(found.Fixity, &actual)
	if err := found.Fixity.Check(actual); err != nil {
		return rc.skipBadRecord(r, err)
	}
	found.Fingerprint = fingerprint(found, record.Plugins)
	if skipped, err := rc.store.skipIfStored(ctx, found); skipped || err != nil {
		return err
	}
	handedOver = true
	return rc.store.storeResource(ctx, found, arrival{
		time:    arrived,
		payload: &captures.Payload{ContentType: found.ContentType, Size: actual.Length, SHA256: actual.SHA256, Bytes: content},
		header:  headerOf(record),
		body:    content.Reader(),
		release: content.Close,
	})
}

// addOtherFiles adds the links of another program's DIDL, of which only the first resource is stored with it.
func (rc *receiver) addOtherFiles(found resource) {
	if rc.store.isSheaf {
		return
	}
	own := found.URL.String()
	others := slices.DeleteFunc(biblio.Read(found.Metadata).Links, func(link string) bool { return link == own })
	rc.store.addLinks(others, own, true)
}

func (rc *receiver) enqueue(found resource, record *crate.Record) error {
	found.Fingerprint = fingerprint(found, record.Plugins)
	if record.Volatile { // no fetch could match its digest
		found.Fixity = nil
	}
	return rc.downloader.enqueue(found)
}

// notePostponed marks a record as pending if the server could not read its resource.
// It may still come later in the list.
func (rc *receiver) notePostponed(r *oaipmh.Received) (bool, error) {
	about, err := r.About()
	reason := crate.FindPostponed(about)
	if reason == "" {
		delete(rc.postponed, r.Identifier)
		return false, err
	}
	rc.postponed[r.Identifier] = reason
	rc.store.markPending(r.Header)
	return true, nil
}

// targetOf returns the URL under which a record's resource may be stored, or nil.
func (rc *receiver) targetOf(identifier string, record *crate.Record) (target *url.URL) {
	if record.Inline {
		target = rc.authority.admit(identifier, record.Identifier)
	} else {
		target = rc.authority.admit(record.Ref)
	}
	if target == nil && (record.Inline || record.Ref != "") && !rc.hasWarned {
		rc.hasWarned = true
		rc.observer.Notice(fmt.Sprintf("%s lies outside the site of this endpoint, so it and any like it are kept as metadata only; "+
			"if the endpoint does belong to that site, harvest the site's own URL", cmp.Or(record.Ref, identifier)))
	}
	return target
}

// describedResource returns a resource that lacks its Fingerprint.
func describedResource(r *oaipmh.Received, record *crate.Record, target *url.URL) (resource, error) {
	var metadata bytes.Buffer
	if err := writeRecord(&metadata, r, bytes.NewReader(record.ByReference(target.String()))); err != nil {
		return resource{}, err
	}
	return resource{Header: r.Header, URL: target, ContentType: contentTypeOf(record), Fixity: record.Fixity, Metadata: metadata.Bytes()}, nil
}

// headerOf returns the fields that the Gate needs of a resource that came by value.
func headerOf(record *crate.Record) http.Header {
	header := http.Header{"Content-Type": {contentTypeOf(record)}}
	if record.Headers != nil {
		header["X-Robots-Tag"] = record.Headers.Fields.Values("X-Robots-Tag")
	}
	return header
}

func contentTypeOf(record *crate.Record) string {
	if record.Headers == nil {
		return record.MIMEType
	}
	return cmp.Or(record.Headers.Fields.Get("Content-Type"), record.MIMEType)
}

// fingerprint identifies a version of a record. It leaves out when plugins ran,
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
