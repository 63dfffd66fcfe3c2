package pull

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// resource is a record that stands for a URL of the site.
type resource struct {
	Header      oaipmh.Header
	URL         *url.URL
	ContentType string
	Fixity      *crate.Fixity // nil if the record states none
	Hashes      string        // as ResourceSync gives them, where they make no Fixity
	Fingerprint string
	Metadata    []byte
}

// isHeld reports whether a version needs no storing, and if so counts it.
// Lists overlap by their boundary second, and pages are asked for again. A
// version that no harvest has seen since the one with the ID since does not count.
func (p *Pull) isHeld(ctx context.Context, h oaipmh.Header, fingerprint string, since int64) (bool, error) {
	held, err := p.Archive.Pulls.StoredItem(ctx, p.Endpoint.URL(), h.Identifier)
	if held == nil || held.Deleted || held.Fingerprint != fingerprint || held.SeenBy < since ||
		!held.Datestamp.Equal(h.Datestamp.Truncate(time.Microsecond)) {
		return false, err
	}
	p.Archive.Pulls.MarkSeen(p.Endpoint.URL(), h.Identifier)
	recalled := held.SeenBy == p.Archive.RunID() || held.URL == p.Fetched
	if !recalled {
		if recalled, err = p.Gate.Recall(ctx, held.URL); err != nil {
			return false, err
		}
	}
	if !recalled {
		p.Archive.Log.Add(crawllog.Entry{URL: held.URL, Fate: crawllog.FateUnchanged, Reason: "the endpoint gives the version that is held", Via: p.Endpoint.URL()})
		p.Observer.Settled(crawllog.FateUnchanged, 0)
	}
	return true, p.Archive.Checkpoint(ctx)
}

func (p *Pull) store(ctx context.Context, h oaipmh.Header, fingerprint string, c captures.Capture) error {
	c.Log.Via = p.Endpoint.URL()
	c.Item = &pulls.Item{Endpoint: p.Endpoint.URL(), Identifier: h.Identifier, Datestamp: h.Datestamp, Sets: h.Sets, Deleted: h.Deleted, Fingerprint: fingerprint}
	var size int64
	if payload := c.Payload; payload != nil && (payload.Bytes != nil || payload.Fetch != nil) {
		size = payload.Size
	}
	if c.URL == p.Fetched {
		c.Log.Fate, c.Log.Reason = crawllog.FateConsulted, "its endpoint describes it too"
	}
	p.Gate.Progressed()
	fate, err := p.Archive.Captures.Add(ctx, c)
	if err == nil && fate.IsFinal() {
		p.Observer.Settled(fate, size)
	}
	return err
}

// arrival is a resource's bytes. Its body is nil if they are held already.
type arrival struct {
	time    time.Time
	payload *captures.Payload
	header  http.Header
	body    io.Reader
	release func()
}

func (p *Pull) storeResource(ctx context.Context, r resource, a arrival) error {
	verdict, admitted := p.admit(r, a.header, a.body)
	if !admitted {
		a.release()
		return p.Archive.Checkpoint(ctx)
	}
	if r.URL.String() != p.Fetched {
		p.Gate.Stored(r.URL, a.payload.Size)
	}
	return p.store(ctx, r.Header, r.Fingerprint, captures.Capture{
		URL: r.URL.String(), Time: a.time, Log: verdict, Payload: a.payload, Metadata: bytes.NewReader(r.Metadata), Release: a.release,
	})
}

// admit owes what it leaves out, since a later harvest may have other rules.
func (p *Pull) admit(r resource, header http.Header, body io.Reader) (verdict crawllog.Entry, admitted bool) {
	if verdict = p.Gate.Judge(r.URL, header, body); verdict.Fate == "" {
		return verdict, true
	}
	p.Archive.Pulls.MarkPending(p.Endpoint.URL(), r.Header.Identifier, r.Header.Sets)
	p.Gate.LeaveOut(verdict)
	if !p.stillRefused(r.Header.Identifier) {
		p.leftOut[r.Header.Identifier] = true
	}
	return verdict, false
}

// keepMetadata stores a record under its GetRecord URL.
func (p *Pull) keepMetadata(ctx context.Context, r *oaipmh.Received, metadata io.WriterTo) error {
	record, hash := p.Fetcher.Spools.New(), sha256.New()
	err := writeRecord(io.MultiWriter(record, hash), r, metadata)
	fingerprint, held := hex.EncodeToString(hash.Sum(nil)[:16]), false
	if err == nil {
		// With no resource there is nothing to revisit, even in a full pull.
		held, err = p.isHeld(ctx, r.Header, fingerprint, 0)
	}
	if held || err != nil {
		record.Close()
		return err
	}
	return p.store(ctx, r.Header, fingerprint, captures.Capture{URL: p.recordURL(r.Identifier), Time: time.Now(), Metadata: record, Release: record.Close})
}

func (p *Pull) recordURL(identifier string) string {
	return p.Endpoint.client.RecordURL(identifier, p.format.Prefix)
}

// deletion stores a deleted header, once, under the URL of what it deletes.
func (p *Pull) deletion(ctx context.Context, h oaipmh.Header) error {
	held, err := p.Archive.Pulls.StoredItem(ctx, p.Endpoint.URL(), h.Identifier)
	if err != nil {
		return err
	}
	address := p.recordURL(h.Identifier)
	switch target := p.Endpoint.authority.admit(h.Identifier); {
	case held != nil && held.Deleted:
		p.Archive.Pulls.MarkSeen(p.Endpoint.URL(), h.Identifier)
		return p.Archive.Checkpoint(ctx)
	case held != nil:
		address = held.URL
	case target != nil && carriesResources(p.format):
		address = target.String()
	}
	var record bytes.Buffer
	if p.Endpoint.isSync() {
		record.Write(listOfOne(sitemap.ChangeList, sitemap.Entry{URL: h.Identifier, Meta: &sitemap.Meta{Change: sitemap.Deleted, ChangedAt: h.Datestamp}}))
	} else if err := (oaipmh.Record{Header: h}).WriteXML(&record); err != nil {
		return err
	}
	return p.store(ctx, h, "", captures.Capture{URL: address, Time: time.Now(), Metadata: bytes.NewReader(record.Bytes())})
}

// vanished deals with a record that the server does not know at all.
func (p *Pull) vanished(ctx context.Context, identifier string) error {
	held, err := p.Archive.Pulls.StoredItem(ctx, p.Endpoint.URL(), identifier)
	if held != nil && p.isStillServed(ctx, held.URL) {
		p.Archive.Pulls.MarkWithdrawn(p.Endpoint.URL(), identifier)
		return p.Archive.Checkpoint(ctx)
	}
	if held != nil {
		return p.deletion(ctx, oaipmh.Header{Identifier: identifier, Datestamp: time.Now().Truncate(time.Second), Deleted: true})
	}
	if err == nil {
		p.Archive.Pulls.MarkSeen(p.Endpoint.URL(), identifier)
		p.fail(identifier, errors.New("it vanished from the repository before it could be stored"))
	}
	return err
}

// isStillServed tells a resource that a Sheaf endpoint has withdrawn from one that
// is gone. Some sites answer any name, so after a restore the bytes must match too.
func (p *Pull) isStillServed(ctx context.Context, address string) bool {
	target := p.Endpoint.authority.admit(address)
	if p.basis.StateID == "" || target == nil {
		return false
	}
	got, err := p.Fetcher.Fetch(ctx, target)
	if err != nil {
		return false
	}
	defer p.Fetcher.Drop(target, got)
	if got.Status != http.StatusOK || !p.lostBasis {
		return got.Status == http.StatusOK
	}
	isSame, _ := p.Archive.Captures.HasPayload(ctx, address, got.Payload.SHA256) // the next write meets the same error
	return isSame
}

// miss notes a record that could not be stored. It is asked for again by name
// at the end of the pull, and only that attempt counts as a failure.
func (p *Pull) miss(h oaipmh.Header, reason error) {
	p.Archive.Pulls.MarkPending(p.Endpoint.URL(), h.Identifier, h.Sets)
	switch {
	case p.leftOut[h.Identifier]:
	case fetch.CauseOf(reason) != "":
		p.leftOut[h.Identifier] = true
		p.Gate.LeaveOut(crawllog.Entry{URL: h.Identifier, Fate: crawllog.FateLeftOut, Cause: fetch.CauseOf(reason), Reason: reason.Error()})
		p.Observer.Notice(fmt.Sprintf("left out: %s: %v", h.Identifier, reason))
	case p.lastChance:
		p.fail(h.Identifier, reason)
	default:
		p.Archive.Log.Add(crawllog.Entry{URL: h.Identifier, Fate: crawllog.FateRetried, Reason: reason.Error(), Via: p.Endpoint.URL()})
	}
}

func (p *Pull) fail(identifier string, reason error) {
	p.Gate.Fail(crawllog.Entry{URL: identifier, Fate: crawllog.FateFailed, Reason: reason.Error()})
	p.Observer.Notice(fmt.Sprintf("%s: %s: %v", crawllog.FateFailed, identifier, reason))
}
