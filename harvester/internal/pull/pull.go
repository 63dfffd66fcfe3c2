// Package pull brings one OAI-PMH repository or ResourceSync source into an archive.
//
// It keeps one invariant: every record that the server stamped before the saved
// mark is either in the archive or listed there as pending. So the mark moves only
// after a complete list, in the same commit as the list's last records.
//
// A [Pull] runs an oaiPuller or a syncPuller, which reads the lists. A receiver
// parses OAI-PMH records, a downloader fetches resources that come by reference,
// a recordStore writes to the archive, and a retrier requests pending records.
package pull

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/sheaf-archive/sheaf/crate"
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

	// format is known once Run has chosen it.
	format oaipmh.Format
}

// Run returns an error if a list could not be read to its end. Single records
// that fail go to the Observer and the log, and later pulls request them again.
func (p *Pull) Run(ctx context.Context) error {
	if err := p.chooseFormat(ctx); err != nil {
		return err
	}
	if carriesResources(p.format) {
		if err := p.Gate.Prepare(ctx, p.Endpoint.authority.origins()); err != nil {
			return err
		}
	}
	store := newRecordStore(p)
	downloader := newDownloader(p, store)
	defer downloader.queue.reset()
	if p.Endpoint.isSync() {
		return newSyncPuller(p, store, downloader).run(ctx)
	}
	return newOAIPuller(p, store, downloader).run(ctx)
}

func (p *Pull) chooseFormat(ctx context.Context) error {
	if p.Endpoint.isSync() {
		if p.Selection.Set != "" {
			return fmt.Errorf("%s is a ResourceSync source, which has no sets; leave out --set", p.Endpoint.URL())
		}
		p.format = oaipmh.Format{Prefix: formatSync}
		return nil
	}
	var offered []oaipmh.Format
	err := retry(ctx, p.Fetcher, p.Endpoint, func() (err error) {
		offered, err = p.Endpoint.client.Formats(ctx, "")
		return err
	})
	if err != nil {
		return err
	}
	p.format, err = chooseFormat(offered, p.Selection.ByReference)
	if err != nil {
		return fmt.Errorf("%s: %w", p.Endpoint.URL(), err)
	}
	if !carriesResources(p.format) {
		p.Observer.Notice("the repository offers only metadata, which is kept as " + p.format.Prefix)
	} else if p.Selection.ByReference && p.format.Prefix != crate.PrefixCrateRef {
		p.Observer.Notice("the repository has no format by reference, so resources come as " + p.format.Prefix + " gives them")
	}
	return nil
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
	if answered || refused || errors.Is(err, oaipmh.ErrTokenLoop) || errors.Is(err, filestore.ErrStorage) {
		return fetch.Permanent(err)
	}
	return err
}

// Holdings calls use for each resource of the endpoint that the archive has in
// its current version. After a Run that failed, only those that it brought count.
func (p *Pull) Holdings(ctx context.Context, complete bool, use func(*url.URL) error) error {
	if !carriesResources(p.format) {
		return nil
	}
	after := ""
	for {
		items, err := p.Archive.Pulls.LiveItems(ctx, p.Endpoint.URL(), after)
		if err != nil || len(items) == 0 {
			return err
		}
		for _, item := range items {
			after = item.Identifier
			u := p.Endpoint.authority.admit(item.URL)
			isMetadataOnly := item.URL == p.Endpoint.client.RecordURL(item.Identifier, p.format.Prefix)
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
