package browse

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
)

//go:embed pages assets scripts
var embedded embed.FS

type noticePage struct{ Heading, Message string }

// A heading is what the top of a page needs.
type heading struct{ Title, Query string }

func parsePages() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"heading":    func(title, query string) heading { return heading{title, query} },
		"day":        func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
		"moment":     func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
		"iso":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"stamp":      timestamp.Format,
		"size":       bytesize.Format,
		"number":     func(n int) string { return humanize.Comma(int64(n)) },
		"count":      counted,
		"total":      humanize.Comma,
		"rate":       func(perSecond float64) string { return humanize.CommafWithDigits(math.Round(10*perSecond)/10, 1) },
		"sizeRate":   func(perSecond float64) string { return bytesize.Format(int64(perSecond)) },
		"millis":     func(seconds float64) string { return humanize.Comma(int64(math.Round(1000 * seconds))) },
		"plus":       func(a, b int) int { return a + b },
		"hex":        func(sum [sha256.Size]byte) string { return fmt.Sprintf("%x", sum) },
		"shortType":  func(mime string) string { return strings.TrimPrefix(path.Base(query.ShortType(mime)), "x-") },
		"replayPath": replayPath,

		"collectionPath": collectionPath,
		"asset":          assetPath,
	}).ParseFS(embedded, "pages/*.html")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// render writes nothing if it fails.
func render[Page any](v *visit, status int, name string, page Page) error {
	text, err := execute(v, name, page)
	if err != nil {
		return err
	}
	// 'self' would take in archived scripts too.
	policy := fmt.Sprintf("default-src 'none'; style-src %[1]s; script-src %[1]s; img-src %[2]s; connect-src %[3]s; form-action 'self'; base-uri 'none'",
		sources(v.origin, "/assets/"), sources(v.origin, "/assets/", "/reviews/"), sources(v.origin, "/campaigns"))
	v.sendPage(status, policy, []byte(text))
	return nil
}

func execute[Page any](v *visit, name string, page Page) (string, error) {
	var out strings.Builder
	err := v.pages.ExecuteTemplate(&out, name, page)
	return out.String(), err
}

func (v *visit) sendPage(status int, policy string, page []byte) {
	header := v.w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(page) // the client has gone
}

func (v *visit) asset(name string) error {
	if name == "frame.js" {
		return v.sendScript(frameScript())
	}
	content, err := embedded.ReadFile("assets/" + name)
	if err != nil {
		return refusal{http.StatusNotFound, "There is no such file."}
	}
	types := map[string]string{".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	v.sendAsset(types[path.Ext(name)], content, versionOf(content))
	return nil
}

func versionOf(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%x", sum[:4])
}

// assetPath names an asset's version too.
func assetPath(name string) string {
	if name == "frame.js" {
		return "/assets/frame.js?" + frameScript().version
	}
	content, _ := embedded.ReadFile("assets/" + name) // a wrong name shows as a 404
	return "/assets/" + name + "?" + versionOf(content)
}

// sendAsset lets a browser keep what it has asked for by version.
func (v *visit) sendAsset(mime string, content []byte, version string) {
	header := v.w.Header()
	header.Set("ETag", `"`+version+`"`)
	header.Set("Content-Type", mime+"; charset=utf-8")
	if v.r.URL.RawQuery == version {
		header.Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeContent(v.w, v.r, "", time.Time{}, bytes.NewReader(content))
}

func asciiHTML(markup string) string {
	var out strings.Builder
	for _, c := range markup {
		if c < utf8.RuneSelf {
			out.WriteRune(c)
		} else {
			fmt.Fprintf(&out, "&#%d;", c)
		}
	}
	return out.String()
}
