package pull

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// referenceQueue holds resources that came by reference until their reply has
// ended, since the server gets one request at a time.
type referenceQueue struct {
	waiting *spool.Spool
	encoder *gob.Encoder
	count   int
}

func (q *referenceQueue) add(spools *spool.Pool, r resource) error {
	if q.waiting == nil {
		q.waiting = spools.New()
		q.encoder = gob.NewEncoder(q.waiting)
	}
	q.count++
	return fetch.Permanent(q.encoder.Encode(r))
}

func (q *referenceQueue) reset() {
	if q.waiting != nil {
		q.waiting.Close()
	}
	*q = referenceQueue{}
}

// A counter tells the Observer how much of a list is done.
type counter struct {
	observer Observer
	// queue holds the listed records that are not done yet.
	queue         *referenceQueue
	listed, total int
}

func (c *counter) report() { c.observer.Advanced(c.listed-c.queue.count, c.total) }

// A downloader fetches the resources that records refer to.
type downloader struct {
	fetcher *fetch.Fetcher
	archive *archivestore.Writer
	gate    Gate
	store   *recordStore
	queue   *referenceQueue
	counter *counter
	// full is as in Selection.
	full bool
}

func newDownloader(p *Pull, store *recordStore) *downloader {
	queue := &referenceQueue{}
	return &downloader{
		fetcher: p.Fetcher,
		archive: p.Archive,
		gate:    p.Gate,
		store:   store,
		queue:   queue,
		counter: &counter{observer: p.Observer, queue: queue},
		full:    p.Selection.Full,
	}
}

func (d *downloader) enqueue(r resource) error { return d.queue.add(d.fetcher.Spools, r) }

// downloadQueued empties the queue, even if it fails.
func (d *downloader) downloadQueued(ctx context.Context) error {
	if d.queue.waiting == nil {
		return nil
	}
	defer d.queue.reset()
	decoder := gob.NewDecoder(d.queue.waiting.Reader())
	for {
		var r resource
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := d.download(ctx, r); err != nil {
			return err
		}
		d.queue.count--
		d.counter.report()
	}
}

func (d *downloader) download(ctx context.Context, r resource) error {
	if skipped, err := d.store.skipIfStored(ctx, r); skipped || err != nil {
		return err
	}
	if d.gate.Postponed() {
		return ErrSpent
	}
	if _, admitted := d.store.admit(r, nil, nil); !admitted {
		return d.archive.Checkpoint(ctx)
	}
	hasPayload, err := d.hasPayload(ctx, r)
	if err != nil {
		return err
	}
	if hasPayload {
		payload := &captures.Payload{ContentType: r.ContentType, Size: r.Fixity.Length, SHA256: r.Fixity.SHA256}
		return d.store.storeResource(ctx, r, arrival{time: time.Now(), payload: payload, release: func() {}})
	}
	got, err := d.fetchChecked(ctx, r)
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		d.store.miss(r.Header, err)
		return d.archive.Checkpoint(ctx)
	}
	return d.store.storeResource(ctx, r, arrivalOf(r.URL, got))
}

// hasPayload reports whether the record's digest shows that the archive has the bytes, which saves a request.
func (d *downloader) hasPayload(ctx context.Context, r resource) (bool, error) {
	if r.Fixity == nil || r.ContentType == "" || d.full {
		return false, nil
	}
	return d.archive.Captures.HasPayload(ctx, r.URL.String(), r.Fixity.SHA256)
}

// fetchChecked returns only what the record describes.
func (d *downloader) fetchChecked(ctx context.Context, r resource) (*fetch.Recording, error) {
	if r.Fixity != nil {
		if err := d.fetcher.CheckSize(r.Fixity.Length); err != nil {
			return nil, err
		}
	}
	got, err := d.fetcher.Fetch(ctx, r.URL)
	switch {
	case err != nil:
		return nil, err
	case d.store.endpoint.isSync() && links.Location(r.URL, got.Status, got.Header) != nil:
		// The redirect is stored, and its target becomes a link.
	case got.Status != http.StatusOK:
		err = &oaipmh.StatusError{Status: got.Status}
	case r.Fixity != nil:
		err = r.Fixity.Check(crate.Fixity{Length: got.Payload.Size, SHA256: got.Payload.SHA256})
	default:
		err = checkHashes(r.Hashes, got.Body())
	}
	if err != nil {
		d.fetcher.Drop(r.URL, got)
		return nil, err
	}
	return got, nil
}
