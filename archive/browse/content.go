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
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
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
	visit  *visit
	layout layout
	url    *url.URL
	// reader is the archived site whose script asks, or nil.
	reader *replayhost.Name
}

// isLink reports whether the reader has chosen to go there. Whatever a page loads by itself is an embed.
func isLink(r *http.Request) bool {
	isTold := r.Header.Get("Sec-Fetch-Dest") != ""
	return replay.IsNavigation(r) && (!isTold || r.Header.Get("Sec-Fetch-User") != "")
}

func (c contentRequest) wishFor() (replay.Wish, error) {
	v := c.visit
	w := replay.Wish{URL: c.url, When: timestamp.Instant(c.layout.view.Captured), Embed: true, Method: v.r.Method, ContentType: v.r.Header.Get("Content-Type")}
	if isLink(v.r) {
		w.When, w.Embed = c.layout.view.When(), false
	}
	var err error
	w.Body, err = io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, maxRequestBody))
	if err != nil {
		return w, refusal{http.StatusRequestEntityTooLarge, "The request's body is too large or incomplete."}
	}
	return w, nil
}

// content serves a capture to the frame.
func (c contentRequest) content() error {
	v := c.visit
	w, err := c.wishFor()
	if err != nil {
		return err
	}
	header := v.w.Header()
	if header.Get("Timing-Allow-Origin") == "" {
		header.Set("Timing-Allow-Origin", "*")
	}
	found, err := v.finder.Nearest(v.ctx, w)
	if err != nil {
		return c.absentInFrame(err)
	}
	defer found.Close()
	if elsewhere, err := c.rightPlace(w, found); err != nil {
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
	v.limitCORS(found, c.url, c.reader)
	settings := v.settings(c.layout, c.url)
	settings.Stamp = timestamp.Precise(found.Time)
	if found.Method != http.MethodGet {
		settings.Method = found.Method
	}
	if err := found.Serve(v.w, v.r, c.layout.style(c.url, settings)); err != nil {
		return c.absentInFrame(err)
	}
	return nil
}

// rightPlace returns where a capture must be served for its own links and embeds to
// be right, or "" if that is here.
func (c contentRequest) rightPlace(w replay.Wish, found *replay.Found) (string, error) {
	v := c.visit
	l, u := c.layout, cmp.Or(found.Elsewhere(c.url), c.url)
	if replay.IsNavigation(v.r) && found.Response.Status/100 != 3 {
		u = atCapturedOrigin(u, found)
		// A frame keeps its page's origin, unless its own embeds would be of a time before it.
		if !w.Embed || found.Time.After(l.view.Captured) {
			var err error
			if l, err = l.ofPage(v.ctx, v.finder, found); err != nil {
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
func (c contentRequest) font() error {
	v := c.visit
	found, err := v.finder.Nearest(v.ctx, replay.Wish{URL: c.url, When: timestamp.Instant(c.layout.view.Captured), Embed: true})
	if replay.AbsenceIn(err) != nil {
		return errNoSession
	} else if err != nil {
		return err
	}
	defer found.Close()
	if !found.IsFont() {
		return errNoSession
	}
	style := c.layout.style(c.url, pageSettings{})
	style.Original = true
	return found.Serve(v.w, v.r, style)
}
