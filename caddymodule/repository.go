package caddymodule

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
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
	inventory *inventory.Inventory
	runner    *plugins.Runner
	admitted  bool // among the harvests that may run at once
}

func (r *repository) Identify(context.Context) (oaipmh.Identity, error) {
	_, host, _ := strings.Cut(r.address.baseURL, "://")
	return oaipmh.Identity{
		Name:         cmp.Or(r.site.config.Name, host),
		AdminEmails:  []string{r.site.config.AdminEmail},
		Earliest:     r.inventory.Earliest(),
		Deletions:    oaipmh.DeletionsPersistent,
		Descriptions: [][]byte{crate.StateIDXML(r.inventory.StateID(), r.address.schemaURL())},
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
	if err := r.needWhole(); err != nil {
		return nil, err
	}
	types, err := r.inventory.Types()
	return setHierarchy(types), err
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
	record, err := r.prepare(ctx, entry, prefix, release)
	if errors.Is(err, inventory.ErrPostponed) {
		err = &oaipmh.UnavailableError{Reason: "This resource cannot be read just now.", RetryAfter: 5 * time.Second}
	}
	return record, err
}

func (r *repository) List(ctx context.Context, req oaipmh.ListRequest) (oaipmh.Page, error) {
	err := r.needWhole()
	if err == nil && !req.HeadersOnly {
		err = r.admit()
	}
	if err != nil {
		return oaipmh.Page{}, err
	}
	specs := specCache{}
	found, err := r.inventory.List(r.selection(req, specs), req.Position)
	if errors.Is(err, inventory.ErrBadPosition) {
		err = &oaipmh.Error{Code: oaipmh.BadResumptionToken, Message: "this token is from another state of the repository; start the list again"}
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
	if err := r.needWhole(); err != nil {
		return entry, err
	}
	path, found := r.address.pathOf(identifier)
	if found {
		entry, found, err = r.inventory.Get(path)
	}
	if err == nil && !found {
		err = &oaipmh.Error{Code: oaipmh.IDDoesNotExist, Message: "no such record; identifiers are the percent-encoded URLs that ListIdentifiers gives"}
	}
	return entry, err
}

func (r *repository) needWhole() error {
	if r.inventory.Whole() {
		return nil
	}
	return &oaipmh.UnavailableError{Reason: "The first scan of this site has not finished.", RetryAfter: 2 * time.Second}
}

// admit counts this request as a harvest until leave is called.
func (r *repository) admit() error {
	if r.admitted = r.admitted || r.site.process.harvests.TryAcquire(1); !r.admitted {
		return &oaipmh.UnavailableError{Reason: "Too many harvests are running.", RetryAfter: 5 * time.Second}
	}
	return nil
}

func (r *repository) leave() {
	if r.admitted {
		r.site.process.harvests.Release(1)
	}
}
