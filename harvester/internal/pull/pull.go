// Package pull brings one OAI-PMH repository or ResourceSync source into an archive.
//
// It keeps one invariant: every record that the server stamped before the saved
// mark is either in the archive or listed there as pending. So the mark moves only
// after a complete list, in the same commit as the list's last records.
//
// A [Pull] runs an oaiPuller or a syncPuller, which reads the lists. A receiver
// parses OAI-PMH records, a downloader fetches resources that come by reference,
// a recordStore writes to the archive, and a retrier requests pending records.
// The files that records name are not fetched here: see [Pull.Links].
package pull

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// An Observer follows a pull.
type Observer interface {
	// Notice is something that the user should know.
	Notice(text string)
	// Advanced says how much of the list is done. total is 0 if unknown.
	Advanced(records, total int)
	// Settled gives a record's fate, and the bytes that came for its resource.
	Settled(fate crawllog.Fate, size int64)
}

// ErrSpent means that a list was stopped early, since the Gate has reached a limit.
var ErrSpent = errors.New("a limit has been reached; the next harvest resumes the endpoint's list")

// A Gate applies the harvest's scope, robots rules and limits to resources.
type Gate interface {
	// Prepare is called before any list, while no request to the server is open.
	Prepare(ctx context.Context, sites []*url.URL) error
	// Judge returns a resource's line for the log, which has a Fate only if it
	// is to be left out. Header and body are nil until they have arrived.
	Judge(u *url.URL, header http.Header, body io.Reader) crawllog.Entry
	// LeaveOut logs and counts such a line, once for a URL.
	LeaveOut(e crawllog.Entry)
	// Fail logs and counts a record that could not be stored, once for a URL.
	Fail(e crawllog.Entry)
	// Recall reports whether an earlier run of this harvest has dealt with a
	// URL, and logs it if that run could not.
	Recall(ctx context.Context, url string) (bool, error)
	// Spent reports whether a limit allows nothing more.
	Spent() bool
	// Postponed reports whether that limit is one which a later step will lift.
	// Judge does not apply such a limit.
	Postponed() bool
	// Stored counts a resource against the limits.
	Stored(u *url.URL, size int64)
	// Progressed is called for every record that is stored, with a resource or not.
	Progressed()
}

// Pull is one run against one endpoint.
type Pull struct {
	Endpoint  *Endpoint
	Selection Selection
	Fetcher   *fetch.Fetcher
	Archive   *archivestore.Writer
	Observer  Observer
	Gate      Gate
	// Fetched is the URL of the page that led here, which has its fate already.
	Fetched string

	// These are known once Run has chosen the formats.
	formats []chosenFormat
	isSheaf bool
}

// Run returns an error if a list could not be read to its end. Single records
// that fail go to the Observer and the log, and later pulls request them again.
func (p *Pull) Run(ctx context.Context) error {
	if err := p.chooseFormats(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(p.formats, func(f chosenFormat) bool { return carriesResources(f.Format) }) {
		if err := p.Gate.Prepare(ctx, p.Endpoint.authority.origins()); err != nil {
			return err
		}
	}
	var failures []error
	for _, format := range p.formats {
		err := p.pullFormat(ctx, format)
		switch {
		case endsPull(ctx, err):
			return err
		case errors.Is(err, oaipmh.CannotDisseminateFormat) && format.isOptional:
			p.Observer.Notice("the repository offers " + format.Prefix + ", but lists no record in it")
		default:
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// endsPull reports whether an error concerns more than one record or list.
func endsPull(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, filestore.ErrStorage) || errors.Is(err, ErrSpent))
}

func (p *Pull) pullFormat(ctx context.Context, format chosenFormat) error {
	store := newRecordStore(p, format)
	downloader := newDownloader(p, store)
	defer downloader.queue.reset()
	if p.Endpoint.isSync() {
		return newSyncPuller(p, store, downloader).run(ctx)
	}
	return newOAIPuller(p, store, downloader).run(ctx)
}

// retry repeats a request to an endpoint while it fails temporarily.
func retry(ctx context.Context, f *fetch.Fetcher, e *Endpoint, attempt func() error) error {
	return f.Retry(ctx, e.URL(), func() error { return classify(attempt()) })
}

// classify marks the errors that asking again would not fix.
func classify(err error) error {
	_, answered := errors.AsType[oaipmh.Code](err)
	status, refused := errors.AsType[*oaipmh.StatusError](err)
	refused = refused && !wait.Transient(status.Status)
	if answered || refused || errors.Is(err, oaipmh.ErrTokenLoop) || errors.Is(err, oaipmh.ErrEndlessList) || errors.Is(err, filestore.ErrStorage) {
		return fetch.Permanent(err)
	}
	return err
}

// Holdings calls use for each resource of the endpoint that the archive has in
// its current version. After a Run that failed, only those that it brought count.
func (p *Pull) Holdings(ctx context.Context, complete bool, use func(*url.URL) error) error {
	for _, format := range p.formats {
		if !carriesResources(format.Format) {
			continue
		}
		if err := p.holdingsIn(ctx, format, complete, use); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pull) holdingsIn(ctx context.Context, format chosenFormat, complete bool, use func(*url.URL) error) error {
	after := ""
	for {
		items, err := p.Archive.Pulls.LiveItems(ctx, format.key, after)
		if err != nil || len(items) == 0 {
			return err
		}
		for _, item := range items {
			after = item.Identifier
			u := p.Endpoint.authority.admit(item.URL)
			isMetadataOnly := item.URL == p.Endpoint.client.RecordURL(item.Identifier, format.Prefix)
			mayBeStale := !complete && item.SeenBy < p.Archive.HarvestID()
			if u == nil || isMetadataOnly || mayBeStale {
				continue
			}
			if err := use(u); err != nil {
				return err
			}
		}
	}
}
