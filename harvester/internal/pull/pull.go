// Package pull brings one OAI-PMH repository or ResourceSync source into an archive.
//
// It keeps one promise: every record that the server stamped before the saved
// mark is either in the archive or listed there as owed. So the mark moves only
// after a whole list, in the same commit as the list's last records.
package pull

import (
	"bufio"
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
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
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

// ErrSpent means that a list was left at a page, since the Gate would take no more.
var ErrSpent = errors.New("a limit has been reached; the next harvest goes on with the endpoint's list")

// A Gate applies the harvest's scope, robots rules and limits to resources.
type Gate interface {
	// Prepare comes before any list, while the server is free to be asked.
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
	// Progressed is told of every record that is stored, with a resource or not.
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

	format oaipmh.Format
	basis  pulls.Basis
	// A version that was last seen by a harvest before this one is stored
	// again. It is 0 unless everything is being checked.
	recheckBefore    int64
	references       referenceQueue
	buffer           *bufio.Reader // for one record after another
	listed, listSize int
	// lastChance is set while the owed records are asked for.
	lastChance bool
	leftOut    map[string]bool
	// postponed has the reasons of the records that the server could not read.
	postponed map[string]string
	// lostBasis says that the server has lost its memory of what it deleted.
	lostBasis bool
	warned    bool // of records outside the authority
}

// Run returns an error if a list could not be read to its end. Single records
// that fail go to the Observer and the log, and are asked for by later pulls.
func (p *Pull) Run(ctx context.Context) error {
	p.leftOut, p.buffer = map[string]bool{}, bufio.NewReaderSize(nil, 32<<10)
	p.postponed = map[string]string{}
	defer p.references.reset()
	if p.Endpoint.isSync() {
		return p.synchronize(ctx)
	}
	if err := p.chooseFormat(ctx); err != nil {
		return err
	}
	if carriesResources(p.format) {
		if err := p.Gate.Prepare(ctx, p.Endpoint.authority.origins()); err != nil {
			return err
		}
	}
	p.basis = pulls.Basis{StateID: crate.FindStateID(p.Endpoint.identity.Descriptions), BaseURL: p.Endpoint.identity.BaseURL, Format: family(p.format)}
	resumed, err := p.list(ctx, p.Selection)
	// The pages that were read before the break may have aged since.
	if s := p.Selection; err == nil && resumed && s.From.IsZero() && s.Until.IsZero() {
		_, err = p.list(ctx, Selection{Set: s.Set})
	}
	if err != nil {
		return err
	}
	return p.collectOwed(ctx)
}

func (p *Pull) chooseFormat(ctx context.Context) error {
	var offered []oaipmh.Format
	err := p.retry(ctx, func() (err error) {
		offered, err = p.Endpoint.client.Formats(ctx, "")
		return err
	})
	if err != nil {
		return err
	}
	if p.format, err = chooseFormat(offered, p.Selection.ByReference); err != nil {
		return fmt.Errorf("%s: %w", p.Endpoint.URL(), err)
	}
	if !carriesResources(p.format) {
		p.Observer.Notice("the repository offers only metadata, which is kept as " + p.format.Prefix)
	} else if p.Selection.ByReference && p.format.Prefix != crate.PrefixCrateRef {
		p.Observer.Notice("the repository has no format by reference, so resources come as " + p.format.Prefix + " gives them")
	}
	return nil
}

func (p *Pull) retry(ctx context.Context, attempt func() error) error {
	return p.Fetcher.Retry(ctx, p.Endpoint.URL(), func() error { return classify(attempt()) })
}

// classify marks the errors that asking again would not mend.
func classify(err error) error {
	_, answered := errors.AsType[oaipmh.Code](err)
	status, refused := errors.AsType[*oaipmh.StatusError](err)
	refused = refused && !wait.Transient(status.Status)
	if answered || refused || errors.Is(err, oaipmh.ErrTokenLoop) || errors.Is(err, filestore.ErrStorage) {
		return fetch.Permanent(err)
	}
	return err
}

// Holdings calls visit for each resource of the endpoint that the archive has in
// its current version. After a Run that failed, only those that it brought count.
func (p *Pull) Holdings(ctx context.Context, complete bool, visit func(*url.URL) error) error {
	for after := ""; carriesResources(p.format); {
		items, err := p.Archive.Pulls.LiveItems(ctx, p.Endpoint.URL(), after)
		if err != nil || len(items) == 0 {
			return err
		}
		for _, item := range items {
			after = item.Identifier
			u := p.Endpoint.authority.admit(item.URL)
			if u == nil || item.URL == p.recordURL(item.Identifier) || !complete && item.SeenBy < p.Archive.HarvestID() {
				continue
			}
			if err := visit(u); err != nil {
				return err
			}
		}
	}
	return nil
}
