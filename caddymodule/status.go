package caddymodule

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/statuspage"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

const recentChanges = 15

func (r *repository) serveStatus(w http.ResponseWriter, request *http.Request) error {
	c := r.site.config
	page := &statuspage.Page{
		Name: r.name(), BaseURL: r.address.baseURL, Endpoint: r.address.endpoint, Publisher: c.Publisher, Rights: c.Rights, License: c.License,
		Asked: strings.TrimSpace(request.URL.Query().Get(statuspage.URLArgument)),
	}
	if c.AdminEmail != defaultAdminEmail {
		page.AdminEmail = c.AdminEmail
	}
	err := r.ready()
	if err == nil && page.Asked == "" {
		err = r.overview(page)
	} else if err == nil {
		page.Record, err = r.viewOf(request.Context(), page.Asked)
	}
	status := http.StatusOK
	if busy, ok := errors.AsType[*oaipmh.UnavailableError](err); ok {
		status, page.Notice = http.StatusServiceUnavailable, busy.Reason+" Try again in a moment."
		w.Header().Set("Retry-After", "5")
	} else if errors.Is(err, oaipmh.IDDoesNotExist) {
		// What was typed is not repeated, so that a link cannot put words on the page.
		status, page.Notice, page.Asked = http.StatusNotFound, "There is no record of that URL.", ""
	} else if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := page.Write(&html); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", statuspage.Policy)
	w.WriteHeader(status)
	_, err = html.WriteTo(w)
	return err
}

func (r *repository) overview(page *statuspage.Page) error {
	counts, err := r.inventory.Counts()
	if err != nil {
		return err
	}
	for _, c := range counts {
		name := format.Essence(c.ContentType)
		i := slices.IndexFunc(page.Types, func(t statuspage.Type) bool { return t.Name == name })
		if i < 0 {
			i, page.Types = len(page.Types), append(page.Types, statuspage.Type{Name: name, Set: narrowestSpec(name)})
		}
		page.Types[i].Count, page.Total = page.Types[i].Count+c.Count, page.Total+c.Count
	}
	slices.SortStableFunc(page.Types, func(a, b statuspage.Type) int { return cmp.Compare(b.Count, a.Count) })
	for _, rule := range r.runner.Rules {
		plugin := statuspage.Plugin{Name: rule.Name, Version: rule.Plugin.Version()}
		for _, t := range page.Types {
			if rule.Types.Match(t.Name) {
				plugin.Count += t.Count
			}
		}
		page.Plugins = append(page.Plugins, plugin)
	}
	latest, err := r.inventory.Latest(recentChanges)
	for _, e := range latest {
		page.Changes = append(page.Changes, r.changeOf(e))
	}
	return err
}

func (r *repository) changeOf(e inventory.Entry) statuspage.Change {
	change := statuspage.Change{URL: r.address.urlOf(e.Path), Label: strings.ToValidUTF8(sitepath.Shown(e.Path), "\uFFFD"), What: "Added", When: e.Datestamp()}
	switch {
	case e.Deleted:
		change.What = "Deleted"
	case e.Unreadable:
		change.What = "Could not be read"
	case e.Revised:
		change.What = "Changed"
	}
	return change
}

// viewOf takes a URL as a person gives it: perhaps only its path, or its folder's.
func (r *repository) viewOf(ctx context.Context, asked string) (*statuspage.Record, error) {
	if asked, _, _ = strings.Cut(asked, "#"); !strings.Contains(asked, "://") {
		asked = r.address.baseURL + "/" + strings.TrimPrefix(asked, "/")
	}
	entry, err := r.entry(asked)
	if errors.Is(err, oaipmh.IDDoesNotExist) {
		entry, err = r.entry(strings.TrimSuffix(asked, "/") + "/index.html")
	}
	if err == nil {
		err = r.admit()
	}
	if err != nil {
		return nil, err
	}
	release, err := r.reserveSpool(ctx, entry, crate.PrefixCrateRef)
	if err != nil {
		return nil, err
	}
	defer release()
	reading, results, err := r.describe(ctx, recordRequest{entry: entry, prefix: crate.PrefixCrateRef})
	reading.Close()
	if err != nil {
		return nil, r.readError(err)
	}
	record := &statuspage.Record{Change: r.changeOf(reading.Entry)}
	if !reading.Deleted {
		record.Item = crateItem(record.URL, reading, results)
	}
	return record, nil
}
