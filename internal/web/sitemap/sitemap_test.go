package sitemap_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

func zipped(t *testing.T, content io.Reader) string {
	t.Helper()
	var out bytes.Buffer
	z, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err := io.Copy(z, content)
	testkit.Must(t, err)
	testkit.Must(t, z.Close())
	return out.String()
}

func TestRead(t *testing.T) {
	const (
		open = `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">`
		one  = open + "\n<url><loc> http://a.test/?x=1&amp;y=é </loc><image:image><image:loc>http://a.test/i</image:loc></image:image></url></urlset>"
		read = "2 http://a.test/?x=1&y=é;"
	)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(one)
	dated := func(date string) string {
		return "<urlset><url><lastmod>" + date + "</lastmod><loc><![CDATA[/a]]></loc></url></urlset>"
	}
	whole := zipped(t, strings.NewReader(one))
	for _, tt := range []struct{ name, document, want string }{
		{"XML", one, read},
		{"gzip", whole, read},
		{"UTF-16", utf16, read},
		{"Latin-1", `<?xml version="1.0" encoding="ISO-8859-1"?>` + strings.Replace(one, "é", "\xe9", 1), read},
		{"a blank line before the declaration", "\uFEFF\n<?xml version=\"1.0\"?>" + one, "3 http"},
		{"a plugin's comment after the end", one + "<!-- cached -- 0.1 s", read},
		{"an index", "<sitemapindex><sitemap><loc>/b.xml</loc></sitemap></sitemapindex>", "index 1 /b.xml;"},
		{"text", "\uFEFF# ours\r\nhttp://a.test/a b\r\n\r\n/c", "2 http://a.test/a b;4 /c;"},
		{"minutes and a zone", dated("2008-03-13T13:00+01:00"), "/a 2008-03-13T12:00:00Z;"},
		{"a database's date", dated("2008-03-13 12:00:00"), "/a 2008-03-13T12:00:00Z;"},
		{"no date", dated("13/03/2008"), "/a;"},

		{"a bare ampersand", strings.Replace(one, "&amp;", "&", 1), "line 2: invalid character entity &y (no semicolon); write & as &amp;"},
		{"cut off", strings.TrimSuffix(one, "</urlset>") + "\n", "line 3: it breaks off"},
		{"cut gzip", whole[:len(whole)/2], "unexpected EOF"},
		{"no loc", open + "\n\n<url></url></urlset>", "line 3: this <url> has no <loc>"},
		{"an error page", "<!doctype html>\n<html>", "line 2: it begins with <html>"},
		{"a warning among URLs", "/a\nWarning: no database", `line 2: "Warning: no database" is not a URL`},
		{"a bomb", zipped(t, strings.NewReader(open+strings.Repeat("<!--"+strings.Repeat(" ", 1<<20)+"-->", 51))), "it has over 50 MiB"},
	} {
		document, err := sitemap.Read(strings.NewReader(tt.document))
		got := fmt.Sprint(err)
		if err == nil {
			got = map[bool]string{true: "index "}[document.IsIndex]
			for _, e := range document.Entries {
				got += strings.TrimSuffix(fmt.Sprint(e.Line, " ", e.URL, " ", e.Modified.Format(time.RFC3339)), " 0001-01-01T00:00:00Z") + ";"
			}
		}
		if !strings.Contains(got, tt.want) || strings.Contains(got, "a.test/i") {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}
