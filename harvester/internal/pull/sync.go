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

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"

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

// A syncPuller reads the lists of a ResourceSync source. It treats each entry as a
// record by reference, and each collection as a set.
type syncPuller struct {
	endpoint  *Endpoint
	selection Selection

	fetcher    *fetch.Fetcher
	archive    *archivestore.Writer
	gate       Gate
	observer   Observer
	store      *recordStore
	downloader *downloader

	// set is the name of the collection that is being pulled.
	set string
	// updates has the result of updateOf for each URL in its change list, so that a
	// resource which is also in the resource list is fetched only once.
	updates map[string]string
}

func newSyncPuller(p *Pull, store *recordStore, downloader *downloader) *syncPuller {
	return &syncPuller{
		endpoint:   p.Endpoint,
		selection:  p.Selection,
		fetcher:    p.Fetcher,
		archive:    p.Archive,
		gate:       p.Gate,
		observer:   p.Observer,
		store:      store,
		downloader: downloader,
	}
}

func (s *syncPuller) run(ctx context.Context) error {
	for _, c := range s.endpoint.collections {
		s.set = c.name
		if err := s.pullCollection(ctx, c); err != nil {
			return err
		}
		pending := retrier{endpoint: s.endpoint, archive: s.archive, gate: s.gate, store: s.store, request: s.fetchPending}
		if err := pending.run(ctx, c.name); err != nil {
			return err
		}
	}
	return nil
}

func (s *syncPuller) pullCollection(ctx context.Context, c collection) error {
	progress, err := s.archive.Pulls.Progress(ctx, s.endpoint.URL(), c.name)
	if err != nil {
		return err
	}
	var changes *sitemap.Document
	if c.changes != nil {
		changes, err = s.document(ctx, c.changes)
		if err != nil {
			return err
		}
	}
	s.updates = updatesIn(changes)
	mark := progress.Mark
	if s.selection.Full || !s.selection.From.IsZero() {
		mark = time.Time{}
	}
	if s.selection.Full {
		s.store.recheckBefore = s.archive.RunID()
	}
	whole := c.resources != nil && (mark.IsZero() || changes == nil || changes.Meta.From.After(mark))
	if whole {
		mark, err = s.pullResourceList(ctx, c.resources)
		if err != nil {
			return err
		}
	} else {
		s.observer.Notice("pulling the ResourceSync changes in " + c.changes.String())
	}
	// A resource list may be a week old, and an entry may move while its parts are read.
	if changes != nil {
		latest, err := s.takeList(ctx, c.changes, changes, mark)
		if err != nil {
			return err
		}
		mark = later(mark, latest)
	}
	if !s.selection.From.IsZero() || !s.selection.Until.IsZero() {
		return nil
	}
	if whole {
		s.archive.Pulls.MarkUnseenPending(s.endpoint.URL(), c.name, s.archive.RunID())
	}
	return s.archive.Pulls.SaveProgress(ctx, s.endpoint.URL(), c.name, pulls.Progress{Mark: mark, Basis: pulls.Basis{Format: formatSync}})
}

// pullResourceList returns the time at which the list was made.
func (s *syncPuller) pullResourceList(ctx context.Context, at *url.URL) (time.Time, error) {
	s.observer.Notice("pulling the ResourceSync list " + at.String())
	list, err := s.document(ctx, at)
	if err != nil {
		return time.Time{}, err
	}
	_, err = s.takeList(ctx, at, list, time.Time{})
	return list.Meta.At, err
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func (s *syncPuller) document(ctx context.Context, u *url.URL) (document *sitemap.Document, err error) {
	err = retry(ctx, s.fetcher, s.endpoint, func() (err error) {
		document, _, err = readDocument(ctx, s.fetcher, u)
		return err
	})
	return document, err
}

// takeList takes the entries of a list or its parts, but of changes only those
// since a time. It returns when the latest one was made.
func (s *syncPuller) takeList(ctx context.Context, at *url.URL, list *sitemap.Document, since time.Time) (latest time.Time, _ error) {
	if !list.IsIndex {
		return s.takeEntries(ctx, list, since)
	}
	for _, e := range list.Entries {
		if until := e.MetaOrEmpty().Until; !until.IsZero() && until.Before(since) {
			continue
		}
		u, err := weburl.Resolve(at, e.URL)
		if err != nil {
			return latest, fmt.Errorf("%s, line %d: %w", at, e.Line, err)
		}
		part, err := s.document(ctx, u)
		if err == nil && part.IsIndex {
			err = fmt.Errorf("%s is an index within an index, which ResourceSync does not allow", u)
		}
		if err != nil {
			return latest, err
		}
		inPart, err := s.takeEntries(ctx, part, since)
		if err != nil {
			return latest, err
		}
		latest = later(latest, inPart)
	}
	return latest, nil
}

func changeTime(e sitemap.Entry) time.Time { return cmp.Or(e.MetaOrEmpty().ChangedAt, e.Modified) }

func (s *syncPuller) takeEntries(ctx context.Context, list *sitemap.Document, since time.Time) (latest time.Time, _ error) {
	var wanted []sitemap.Entry
	// mentions counts the entries of each URL. Only the last one is taken.
	mentions := map[string]int{}
	query := oaipmh.Query{From: s.selection.From, Until: s.selection.Until}
	for _, e := range slices.Backward(list.Entries) {
		at := changeTime(e)
		// A lastmod may be far older than the change, so only a datetime shows that an earlier pull has seen it.
		isOld := !e.MetaOrEmpty().ChangedAt.IsZero() && at.Before(since)
		if mentions[e.URL] == 0 && !isOld && (at.IsZero() || query.Covers(at)) {
			wanted = append(wanted, e)
		}
		mentions[e.URL]++
		// A date in the future would hide every change until then.
		if at.After(latest) && time.Until(at) < time.Minute {
			latest = at
		}
	}
	counter := s.downloader.counter
	counter.total += len(wanted)
	for _, e := range slices.Backward(wanted) {
		if s.gate.Spent() {
			return latest, ErrSpent
		}
		update := cmp.Or(updateOf(list, e, mentions[e.URL]), s.updates[e.URL])
		if err := s.takeEntry(ctx, list.Meta.Capability, e, update); err != nil {
			return latest, err
		}
		counter.listed++
		counter.report()
	}
	return latest, s.archive.AwaitCommit(ctx)
}

// updatesIn takes a change list, which may be nil.
func updatesIn(changes *sitemap.Document) map[string]string {
	if changes == nil {
		return nil
	}
	updates := map[string]string{}
	mentions := map[string]int{}
	for _, e := range changes.Entries {
		mentions[e.URL]++
		updates[e.URL] = updateOf(changes, e, mentions[e.URL])
	}
	return updates
}

// updateOf tells one update of a resource from the next where no hash does, since
// its lastmod may stay the same. It returns "" for any other entry.
func updateOf(list *sitemap.Document, e sitemap.Entry, mentions int) string {
	meta := e.MetaOrEmpty()
	switch {
	case meta.Change != sitemap.Updated || meta.Hash != "":
		return ""
	case !meta.ChangedAt.IsZero():
		return fmt.Sprint("updated at ", meta.ChangedAt.UnixNano())
	}
	return fmt.Sprint("update ", mentions, " since ", list.Meta.From.Unix())
}

func (s *syncPuller) takeEntry(ctx context.Context, kind sitemap.Capability, e sitemap.Entry, update string) error {
	target := s.endpoint.authority.admit(e.URL)
	if target == nil {
		s.gate.LeaveOut(crawllog.Entry{URL: e.URL, Fate: crawllog.FateLeftOut, Cause: crawllog.CauseScope, Reason: "it is not on the site of the ResourceSync source that lists it"})
		return s.archive.Checkpoint(ctx)
	}
	r := s.resourceOf(kind, e, target, update)
	if r.Header.Deleted {
		return s.store.storeDeletion(ctx, r.Header)
	}
	return s.downloader.download(ctx, r)
}

func (s *syncPuller) resourceOf(kind sitemap.Capability, e sitemap.Entry, target *url.URL, update string) resource {
	meta := e.MetaOrEmpty()
	r := resource{URL: target, ContentType: meta.Type, Hashes: meta.Hash, Metadata: listOfOne(kind, e), Header: oaipmh.Header{
		Identifier: target.String(), Sets: []string{s.set}, Deleted: meta.Change == sitemap.Deleted,
		Datestamp: cmp.Or(e.Modified, meta.ChangedAt, time.Unix(0, 0)),
	}}
	version := meta.Hash + meta.Type + update
	if meta.Hash == "" && changeTime(e).IsZero() { // nothing tells one version from the next
		version = fmt.Sprint(s.archive.HarvestID())
	}
	sum := sha256.Sum256([]byte(version))
	r.Fingerprint = hex.EncodeToString(sum[:16])
	if digest := hashIn(meta.Hash, "sha-256"); len(digest) == sha256.Size && meta.Length != nil {
		r.Fixity = &crate.Fixity{Length: *meta.Length, SHA256: [sha256.Size]byte(digest)}
		r.Hashes = ""
	}
	return r
}

// listOfOne is what is archived beside a resource.
func listOfOne(kind sitemap.Capability, e sitemap.Entry) []byte {
	var list bytes.Buffer
	w := sitemap.NewWriter(&list, sitemap.Head{Meta: sitemap.Meta{Capability: cmp.Or(kind, sitemap.ResourceList)}})
	_ = w.Add(e) // a buffer cannot fail
	_ = w.Close()
	return list.Bytes()
}

// fetchPending has no list entry to check against, so it fetches the resource as a crawler would.
func (s *syncPuller) fetchPending(ctx context.Context, identifier string) error {
	target := s.endpoint.authority.admit(identifier)
	if target == nil {
		return errors.New("it is not on the site of its ResourceSync source")
	}
	r := s.resourceOf(sitemap.ResourceList, sitemap.Entry{URL: identifier}, target, "")
	got, err := s.downloader.fetchChecked(ctx, r)
	status, refused := errors.AsType[*oaipmh.StatusError](err)
	switch {
	case refused && (status.Status == http.StatusNotFound || status.Status == http.StatusGone):
		return s.store.storeVanished(ctx, identifier)
	case fetch.CauseOf(err) != "" || refused && status.Status < http.StatusInternalServerError:
		s.store.miss(r.Header, err)
		return nil
	case err != nil:
		return err
	}
	return s.store.storeResource(ctx, r, arrivalOf(target, got))
}
