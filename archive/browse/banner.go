package browse

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
)

// A title is looked for in this much of a page.
const titleReach = 16 << 10

// A banner tells a reader that this is the archive, and what is on show.
type banner struct {
	URL, Stamp string
	// Address is the path that shows the same again, and OtherScripts that with scripts switched.
	Address, OtherScripts string
	// Loaded is the page's own Address, if its scripts have gone on to a route.
	Loaded string
	// Source is set if the frame must load the page again from there.
	Source               string
	Sandboxed, NoScripts bool

	// Capture is nil where Absent is not.
	Capture *moment
	Absent  *explanation
	// Captured is the capture's own URL.
	Captured string
	// Permanent and Title are for a citation.
	Permanent, Title string
	// Method is that of a request other than GET.
	Method        string
	Status        int
	Truncated     bool
	Approximation replay.Approximation
	Embeds        replay.Embeds

	Previous, Next *moment
	// Confirmed is when the same content was last seen, or zero.
	Confirmed time.Time
	// Gone says that the page went after this capture, and Back that it returned.
	Gone *departure
	Back *moment
}

// HasCaveats reports whether the banner needs its second line.
func (b banner) HasCaveats() bool {
	return b.Gone != nil || b.Status >= 400 || b.Truncated || b.Approximation != "" || b.Loaded != "" || b.Method != "" || b.NoScripts
}

// FlawSummary is empty if every embed is there.
func (b banner) FlawSummary() string {
	var parts []string
	if missing := len(b.Embeds.Missing); missing > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s missing", missing, counted(b.Embeds.Checked, "embed")))
	}
	if damaged := len(b.Embeds.Damaged); damaged > 0 {
		parts = append(parts, counted(damaged, "embed")+" damaged")
	}
	if approximate := len(b.Embeds.Approximate); approximate > 0 {
		parts = append(parts, counted(approximate, "embed")+" approximate")
	}
	return strings.Join(parts, ", ")
}

// A bannerMaker looks up what banners say.
type bannerMaker struct {
	ctx       context.Context
	finder    replay.Finder
	explainer explainer
}

// emptyBanner has what does not depend on a capture.
func emptyBanner(l layout, stamp string, u *url.URL) banner {
	switched := l
	switched.view.NoScripts = !l.view.NoScripts
	return banner{
		URL:          u.String(),
		Stamp:        stamp,
		Address:      l.webPath(stamp, u),
		OtherScripts: switched.webPath(stamp, u),
		Permanent:    l.all.origin.String() + "/web/" + stamp + "/" + u.String(),
		Sandboxed:    l.hosts == nil,
		NoScripts:    l.view.NoScripts,
	}
}

func (m bannerMaker) bannerOf(l layout, u *url.URL, found *replay.Found) (banner, error) {
	b, err := m.bannerWithoutEmbeds(l, u, found)
	if err != nil {
		return b, err
	}
	b.Embeds, err = m.finder.Embeds(m.ctx, found)
	return b, err
}

func (m bannerMaker) bannerWithoutEmbeds(l layout, u *url.URL, found *replay.Found) (banner, error) {
	b := emptyBanner(l, stampOf(found.Entry, found.Next), u)
	b.Capture = momentOf(found.Entry, found.Next)
	b.Captured = addressOf(found.Entry)
	b.Title = titleOf(found)
	b.Status = found.Response.Status
	b.Truncated = found.Original.Kind == archive.KindTruncated
	b.Approximation = found.Approximation
	if e := found.Previous; e != nil && e.Kind.HasPayload() {
		b.Previous = momentOf(*e, &found.Entry)
	}
	history, err := m.finder.History(m.ctx, found)
	if err != nil {
		return b, err
	}
	b.Confirmed = history.Confirmed
	if history.Gone != nil && !replay.IsGone(found.Entry) {
		b.Gone = m.explainer.departureOf(*history.Gone)
	}
	if history.Back != nil {
		b.Back = momentOf(*history.Back, nil)
	}
	if e := found.Next; e != nil && replay.IsGone(*e) && b.Gone != nil {
		b.Next = b.Back
	} else if e != nil {
		b.Next = momentOf(*e, nil)
	}
	return b, nil
}

func (m bannerMaker) bannerOfAbsence(l layout, u *url.URL, absence *replay.Absence) (b banner, err error) {
	b = emptyBanner(l, l.view.Asked, u)
	b.Absent, err = m.explainer.explain(u, absence)
	return b, err
}

// bannerOfAnswer is for the answer to a form, which cannot be looked up without the form's data.
func bannerOfAnswer(l layout, u *url.URL, method string, captured time.Time) banner {
	b := emptyBanner(l, timestamp.Format(captured), u)
	b.Capture = &moment{Time: captured, Path: b.Stamp + "/" + b.URL}
	b.Captured = b.URL
	b.Method = method
	return b
}

func titleOf(found *replay.Found) string {
	contentType := found.Header.Get("Content-Type")
	content, err := found.Content()
	if err != nil || !format.IsHTML(format.Essence(contentType)) {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(content, titleReach)) // the frame reports any damage
	return htmlpage.ReadWithAnchors(start, contentType).Title
}

// plainBanner is ASCII, since it goes into a page of any character set.
func (v *visit) plainBanner(w wish, found *replay.Found) string {
	if format.Essence(found.Header.Get("Content-Type")) == format.XHTML {
		return ""
	}
	b, err := v.banners.bannerOf(v.layouts.inSandbox(replayhost.View{Asked: w.stamp}), w.URL, found)
	if err != nil {
		return ""
	}
	text, err := execute(v, "plain-banner", b)
	if err != nil {
		return ""
	}
	return asciiHTML(text)
}
