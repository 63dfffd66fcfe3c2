package browse

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A larger body matches no capture.
const maxRequestBody = 8 << 20

// The flaws that a banner lists, beside those of replay.Approximation.
const (
	flawMissing = "missing"
	flawDamaged = "damaged"
)

var fontParameter = regexp.MustCompile(`[?&]` + rewrite.FontParameter + `=([\w.-]*)$`)

// cutFontPass takes from a URL what the rewriter added to it.
func cutFontPass(target string) (rest, pass string) {
	parts := fontParameter.FindStringSubmatch(target)
	if parts == nil {
		return target, ""
	}
	return strings.TrimSuffix(target, parts[0]), parts[1]
}

// flawMark returns a Server-Timing header, which a page's script can read for any kind of request.
func flawMark(flaw string) string { return "sheaf;desc=" + strconv.Quote(flaw) }

// A contentRequest comes from within the frame.
type contentRequest struct {
	layout layout
	url    *url.URL
	// check may change the answer's headers once the capture is known.
	check func(*replay.Found)
}

// isLink reports whether the reader has chosen to go there. Whatever a page loads by itself is an embed.
func (v *visit) isLink() bool {
	isTold := v.r.Header.Get("Sec-Fetch-Dest") != ""
	return replay.IsNavigation(v.r) && (!isTold || v.r.Header.Get("Sec-Fetch-User") != "")
}

func (v *visit) wishFor(c contentRequest) (replay.Wish, error) {
	w := replay.Wish{URL: c.url, When: timestamp.Instant(c.layout.view.Captured), Embed: true, Method: v.r.Method, ContentType: v.r.Header.Get("Content-Type")}
	if v.isLink() {
		w.When, w.Embed = c.layout.view.When(), false
	}
	var err error
	w.Body, err = io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, maxRequestBody))
	if err != nil {
		return w, refusal{http.StatusRequestEntityTooLarge, "The request's body is too large, or broke off."}
	}
	return w, nil
}

// content serves a capture to the frame.
func (v *visit) content(c contentRequest) error {
	w, err := v.wishFor(c)
	if err != nil {
		return err
	}
	header := v.w.Header()
	if header.Get("Timing-Allow-Origin") == "" {
		header.Set("Timing-Allow-Origin", "*")
	}
	found, err := v.finder.Nearest(v.ctx, w)
	if err != nil {
		return v.absentInFrame(c, err)
	}
	defer found.Close()
	if elsewhere, err := v.rightPlace(c, w, found); err != nil {
		return err
	} else if elsewhere != "" {
		header.Set("Location", elsewhere)
		v.w.WriteHeader(http.StatusTemporaryRedirect)
		return nil
	}
	if found.Approximation != "" {
		header.Set("Server-Timing", flawMark(string(found.Approximation)))
	}
	if header.Get("Access-Control-Allow-Origin") != "" {
		header.Set("Access-Control-Expose-Headers", exposedHeaders(found))
	}
	c.check(found)
	settings := v.settings(c.layout, c.url)
	settings.Stamp = timestamp.Precise(found.Time)
	if found.Method != http.MethodGet {
		settings.Method = found.Method
	}
	if err := found.Serve(v.w, v.r, v.style(c.layout, c.url, settings)); err != nil {
		return v.absentInFrame(c, err)
	}
	return nil
}

// rightPlace returns where a capture must be served for its own links and embeds to
// be right, or "" if that is here.
func (v *visit) rightPlace(c contentRequest, w replay.Wish, found *replay.Found) (string, error) {
	l, u := c.layout, cmp.Or(found.Elsewhere(c.url), c.url)
	if replay.IsNavigation(v.r) && found.Response.Status/100 != 3 {
		u = atCapturedOrigin(u, found)
		// A frame keeps its page's origin, unless its own embeds would be of a time before it.
		if !w.Embed || found.Time.After(l.view.Captured) {
			var err error
			if l, err = v.layoutOf(found, l); err != nil {
				return "", err
			}
		}
		// A PDF is outside the sandbox, so it is shown on a host where no archived script runs.
		if l.hosts != nil && found.IsPDF() {
			l.view.NoScripts = true
		}
	}
	if address := l.address(u); address != c.layout.address(c.url) {
		return address, nil
	}
	return "", nil
}

// layoutOf keeps the view, and with it the site's storage, for a page of the same harvest.
func (v *visit) layoutOf(page *replay.Found, current layout) (layout, error) {
	isSame, err := v.finder.SameHarvest(v.ctx, page.Entry, current.view.Captured)
	if err != nil || isSame || page.Time.Equal(current.view.Captured) {
		return current, err
	}
	view := current.view
	view.Captured = page.Time
	return v.moved(current, view), nil
}

// atCapturedOrigin gives u the scheme and host under which it was captured, which its scripts may insist on.
func atCapturedOrigin(u *url.URL, found *replay.Found) *url.URL {
	captured, err := weburl.Parse(found.URL)
	if err != nil {
		return u
	}
	moved := *u
	moved.Scheme, moved.Host = captured.Scheme, captured.Host
	return &moved
}

func exposedHeaders(found *replay.Found) string {
	names := []string{"Accept-Ranges", "Content-Range", "Content-Disposition"}
	for name := range found.Header {
		names = append(names, replay.RecordedPrefix+name)
	}
	return strings.Join(names, ", ")
}

// font serves a request that has only a font pass.
func (v *visit) font(c contentRequest) error {
	found, err := v.finder.Nearest(v.ctx, replay.Wish{URL: c.url, When: timestamp.Instant(c.layout.view.Captured), Embed: true})
	if absenceIn(err) != nil {
		return errNoSession
	} else if err != nil {
		return err
	}
	defer found.Close()
	if !found.IsFont() {
		return errNoSession
	}
	style := v.style(c.layout, c.url, pageSettings{})
	style.Original = true
	return found.Serve(v.w, v.r, style)
}

// A frameNotice is a page of the archive's that stands in the frame in place of a capture.
type frameNotice struct {
	URL string
	// Absent is nil while the reader is being logged in.
	Absent *explanation
}

// absentInFrame shows an *Absence, and returns any other error.
func (v *visit) absentInFrame(c contentRequest, cause error) error {
	absence := absenceIn(cause)
	if absence == nil {
		return cause
	}
	v.noteDamage(absence)
	if !replay.IsNavigation(v.r) {
		return v.absentEmbed(absence)
	}
	e, err := v.explain(c.url, absence)
	if err != nil {
		return err
	}
	// The site's own scripts can read this page, so it names no other site.
	if e.Fate != nil {
		e.Fate.Via = ""
	}
	e.Last = nil // the banner has that link
	e.Harvest = 0
	if v.r.Method != http.MethodGet && v.r.Method != http.MethodHead {
		e.Method = v.r.Method
	}
	return v.sendNotice(c.layout, c.url, statusOf(absence), v.settings(c.layout, c.url), e)
}

func (v *visit) absentEmbed(absence *replay.Absence) error {
	switch {
	case absence.Closed:
		return refusal{statusOf(absence), "This address is closed."}
	case absence.Damaged != nil:
		v.w.Header().Set("Server-Timing", flawMark(flawDamaged))
		return refusal{statusOf(absence), "The archive's record of this address is damaged."}
	}
	v.w.Header().Set("Server-Timing", flawMark(flawMissing))
	return refusal{statusOf(absence), "The archive has no capture of this request."}
}

// askForLogin has the archive's page log the reader in, and load the frame again.
func (v *visit) askForLogin(l layout, u *url.URL) error {
	if !replay.IsNavigation(v.r) {
		return errNoSession
	}
	v.w.Header().Set("Cache-Control", "no-store")
	settings := v.settings(l, u)
	settings.WantsLogin = true
	return v.sendNotice(l, u, http.StatusForbidden, settings, nil)
}

func (v *visit) sendNotice(l layout, u *url.URL, status int, settings pageSettings, e *explanation) error {
	page, err := execute(v, "frame-notice", frameNotice{URL: u.String(), Absent: e})
	if err != nil {
		return err
	}
	style := v.style(l, u, settings)
	page = strings.Replace(page, "</title>", "</title>"+style.Additions().Head, 1)
	v.sendInFrame(status, style.Policy+"; "+style.Sandbox, page)
	return nil
}

func (v *visit) sendInFrame(status int, policy, page string) {
	v.w.Header().Set("Content-Security-Policy", policy)
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = io.WriteString(v.w, page) // the client has gone
}
