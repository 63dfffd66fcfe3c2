package pull

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// referenceQueue holds resources that came by reference until their reply has
// ended: the server is asked for one thing at a time.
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

func (p *Pull) fetchReferences(ctx context.Context) error {
	if p.references.waiting == nil {
		return nil
	}
	defer p.references.reset()
	for decoder := gob.NewDecoder(p.references.waiting.Reader()); ; {
		var r resource
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := p.fetchReference(ctx, r); err != nil {
			return err
		}
		p.references.count--
		p.showProgress()
	}
}

func (p *Pull) fetchReference(ctx context.Context, r resource) error {
	if held, err := p.isHeld(ctx, r.Header, r.Fingerprint, p.recheckBefore); held || err != nil {
		return err
	}
	if p.Gate.Postponed() {
		return ErrSpent
	}
	if _, admitted := p.admit(r, nil, nil); !admitted {
		return p.Archive.Checkpoint(ctx)
	}
	// The digest spares the server a request for bytes that are here already.
	if r.Fixity != nil && r.ContentType != "" && !p.Selection.Full {
		if held, err := p.Archive.Captures.HasPayload(ctx, r.URL.String(), r.Fixity.SHA256); err != nil {
			return err
		} else if held {
			payload := &captures.Payload{ContentType: r.ContentType, Size: r.Fixity.Length, SHA256: r.Fixity.SHA256}
			return p.storeResource(ctx, r, arrival{time: time.Now(), payload: payload, release: func() {}})
		}
	}
	got, err := p.fetchChecked(ctx, r)
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		p.miss(r.Header, err)
		return p.Archive.Checkpoint(ctx)
	}
	return p.storeResource(ctx, r, arrival{got.Time, &got.Payload, got.Header, got.Body(), got.Close})
}

// fetchChecked returns only what the record describes.
func (p *Pull) fetchChecked(ctx context.Context, r resource) (*fetch.Recording, error) {
	if r.Fixity != nil {
		if err := p.Fetcher.CheckSize(r.Fixity.Length); err != nil {
			return nil, err
		}
	}
	got, err := p.Fetcher.Fetch(ctx, r.URL)
	switch {
	case err != nil:
		return nil, err
	case got.Status != http.StatusOK:
		err = &oaipmh.StatusError{Status: got.Status}
	case r.Fixity != nil:
		err = r.Fixity.Check(crate.Fixity{Length: got.Payload.Size, SHA256: got.Payload.SHA256})
	default:
		err = checkHashes(r.Hashes, got.Body())
	}
	if err != nil {
		p.Fetcher.Drop(r.URL, got)
		return nil, err
	}
	return got, nil
}
