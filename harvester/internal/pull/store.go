package pull

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/store/spool"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/web/links"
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

// A recordStore writes an endpoint's records to the archive, and gives each its fate.
type recordStore struct {
	endpoint *Endpoint
	format   oaipmh.Format
	// key is that under which the archive keeps the state of this format.
	key      string
	isSheaf  bool
	links    pendingLinks
	archive  *archivestore.Writer
	spools   *spool.Pool
	gate     Gate
	observer Observer
	// fetched is as in Pull.
	fetched string

	// recheckBefore is the ID of a run. A version that was last seen before it is
	// stored again. It is 0 unless everything is being checked.
	recheckBefore int64
	// isLastAttempt is set while pending records are retried.
	isLastAttempt bool
	// leftOut has the identifiers that this pull need not request again.
	leftOut map[string]bool
}

func newRecordStore(p *Pull, format chosenFormat) *recordStore {
	return &recordStore{
		endpoint: p.Endpoint,
		format:   format.Format,
		key:      format.key,
		isSheaf:  p.isSheaf,
		links:    pendingLinks{archive: p.Archive, endpoint: p.Endpoint.URL()},
		archive:  p.Archive,
		spools:   p.Fetcher.Spools,
		gate:     p.Gate,
		observer: p.Observer,
		fetched:  p.Fetched,
		leftOut:  map[string]bool{},
	}
}

// latest returns the latest version that the archive has of a record, or nil.
func (s *recordStore) latest(ctx context.Context, identifier string) (*pulls.StoredItem, error) {
	return s.archive.Pulls.StoredItem(ctx, s.key, identifier)
}

// skipIfStored reports whether a resource's version needs no storing, and if so counts it
// as unchanged. Lists overlap by their boundary second, and pages may be requested twice.
func (s *recordStore) skipIfStored(ctx context.Context, r resource) (bool, error) {
	return s.skipIfSeenSince(ctx, r.Header, r.Fingerprint, s.recheckBefore)
}

// skipIfSeenSince ignores a version that was last seen before the run with the given ID.
func (s *recordStore) skipIfSeenSince(ctx context.Context, h oaipmh.Header, fingerprint string, run int64) (bool, error) {
	latest, err := s.latest(ctx, h.Identifier)
	if latest == nil || latest.Deleted || latest.SeenBy < run {
		return false, err
	}
	if latest.Fingerprint != fingerprint || !latest.Datestamp.Equal(h.Datestamp.Truncate(time.Microsecond)) {
		return false, err
	}
	s.archive.Pulls.MarkSeen(s.key, h.Identifier)
	if err := s.countUnchanged(ctx, latest); err != nil {
		return false, err
	}
	return true, s.archive.Checkpoint(ctx)
}

// countUnchanged does nothing for a URL that has a fate in this harvest already.
func (s *recordStore) countUnchanged(ctx context.Context, item *pulls.StoredItem) error {
	if item.SeenBy == s.archive.RunID() || item.URL == s.fetched {
		return nil
	}
	recalled, err := s.gate.Recall(ctx, item.URL)
	if recalled || err != nil {
		return err
	}
	s.archive.Log.Add(crawllog.Entry{URL: item.URL, Fate: crawllog.FateUnchanged, Reason: "the endpoint lists the version that is already archived", Via: s.endpoint.URL()})
	s.observer.Settled(crawllog.FateUnchanged, 0)
	return nil
}

func (s *recordStore) add(ctx context.Context, h oaipmh.Header, fingerprint string, c captures.Capture) error {
	c.Log.Via = s.endpoint.URL()
	c.Item = &pulls.Item{Endpoint: s.key, Identifier: h.Identifier, Datestamp: h.Datestamp, Sets: h.Sets, Deleted: h.Deleted, Fingerprint: fingerprint}
	var size int64
	if payload := c.Payload; payload != nil && (payload.Bytes != nil || payload.Fetch != nil) {
		size = payload.Size
	}
	if c.URL == s.fetched {
		c.Log.Fate = crawllog.FateConsulted
		c.Log.Reason = "its endpoint describes it too"
	}
	s.gate.Progressed()
	fate, err := s.archive.Captures.Add(ctx, c)
	if err == nil && fate.IsFinal() {
		s.observer.Settled(fate, size)
	}
	return err
}

// arrival is a resource's bytes. Its body is nil if the archive has them already.
type arrival struct {
	time    time.Time
	payload *captures.Payload
	header  http.Header
	body    io.Reader
	release func()
	// location is where the response redirects to, or nil.
	location *url.URL
}

func arrivalOf(u *url.URL, r *fetch.Recording) arrival {
	return arrival{time: r.Time, payload: &r.Payload, header: r.Header, body: r.Body(), release: r.Close, location: links.Location(u, r.Status, r.Header)}
}

func (s *recordStore) storeResource(ctx context.Context, r resource, a arrival) error {
	verdict, admitted := s.admit(r, a.header, a.body)
	if !admitted {
		a.release()
		return s.archive.Checkpoint(ctx)
	}
	if a.location != nil {
		s.links.add(a.location.String(), r.URL.String(), a.time)
	}
	if r.URL.String() != s.fetched {
		s.gate.Stored(r.URL, a.payload.Size)
	}
	return s.add(ctx, r.Header, r.Fingerprint, captures.Capture{
		URL: r.URL.String(), Time: a.time, Log: verdict, Payload: a.payload, Metadata: bytes.NewReader(r.Metadata), Release: a.release,
	})
}

// admit marks what it leaves out as pending, since a later harvest may have other rules.
func (s *recordStore) admit(r resource, header http.Header, body io.Reader) (verdict crawllog.Entry, admitted bool) {
	verdict = s.gate.Judge(r.URL, header, body)
	if verdict.Fate == "" {
		return verdict, true
	}
	s.markPending(r.Header)
	s.gate.LeaveOut(verdict)
	// A rejection by URL can be repeated for free, so it need not be remembered.
	if !s.rejectByURL(r.Header.Identifier) {
		s.leftOut[r.Header.Identifier] = true
	}
	return verdict, false
}

// rejectByURL leaves a record out if its identifier is a URL that the Gate rejects.
func (s *recordStore) rejectByURL(identifier string) (rejected bool) {
	target := s.endpoint.authority.admit(identifier)
	if target == nil || !carriesResources(s.format) {
		return false
	}
	verdict := s.gate.Judge(target, nil, nil)
	if verdict.Fate == "" {
		return false
	}
	s.gate.LeaveOut(verdict)
	return true
}

func (s *recordStore) markPending(h oaipmh.Header) {
	s.archive.Pulls.MarkPending(s.key, h.Identifier, h.Sets)
}

func (s *recordStore) recordURL(identifier string) string {
	return s.endpoint.client.RecordURL(identifier, s.format.Prefix)
}

// storeDeletion stores a deleted header, once, under the URL of what it deletes.
func (s *recordStore) storeDeletion(ctx context.Context, h oaipmh.Header) error {
	latest, err := s.latest(ctx, h.Identifier)
	if err != nil {
		return err
	}
	if latest != nil && latest.Deleted {
		s.archive.Pulls.MarkSeen(s.key, h.Identifier)
		return s.archive.Checkpoint(ctx)
	}
	record, err := s.deletionRecord(h)
	if err != nil {
		return err
	}
	return s.add(ctx, h, "", captures.Capture{URL: s.deletedURL(h.Identifier, latest), Time: time.Now(), Metadata: bytes.NewReader(record)})
}

func (s *recordStore) deletedURL(identifier string, latest *pulls.StoredItem) string {
	if latest != nil {
		return latest.URL
	}
	if target := s.endpoint.authority.admit(identifier); target != nil && carriesResources(s.format) {
		return target.String()
	}
	return s.recordURL(identifier)
}

func (s *recordStore) deletionRecord(h oaipmh.Header) ([]byte, error) {
	if s.endpoint.isSync() {
		entry := sitemap.Entry{URL: h.Identifier, Meta: &sitemap.Meta{Change: sitemap.Deleted, ChangedAt: h.Datestamp}}
		return listOfOne(sitemap.ChangeList, entry), nil
	}
	var record bytes.Buffer
	err := oaipmh.Record{Header: h}.WriteXML(&record)
	return record.Bytes(), err
}

// storeVanished handles a record that the server does not know at all.
func (s *recordStore) storeVanished(ctx context.Context, identifier string) error {
	latest, err := s.latest(ctx, identifier)
	if err != nil {
		return err
	}
	if latest != nil {
		return s.storeDeletion(ctx, oaipmh.Header{Identifier: identifier, Datestamp: time.Now().Truncate(time.Second), Deleted: true})
	}
	s.archive.Pulls.MarkSeen(s.key, identifier)
	s.fail(identifier, errors.New("it vanished from the repository before it could be stored"))
	return nil
}

// miss notes a record that could not be stored. It is requested by its identifier
// at the end of the pull, and only that attempt counts as a failure.
func (s *recordStore) miss(h oaipmh.Header, reason error) {
	s.markPending(h)
	switch {
	case s.leftOut[h.Identifier]:
		// It has been logged.
	case fetch.CauseOf(reason) != "":
		s.leftOut[h.Identifier] = true
		s.gate.LeaveOut(crawllog.Entry{URL: h.Identifier, Fate: crawllog.FateLeftOut, Cause: fetch.CauseOf(reason), Reason: reason.Error()})
		s.observer.Notice(fmt.Sprintf("left out: %s: %v", h.Identifier, reason))
	case s.isLastAttempt:
		s.fail(h.Identifier, reason)
	default:
		s.archive.Log.Add(crawllog.Entry{URL: h.Identifier, Fate: crawllog.FateRetried, Reason: reason.Error(), Via: s.endpoint.URL()})
	}
}

func (s *recordStore) fail(identifier string, reason error) {
	s.gate.Fail(crawllog.Entry{URL: identifier, Fate: crawllog.FateFailed, Reason: reason.Error()})
	s.observer.Notice(fmt.Sprintf("%s: %s: %v", crawllog.FateFailed, identifier, reason))
}
