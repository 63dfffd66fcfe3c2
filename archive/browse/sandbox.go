package browse

import (
	"crypto/hmac"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
)

// parseSandboxPath reads what follows /view/: a pass, a view's token and an original URL.
func parseSandboxPath(path string) (pass string, view replayhost.View, u *url.URL, err error) {
	pass, path, _ = strings.Cut(path, "/")
	token, target, _ := strings.Cut(path, "/")
	view, isView := replayhost.ParseToken(token)
	if !isView {
		return "", view, nil, badRequest("The archive has no such address. Archived pages are at /web/TIMESTAMP/URL.")
	}
	u, err = parseTarget(target)
	return pass, view, u, err
}

// sandbox serves the frame's content where there are no replay hosts.
//
// A sandbox has the origin null, as a frame of any website can. So its URLs carry a
// pass, without which no website can read the archive through the reader's browser.
// The pass is no login.
func (v *visit) sandbox(path string) error {
	path, fontPass := cutFontPass(path)
	pass, view, u, err := parseSandboxPath(path)
	if err != nil {
		return err
	}
	l := v.layouts.inSandbox(view)
	if v.r.Header.Get("Sec-Fetch-Dest") == "document" {
		return v.redirect(l.webPath(view.Asked, u)) // a link that was opened in a tab, or sent to a friend
	}
	if !hmac.Equal([]byte(pass), []byte(v.sandboxPass)) {
		l.prefix = strings.Replace(l.prefix, v.sandboxPass, url.PathEscape(pass), 1) // the right one is not told
		return v.askForLogin(l, u)
	}
	v.w.Header().Add("Vary", "Origin")
	if v.r.Header.Get("Origin") == "null" && v.allowCORS() {
		return nil
	}
	request := contentRequest{visit: v, layout: l, url: u}
	if v.login.users != nil && v.login.users.holderOf(fontPass, forFonts) != "" {
		return request.font()
	}
	if err := v.login.requireLogin(); err != nil {
		return err
	}
	return request.content()
}
