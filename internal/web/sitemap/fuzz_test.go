package sitemap_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

func FuzzRead(f *testing.F) {
	f.Add(`<urlset xmlns:rs="http://www.openarchives.org/rs/terms/"><rs:md capability="changelist" from="2020"/><rs:ln rel="up" href="/"/>` +
		`<url><loc> /a&amp;b </loc><lastmod>2020-01-02T03:04+05:00</lastmod><rs:md change="deleted" length="-1"/></url></urlset>`)
	f.Add(`<?xml version="1.0" encoding="latin1"?><sitemapindex><sitemap><loc>/s</loc></sitemap></sitemapindex>`)
	f.Add("\xFF\xFE/\x00a\x00\r\x00\n\x00")
	f.Fuzz(func(t *testing.T, text string) {
		document, err := sitemap.Read(strings.NewReader(text))
		if (document == nil) == (err == nil) {
			t.Fatalf("it gives %v and %v, where it is all or nothing", document, err)
		} else if err == nil && slices.ContainsFunc(document.Entries, func(e sitemap.Entry) bool { return e.URL == "" || e.Line < 1 }) {
			t.Errorf("an entry lacks its URL or its line: %+v", document.Entries)
		}
	})
}
