// Package statuspage is the page on which people see what an endpoint gives away.
// It is public, so it must be handed only what the endpoint's lists and records say.
package statuspage

import (
	_ "embed"
	"html/template"
	"io"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
)

// Policy is the page's Content-Security-Policy.
const Policy = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// URLArgument is the name in a query that asks for one record.
const URLArgument = "url"

// Page has a Record, or else an overview.
type Page struct {
	Name, BaseURL, Endpoint, AdminEmail string
	Publisher, Rights, License          string
	// Notice says why there is less to see than usual.
	Notice string

	Total   int64
	Types   []Type
	Changes []Change
	Plugins []Plugin

	// Asked is the URL whose record was wanted.
	Asked  string
	Record *Record
}

// Type counts the resources of a MIME type.
type Type struct {
	Name, Set string
	Count     int64
}

// Change is a record's header.
type Change struct {
	URL, Label, What string
	When             time.Time
}

// Plugin is one that the site runs, with the number of resources that it describes.
type Plugin struct {
	Name, Version string
	Count         int64
}

// Record has no Item if it is deleted.
type Record struct {
	Change
	Item *crate.Item
}

//go:embed page.html
var pageTemplate string

// Write writes a page that needs no other file, and runs no script.
func (p *Page) Write(w io.Writer) error {
	parsed, err := template.New("").Funcs(template.FuncMap{
		"count": humanize.Comma, "size": bytesize.Format,
		"date":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") },
		"share":   func(count int64) int64 { return max(1, 100*count/max(1, p.Total)) },
		"weekAgo": func() string { return time.Now().UTC().AddDate(0, 0, -7).Format(time.DateOnly) },
		"viewer":  func(address string) string { return "?" + url.Values{URLArgument: {address}}.Encode() },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, p)
}
