package browse

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// replayHost answers a request to the host of one archived site.
func (v *visit) replayHost(label string) error {
	name, err := v.siteOf(label)
	if err != nil {
		return err
	}
	l := v.layouts.onHosts(name.View)
	if l.hosts == nil {
		return refusal{http.StatusMisdirectedRequest, "The archive has no replay hosts at this address."}
	}
	switch v.r.URL.Path {
	case pageScriptPath:
		return v.sendScript(pageScript())
	case loginPath:
		return v.logInOnReplayHost()
	}
	header := v.w.Header()
	header.Del("Referrer-Policy") // pages use their referrer, and it has no secret
	if v.r.Header.Get("Service-Worker") != "" {
		return refusal{http.StatusForbidden, "An archived service worker is not run, since it would answer later visits."}
	}
	if name.Site == nil {
		return v.unknownSite(l)
	}
	target, fontPass := cutFontPass(v.r.URL.RequestURI())
	u, err := weburl.Parse(weburl.Origin(name.Site) + target)
	if err != nil {
		return badRequest("The request names no path of %s.", name.Site)
	}
	reader := v.askingSite(l)
	if reader != nil && v.allowCORS() {
		return nil
	}
	request := contentRequest{visit: v, layout: l, url: u, reader: reader}
	switch {
	case v.r.Header.Get("Sec-Fetch-Dest") == "document":
		return v.redirect(l.webPath(l.view.Asked, u)) // a link that was opened in a tab, or sent to a friend
	case v.login.hasSession():
		header.Set("Cross-Origin-Resource-Policy", "same-site")
		return request.content()
	case v.login.users.holderOf(fontPass, forFonts) != "":
		return request.font()
	}
	return v.askForLogin(l, u)
}

// unknownSite answers for a host name that was too long to encode, and is in no capture.
func (v *visit) unknownSite(l layout) error {
	if !v.login.hasSession() {
		return errNoSession
	}
	v.w.Header().Set("Server-Timing", flawMark(flawMissing))
	if !replay.IsNavigation(v.r) {
		return refusal{http.StatusNotFound, "The archive has no captures of this site."}
	}
	page, err := execute(v, "unknown-site", struct{}{})
	if err != nil {
		return err
	}
	ancestors := l.ancestors()
	v.sendInFrame(http.StatusNotFound, "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors "+ancestors, page)
	return nil
}

// askingSite returns the archived site whose script makes the request, if that is of the same view.
func (v *visit) askingSite(l layout) *replayhost.Name {
	v.w.Header().Add("Vary", "Origin")
	origin := v.r.Header.Get("Origin")
	if origin == "null" && v.r.Header.Get("Sec-Fetch-Site") == "same-site" {
		return &replayhost.Name{} // a redirect has hidden which of them it was
	}
	name, err := v.siteOf(l.hosts.labelIn(origin))
	if err != nil || name.View != l.view {
		return nil
	}
	return &name
}

// allowCORS lets the request's origin read the answer, and reports whether it has answered a preflight.
func (v *visit) allowCORS() (isDone bool) {
	header := v.w.Header()
	header.Set("Access-Control-Allow-Origin", v.r.Header.Get("Origin"))
	header.Set("Access-Control-Allow-Credentials", "true")
	header.Set("Timing-Allow-Origin", v.r.Header.Get("Origin"))
	method := v.r.Header.Get("Access-Control-Request-Method")
	if v.r.Method != http.MethodOptions || method == "" {
		return false
	}
	header.Set("Access-Control-Allow-Methods", method)
	header.Set("Access-Control-Allow-Headers", v.r.Header.Get("Access-Control-Request-Headers"))
	v.w.WriteHeader(http.StatusNoContent)
	return true
}

// limitCORS keeps one site's scripts from another's pages, unless the capture allows them.
// Other content is open, since a crawler sends no Origin, and so seldom records the permission.
func (v *visit) limitCORS(found *replay.Found, u *url.URL, reader *replayhost.Name) {
	if reader == nil {
		return
	}
	allowed := found.Header.Get("Access-Control-Allow-Origin")
	isAllowed := allowed == "*"
	if site := reader.Site; site != nil {
		isSameSite := strings.TrimPrefix(site.Host, "www.") == strings.TrimPrefix(u.Host, "www.")
		isAllowed = isAllowed || isSameSite || allowed == weburl.Origin(site)
	}
	isPage := format.IsHTML(format.Essence(found.Header.Get("Content-Type"))) && found.Response.Status/100 != 3
	isRead := slices.Contains([]string{"", "empty"}, v.r.Header.Get("Sec-Fetch-Dest"))
	if isPage && isRead && !isAllowed {
		v.w.Header().Del("Access-Control-Allow-Origin")
	}
}
