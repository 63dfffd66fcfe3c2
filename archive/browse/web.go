package browse

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

var (
	// A timestamp, with a modifier such as id_, before a URL.
	datedPath    = regexp.MustCompile(`^(\d+)([a-z]{2}_)?/(.*)$`)
	calendarPath = regexp.MustCompile(`^(\d{4})?(?:\*|%2[Aa])/(.*)$`)
)

// A wish is a URL at a time, as a path names them.
type wish struct {
	replay.Wish
	stamp string
}

func parseTarget(text string) (*url.URL, error) {
	u, err := replay.ParseURL(text)
	if err != nil {
		return nil, badRequest("%q is not a web address. Write it like https://example.org/page.", text)
	}
	return u, nil
}

func parseWish(path string) (w wish, err error) {
	parts := datedPath.FindStringSubmatch(path)
	if parts == nil {
		return w, badRequest("The address needs a timestamp and a URL, as in 20050829/https://example.org/.")
	}
	if w.When, err = timestamp.Parse(parts[1]); err != nil {
		return w, badRequest("%s.", err)
	}
	w.stamp, w.Literal = parts[1], parts[2] == "id_"
	w.URL, err = parseTarget(parts[3])
	return w, err
}

// addressOf returns an entry's URL in a form that is safe in a path and in a header.
func addressOf(e archive.Entry) string {
	if u, err := replay.ParseURL(e.URL); err == nil {
		return u.String()
	}
	return url.QueryEscape(e.URL)
}

// stampOf has 14 digits, unless those would name a later capture of the same second.
func stampOf(e archive.Entry, next *archive.Entry) string {
	if next != nil && timestamp.Format(next.Time) == timestamp.Format(e.Time) {
		return timestamp.Precise(e.Time)
	}
	return timestamp.Format(e.Time)
}

// isBrowsing reports whether a browser is going to show the answer as a page.
// Over plain HTTP to another machine, browsers send no Sec-Fetch headers.
func (v *visit) isBrowsing() bool {
	if destination := v.r.Header.Get("Sec-Fetch-Dest"); destination != "" {
		return slices.Contains([]string{"document", "iframe", "frame"}, destination)
	}
	return v.r.Header.Get("Upgrade-Insecure-Requests") != ""
}

func (v *visit) web(path string) error {
	if target, found := strings.CutPrefix(path, "timemap/link/"); found {
		return v.timeMap(target)
	} else if parts := calendarPath.FindStringSubmatch(path); parts != nil {
		return v.calendar(parts[1], parts[2])
	} else if !datedPath.MatchString(path) {
		return v.timeGate(path)
	}
	w, err := parseWish(path)
	if err != nil {
		return err
	}
	found, err := v.finder.Nearest(v.ctx, w.Wish)
	if err != nil {
		return v.recordOrAbsent(w, err)
	}
	defer found.Close()
	prefix := "/web/" + w.stamp + "/"
	if w.Literal {
		prefix = "/web/" + w.stamp + "id_/"
	}
	if elsewhere := found.Elsewhere(w.URL); elsewhere != nil && !w.Literal {
		return v.redirect(prefix + elsewhere.String())
	}
	v.describeMemento(w, found)
	style := replay.Style{Rewriter: rewrite.Rewriter{Prefix: prefix, Base: w.URL}, Original: w.Literal, Policy: contentPolicy(v.sources("/web/", "/assets/"))}
	if w.Literal {
		return found.Serve(v.w, v.r, style)
	}
	if v.isBrowsing() && found.Response.Status/100 != 3 {
		return v.frame(w, found)
	}
	// A text browser or a script gets no frame, and so the banner goes into the page.
	style.Additions = func(source []byte) rewrite.Additions {
		return rewrite.Additions{Head: pageScript(style.Rewriter, source), Body: v.plainBanner(w, found)}
	}
	return found.Serve(v.w, v.r, style)
}

// contentPolicy lets archived content load nothing but from some sources.
func contentPolicy(sources string) string {
	return fmt.Sprintf("default-src %[1]s data: blob: 'unsafe-inline' 'unsafe-eval'; form-action %[1]s; base-uri %[1]s", sources)
}

func pageScript(r rewrite.Rewriter, source []byte) string {
	return fmt.Sprintf(`<script src="/assets/page.js" data-prefix="%s" data-url="%s" data-has-import-map="%t"></script>`,
		html.EscapeString(r.Prefix), html.EscapeString(r.Base.String()), strings.Contains(string(source), "importmap"))
}

type framePage struct {
	Banner banner
	Source string
}

func (v *visit) frame(w wish, found *replay.Found) error {
	b, err := v.bannerOf(w, found)
	if err != nil {
		return err
	}
	v.w.Header().Add("Vary", "Sec-Fetch-Dest, Upgrade-Insecure-Requests")
	return render(v, http.StatusOK, "frame", framePage{b, "/view/" + v.pass(time.Now()) + "/" + w.stamp + "/" + w.URL.String()})
}

// view serves what is inside the frame. Links keep the time that was first asked
// for, so a reader does not drift towards the dates of pages that seldom change.
func (v *visit) view(path string) error {
	pass, path, _ := strings.Cut(path, "/")
	w, err := parseWish(path)
	if err != nil {
		return err
	} else if v.r.Header.Get("Sec-Fetch-Dest") == "document" {
		return v.redirect("/web/" + path) // a link that was opened in a tab, or sent to a friend
	} else if err := v.checkPass(pass); err != nil {
		return err
	}
	header := v.w.Header()
	header.Set("Access-Control-Allow-Origin", "null")
	header.Set("Access-Control-Allow-Credentials", "true")
	if v.r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Headers", v.r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Allow-Methods", v.r.Header.Get("Access-Control-Request-Method"))
		return nil
	}
	r := rewrite.Rewriter{Prefix: "/view/" + pass + "/" + w.stamp + "/", Base: w.URL}
	style := replay.Style{
		Rewriter: r, Policy: contentPolicy(v.sources("/view/", "/assets/page.js")),
		Additions: func(source []byte) rewrite.Additions { return rewrite.Additions{Head: pageScript(r, source)} },
	}
	found, err := v.finder.Nearest(v.ctx, replay.Wish{URL: w.URL, When: w.When})
	if absence, isAbsent := errors.AsType[*replay.Absence](err); isAbsent {
		// Archived scripts can read this, so the reason is left to the banner.
		header.Set("Content-Security-Policy", replay.Sandboxed(style.Policy, true))
		header.Set("Content-Type", format.HTML+"; charset=utf-8")
		v.w.WriteHeader(statusOf(absence))
		_, _ = fmt.Fprintf(v.w, `<!doctype html><title>Not in the archive</title>%s<p style="font: 1rem system-ui; color: #555; text-align: center; margin: 15vh 1rem 0">The archive has nothing to show here.`, pageScript(r, nil))
		return nil
	} else if err != nil {
		return err
	}
	defer found.Close()
	if elsewhere := found.Elsewhere(w.URL); elsewhere != nil {
		return v.redirect(r.Prefix + elsewhere.String())
	}
	return found.Serve(v.w, v.r, style)
}

// goTo answers the form that takes a URL.
func (v *visit) goTo() error {
	typed := strings.TrimSpace(v.r.FormValue("url"))
	u, err := parseTarget(strings.TrimSuffix(typed, "*"))
	if err != nil {
		return err
	}
	return v.redirect("/web/*/" + u.String() + typed[len(strings.TrimSuffix(typed, "*")):])
}
