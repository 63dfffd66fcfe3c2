package browse

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

var (
	// A timestamp, with any modifiers such as id_, before a URL.
	datedPath    = regexp.MustCompile(`^(\d+)((?:[a-z]{2}_)*)/(.*)$`)
	calendarPath = regexp.MustCompile(`^(\d{4,14})?(?:\*|%2[Aa])/(.*)$`)
)

// A wish is a URL at a time, as a path names them.
type wish struct {
	replay.Wish
	stamp     string
	modifiers string
}

const (
	modifierOriginal  = "id_"
	modifierNoScripts = "ns_"
	modifierSandbox   = "sb_"
)

func (w wish) has(modifier string) bool { return strings.Contains(w.modifiers, modifier) }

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
	w.stamp, w.modifiers = parts[1], parts[2]
	w.Literal = w.has(modifierOriginal)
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

func (v *visit) web(path string) error {
	if target, found := strings.CutPrefix(path, "timemap/link/"); found {
		return v.timeMap(target)
	} else if parts := calendarPath.FindStringSubmatch(path); parts != nil {
		return v.calendar(calendarPeriod(parts[1]), parts[2])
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
	prefix := "/web/" + w.stamp + w.modifiers + "/"
	if elsewhere := found.Elsewhere(w.URL); elsewhere != nil && !w.Literal {
		return v.redirect(prefix + elsewhere.String())
	}
	v.describeMemento(w, found)
	if replay.IsNavigation(v.r) && !w.Literal && found.Response.Status/100 != 3 {
		return v.frame(w, found)
	}
	if err := found.Serve(v.w, v.r, v.unframedStyle(w, found, prefix)); err != nil {
		v.w.Header().Del("Memento-Datetime")
		return v.absent(w, err)
	}
	return nil
}

// unframedStyle is for a text browser or a program, which gets the banner within the page.
func (v *visit) unframedStyle(w wish, found *replay.Found, prefix string) replay.Style {
	root := func(site *url.URL) string { return prefix + weburl.Origin(site) }
	settings := pageSettings{URL: w.URL.String(), Prefix: v.origin.String() + prefix}
	style := replay.Style{
		Rewriter:    rewrite.Rewriter{Base: w.URL, Root: root, InFolders: true, Scripts: v.scripts},
		Original:    w.Literal,
		Policy:      contentPolicy(sources(v.origin, "/web/", pageScriptPath)),
		Sandbox:     sandboxWithoutOrigin,
		WorkerStart: settings.workerStart,
		Additions: func() rewrite.Additions {
			return rewrite.Additions{Head: settings.element(""), Body: v.plainBanner(w, found)}
		},
	}
	if w.Literal || w.has(modifierNoScripts) {
		style.Sandbox = "sandbox allow-downloads"
	}
	return style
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
