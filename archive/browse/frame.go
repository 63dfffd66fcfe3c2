package browse

import (
	"fmt"
	"html/template"
	"net/http"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
)

// The frame may be sent to these, which open another program and load nothing.
const otherPrograms = "mailto: tel: sms:"

type framePage struct {
	Banner banner
	// Source is the frame's first URL, and Pattern matches all that it may go to.
	Source, Pattern string
	// These are within the page, so that the frame need not wait for them.
	Style  template.CSS
	Script template.JS
}

// frame answers a browser with the archive's own page, which has the banner and the frame.
func (v *visit) frame(w wish, found *replay.Found) error {
	view := replayhost.View{Asked: w.stamp, Captured: found.Time, NoScripts: w.has(modifierNoScripts)}
	l := v.layouts.inSandbox(view)
	frames := sources(v.origin, "/view/")
	requests := sources(v.origin, "/banner", "/session")
	if hosts := v.layouts.hosts; hosts != nil && !w.has(modifierSandbox) {
		l = v.layouts.onHosts(view)
		frames = hosts.source()
		requests += " " + hosts.source()
		name := v.origin.Hostname()
		v.loopbackName.Store(&name)
	}
	u := atCapturedOrigin(w.URL, found)
	// The embeds are checked once the frame has loaded, so as not to hold it up.
	b, err := v.banners.bannerWithoutEmbeds(l, u, found)
	if err != nil {
		return err
	}
	style, script := frameStyle(), frameScript()
	page := framePage{Banner: b, Source: l.address(u), Pattern: l.pattern(), Style: template.CSS(style.source), Script: template.JS(script.source)}
	text, err := execute(v, "frame", page)
	if err != nil {
		return err
	}
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src %s; frame-src %s %s; connect-src %s; form-action 'none'; base-uri 'none'",
		style.hash, script.hash, sources(v.origin, "/assets/"), frames, otherPrograms, requests)
	v.w.Header().Add("Vary", "Sec-Fetch-Dest, Upgrade-Insecure-Requests")
	v.sendPage(http.StatusOK, policy, []byte(text))
	return nil
}
