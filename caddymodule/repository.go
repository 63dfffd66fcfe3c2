package caddymodule

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/oaipmh"
	"github.com/sheaf-archive/sheaf/plugins"
)

// A page also ends after this many bytes of resources, so that a harvester
// which must ask for it again loses little.
const maxPageBytes = 256 << 20

// repository is a site as one OAI-PMH request sees it.
type repository struct {
	site      *site
	address   *address
	tracker   *tracker.Tracker
	inventory *inventory.Inventory
	runner    *plugins.Runner
	giveWay   func()
	outcome   oaipmh.Observer
	// patience ends when a request that is no list has waited long enough.
	patience context.Context
	admitted bool // among the harvests that may run at once
}

func (s *site) repositoryOf(ctx context.Context, held *state) *repository {
	r := &repository{
		site: s, address: s.address.Load(), tracker: held.tracker, inventory: held.tracker.Inventory(),
		runner: s.runner.Share(), giveWay: func() { s.process.governor.GiveWay(ctx) }, patience: ctx,
	}
	if !s.config.CacheOff {
		r.runner.Cache = held.cache.Load()
	}
	return r
}

func (r *repository) name() string {
	_, host, _ := strings.Cut(r.address.baseURL, "://")
	return cmp.Or(r.site.config.Name, host)
}

// unavailable turns an outage, or a fault of the state such as damage or a full disk, into a 503.
func (r *repository) unavailable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, tracker.ErrFirstScan):
		return &oaipmh.UnavailableError{Reason: "The first scan of this site has not finished.", RetryAfter: 2 * time.Second}
	case errors.Is(err, tracker.ErrOutage):
		return &oaipmh.UnavailableError{Reason: "The site appears to be down, so it cannot be listed. The server's log says why.", RetryAfter: 5 * time.Second}
	case errors.Is(err, tracker.ErrBusy):
		return &oaipmh.UnavailableError{Reason: "Too many harvests are waiting.", RetryAfter: 30 * time.Second}
	case errors.Is(err, context.Canceled):
		return &oaipmh.UnavailableError{Reason: notRunningNotice, RetryAfter: 5 * time.Second}
	}
	r.site.log.Error("the OAI-PMH endpoint cannot use its state folder", "error", advised(err))
	return &oaipmh.UnavailableError{Reason: notRunningNotice, RetryAfter: time.Minute}
}

func (r *repository) now() (time.Time, error) {
	now, err := r.inventory.Now()
	return now, r.unavailable(err)
}

func (r *repository) Identify(context.Context) (oaipmh.Identity, error) {
	descriptions := [][]byte{crate.StateIDXML(r.inventory.StateID(), r.address.schemaURL())}
	if dc := r.site.config.stating(crate.DublinCore{Title: []string{r.name()}}); len(dc.Publisher)+len(dc.Rights) > 0 {
		descriptions = append(descriptions, dc.XML())
	}
	return oaipmh.Identity{
		Name:         r.name(),
		AdminEmails:  []string{r.site.config.AdminEmail},
		Earliest:     r.inventory.Earliest(),
		Deletions:    oaipmh.DeletionsPersistent,
		Descriptions: descriptions,
	}, nil
}

func (r *repository) Formats(_ context.Context, identifier string) ([]oaipmh.Format, error) {
	if identifier != "" {
		if _, err := r.entry(identifier); err != nil {
			return nil, err
		}
	}
	return []oaipmh.Format{
		{Prefix: crate.PrefixDC, Schema: crate.SchemaDC, Namespace: crate.NamespaceDC},
		{Prefix: crate.PrefixHeaders, Schema: r.address.schemaURL(), Namespace: crate.Namespace},
		{Prefix: crate.PrefixDIDL, Schema: crate.SchemaDIDL, Namespace: crate.NamespaceDIDL},
		{Prefix: crate.PrefixCrate, Schema: crate.SchemaDIDL, Namespace: crate.NamespaceDIDL},
		{Prefix: crate.PrefixCrateRef, Schema: crate.SchemaDIDL, Namespace: crate.NamespaceDIDL},
		{Prefix: crate.PrefixPREMIS, Schema: crate.SchemaPREMIS, Namespace: crate.NamespacePREMIS},
	}, nil
}

func (r *repository) Sets(context.Context) ([]oaipmh.Set, error) {
	if err := r.ready(); err != nil {
		return nil, err
	}
	types, err := r.inventory.Types()
	return setHierarchy(types), r.unavailable(err)
}

func (r *repository) Record(ctx context.Context, identifier, prefix string) (oaipmh.Record, error) {
	entry, err := r.entry(identifier)
	if err == nil {
		err = r.admit()
	}
	if err != nil {
		return oaipmh.Record{}, err
	}
	release, err := r.reserveSpool(ctx, entry, prefix)
	if err != nil {
		return oaipmh.Record{}, err
	}
	record, err := r.prepare(ctx, recordRequest{entry: entry, prefix: prefix}, release)
	return record, r.readError(err)
}

// readError returns what a client is told when a single record cannot be had.
func (r *repository) readError(err error) error {
	switch {
	case errors.Is(err, tracker.ErrPostponed):
		return &oaipmh.UnavailableError{Reason: "This resource cannot be read just now.", RetryAfter: 5 * time.Second}
	case errors.Is(err, tracker.ErrWithdrawn):
		return errNoSuchRecord
	}
	return r.unavailable(err)
}

// Refresh implements oaipmh.Refresher. A harvest takes its place first, while it can still be told to come back.
func (r *repository) Refresh(ctx context.Context, req oaipmh.ListRequest) error {
	if !req.HeadersOnly {
		if err := r.admit(); err != nil {
			return err
		}
	}
	return r.refresh(ctx, req.Position != "")
}

func (r *repository) refresh(ctx context.Context, isResumed bool) error {
	if isResumed && r.tracker.IsFresh() {
		return nil
	}
	return r.unavailable(r.tracker.Refresh(ctx))
}

func (r *repository) List(ctx context.Context, req oaipmh.ListRequest) (oaipmh.Page, error) {
	specs := specCache{}
	found, err := r.inventory.List(r.selection(req, specs), req.Position)
	if errors.Is(err, inventory.ErrBadPosition) {
		err = &oaipmh.Error{Code: oaipmh.BadResumptionToken, Message: "this token is no longer valid, because the repository was reset or restored; start the list again"}
	} else {
		err = r.unavailable(err)
	}
	page := oaipmh.Page{Next: found.Next, ListSize: found.ListSize, Records: r.records(ctx, found.Entries, req.Query)}
	if req.HeadersOnly {
		page.Records = func(yield func(oaipmh.Record, error) bool) {
			for _, e := range found.Entries {
				if !yield(oaipmh.Record{Header: r.header(e, specs.of(e.ContentType))}, nil) {
					return
				}
			}
		}
	}
	return page, err
}

func (r *repository) selection(req oaipmh.ListRequest, specs specCache) inventory.Selection {
	count, inline := 0, int64(0)
	selection := inventory.Selection{
		HasType: func(contentType string) bool { return oaipmh.InSet(specs.of(contentType), req.Set) },
		Full: func(e inventory.Entry) bool {
			if count++; !req.HeadersOnly && !e.Deleted && r.goesInline(e, req.Prefix) {
				inline += e.Size
			}
			return count >= r.site.config.PageSize || inline >= maxPageBytes
		},
	}
	if !req.From.IsZero() {
		selection.From = new(req.From.First())
	}
	if !req.Until.IsZero() {
		selection.Until = new(req.Until.Last())
	}
	return selection
}

func (r *repository) header(e inventory.Entry, set string) oaipmh.Header {
	return oaipmh.Header{Identifier: r.address.urlOf(e.Path), Datestamp: e.Datestamp(), Sets: []string{set}, Deleted: e.Deleted}
}

// entry answers alike for what is private and for what does not exist.
func (r *repository) entry(identifier string) (entry inventory.Entry, err error) {
	if err := r.ready(); err != nil {
		return entry, err
	}
	path, isOurs := r.address.pathOf(identifier)
	if !isOurs {
		return entry, errNoSuchRecord
	}
	if entry, err = r.inventory.Get(path); err != nil {
		return entry, r.unavailable(err)
	}
	if !entry.Listed() {
		return entry, errNoSuchRecord
	}
	return entry, nil
}

var errNoSuchRecord = &oaipmh.Error{Code: oaipmh.IDDoesNotExist, Message: "no such record; identifiers are the percent-encoded URLs that ListIdentifiers gives"}

// ready fails unless the inventory may be shown without a check.
func (r *repository) ready() error { return r.unavailable(r.tracker.Ready(r.patience)) }

// admit counts this request as a harvest until leave is called.
func (r *repository) admit() error {
	if r.admitted {
		return nil
	}
	r.admitted = r.site.harvests.Add(1) <= int64(r.site.config.MaxHarvests) && r.site.process.harvests.TryAcquire(1)
	if !r.admitted {
		r.site.harvests.Add(-1)
		return &oaipmh.UnavailableError{Reason: "Too many harvests are running.", RetryAfter: 5 * time.Second}
	}
	return nil
}

func (r *repository) leave() {
	if r.admitted {
		r.site.harvests.Add(-1)
		r.site.process.harvests.Release(1)
	}
}
