package pull

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// formatSync stands for ResourceSync where a pull has a metadata format.
const formatSync = "resourcesync"

// synchronize treats each entry of a ResourceSync list as a record by reference,
// and each collection as a set.
func (p *Pull) synchronize(ctx context.Context) error {
	if p.Selection.Set != "" {
		return fmt.Errorf("%s is a ResourceSync source, which has no sets; leave out --set", p.Endpoint.URL())
	}
	p.format, p.basis = oaipmh.Format{Prefix: formatSync}, pulls.Basis{Format: formatSync}
	if err := p.Gate.Prepare(ctx, p.Endpoint.authority.origins()); err != nil {
		return err
	}
	for _, c := range p.Endpoint.collections {
		p.Selection.Set, p.lastChance = c.name, false
		if err := p.synchronizeOne(ctx, c); err != nil {
			return err
		}
		if err := p.collectOwed(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pull) synchronizeOne(ctx context.Context, c collection) error {
	progress, err := p.Archive.Pulls.Progress(ctx, p.Endpoint.URL(), c.name)
	if err != nil {
		return err
	}
	var changes *sitemap.Document
	if c.changes != nil {
		if changes, err = p.document(ctx, c.changes); err != nil {
			return err
		}
	}
	s, mark := p.Selection, progress.Mark
	if s.Full || !s.From.IsZero() {
		mark = time.Time{}
	}
	if p.recheckBefore = 0; s.Full {
		p.recheckBefore = p.Archive.RunID()
	}
	whole := c.resources != nil && (mark.IsZero() || changes == nil || changes.Meta.From.After(mark))
	if whole {
		p.Observer.Notice("pulling the ResourceSync list " + c.resources.String())
		resources, err := p.document(ctx, c.resources)
		if err == nil {
			_, err = p.takeList(ctx, c.resources, resources, time.Time{})
		}
		if err != nil {
			return err
		}
		mark = resources.Meta.At
	} else {
		p.Observer.Notice("pulling the ResourceSync changes in " + c.changes.String())
	}
	// A resource list may be a week old, and an entry may move while its parts are read.
	if changes != nil {
		latest, err := p.takeList(ctx, c.changes, changes, mark)
		if err != nil {
			return err
		}
		mark = slices.MaxFunc([]time.Time{mark, latest}, time.Time.Compare)
	}
	if !s.From.IsZero() || !s.Until.IsZero() {
		return nil
	}
	if whole {
		p.Archive.Pulls.MarkUnseenPending(p.Endpoint.URL(), c.name, p.Archive.RunID())
	}
	return p.Archive.Pulls.SaveProgress(ctx, p.Endpoint.URL(), c.name, pulls.Progress{Mark: mark, Basis: p.basis})
}

func (p *Pull) document(ctx context.Context, u *url.URL) (document *sitemap.Document, err error) {
	err = p.retry(ctx, func() (err error) {
		document, _, err = readDocument(ctx, p.Fetcher, u)
		return err
	})
	return document, err
}

// takeList takes the entries of a list or its parts, but of changes only those
// since a time. It returns when the latest one was made.
func (p *Pull) takeList(ctx context.Context, at *url.URL, list *sitemap.Document, since time.Time) (latest time.Time, _ error) {
	if !list.IsIndex {
		return p.takeEntries(ctx, list, since)
	}
	for _, e := range list.Entries {
		if until := e.MetaOrEmpty().Until; !until.IsZero() && until.Before(since) {
			continue
		}
		u, err := weburl.Resolve(at, e.URL)
		if err != nil {
			return latest, fmt.Errorf("%s, line %d: %w", at, e.Line, err)
		}
		part, err := p.document(ctx, u)
		if err == nil && part.IsIndex {
			err = fmt.Errorf("%s is an index within an index, which ResourceSync does not allow", u)
		}
		if err != nil {
			return latest, err
		}
		inPart, err := p.takeEntries(ctx, part, since)
		if latest = slices.MaxFunc([]time.Time{latest, inPart}, time.Time.Compare); err != nil {
			return latest, err
		}
	}
	return latest, nil
}

func changeTime(e sitemap.Entry) time.Time { return cmp.Or(e.MetaOrEmpty().ChangedAt, e.Modified) }

func (p *Pull) takeEntries(ctx context.Context, list *sitemap.Document, since time.Time) (latest time.Time, _ error) {
	var wanted []sitemap.Entry
	superseded, query := map[string]bool{}, oaipmh.Query{From: p.Selection.From, Until: p.Selection.Until}
	for _, e := range slices.Backward(list.Entries) {
		at := changeTime(e)
		// A lastmod may be far older than the change, so only a datetime shows that one has been had.
		isHad := !e.MetaOrEmpty().ChangedAt.IsZero() && at.Before(since)
		if !superseded[e.URL] && !isHad && (at.IsZero() || query.Covers(at)) {
			wanted = append(wanted, e)
		}
		// A date in the future would hide every change until then.
		if superseded[e.URL] = true; at.After(latest) && time.Until(at) < time.Minute {
			latest = at
		}
	}
	p.listSize += len(wanted)
	for _, e := range slices.Backward(wanted) {
		if p.Gate.Spent() {
			return latest, ErrSpent
		}
		if err := p.takeEntry(ctx, list.Meta.Capability, e); err != nil {
			return latest, err
		}
		p.listed++
		p.showProgress()
	}
	return latest, p.Archive.AwaitCommit(ctx)
}

func (p *Pull) takeEntry(ctx context.Context, kind sitemap.Capability, e sitemap.Entry) error {
	target := p.Endpoint.authority.admit(e.URL)
	if target == nil {
		p.Gate.LeaveOut(crawllog.Entry{URL: e.URL, Fate: crawllog.FateLeftOut, Cause: crawllog.CauseScope, Reason: "it is not on the site of the ResourceSync source that lists it"})
		return p.Archive.Checkpoint(ctx)
	}
	r := p.resourceOf(kind, e, target)
	if r.Header.Deleted {
		return p.deletion(ctx, r.Header)
	}
	return p.fetchReference(ctx, r)
}

func (p *Pull) resourceOf(kind sitemap.Capability, e sitemap.Entry, target *url.URL) resource {
	meta := e.MetaOrEmpty()
	r := resource{URL: target, ContentType: meta.Type, Hashes: meta.Hash, Metadata: listOfOne(kind, e), Header: oaipmh.Header{
		Identifier: target.String(), Sets: []string{p.Selection.Set}, Deleted: meta.Change == sitemap.Deleted,
		Datestamp: cmp.Or(e.Modified, meta.ChangedAt, time.Unix(0, 0)),
	}}
	version := fmt.Sprint(meta.Hash, meta.Type)
	if meta.Hash == "" && changeTime(e).IsZero() { // nothing tells one version from the next
		version = fmt.Sprint(p.Archive.HarvestID())
	}
	sum := sha256.Sum256([]byte(version))
	r.Fingerprint = hex.EncodeToString(sum[:16])
	if digest := hashIn(meta.Hash, "sha-256"); len(digest) == sha256.Size && meta.Length != nil {
		r.Fixity, r.Hashes = &crate.Fixity{Length: *meta.Length, SHA256: [sha256.Size]byte(digest)}, ""
	}
	return r
}

// listOfOne is what is archived beside a resource.
func listOfOne(kind sitemap.Capability, e sitemap.Entry) []byte {
	var list bytes.Buffer
	w := sitemap.NewWriter(&list, sitemap.Head{Meta: sitemap.Meta{Capability: cmp.Or(kind, sitemap.ResourceList)}})
	_, _ = w.Add(e), w.Close() // a buffer cannot fail
	return list.Bytes()
}

// fetchOwed has no list to go by, so it takes the resource as a crawler would.
func (p *Pull) fetchOwed(ctx context.Context, identifier string) error {
	target := p.Endpoint.authority.admit(identifier)
	if target == nil {
		return errors.New("it is not on the site of its ResourceSync source")
	}
	r := p.resourceOf(sitemap.ResourceList, sitemap.Entry{URL: identifier}, target)
	got, err := p.fetchChecked(ctx, r)
	status, refused := errors.AsType[*oaipmh.StatusError](err)
	switch {
	case refused && (status.Status == http.StatusNotFound || status.Status == http.StatusGone):
		return p.vanished(ctx, identifier)
	case fetch.CauseOf(err) != "" || refused && status.Status < http.StatusInternalServerError:
		p.miss(r.Header, err)
		return nil
	case err != nil:
		return err
	}
	return p.storeResource(ctx, r, arrival{got.Time, &got.Payload, got.Header, got.Body(), got.Close})
}
