package browse

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A browser follows no more.
const maxRedirects = 20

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
	l := v.inSandbox(view)
	frames := v.sources("/view/")
	requests := v.sources("/banner", "/session")
	if hosts := v.hosts(); hosts != nil && !w.has(modifierSandbox) {
		l = v.onHosts(view)
		frames = hosts.source()
		requests += " " + hosts.source()
		name := v.origin.Hostname()
		v.loopbackName.Store(&name)
	}
	u := atCapturedOrigin(w.URL, found)
	// The embeds are checked once the frame has loaded, so as not to hold it up.
	b, err := v.bannerWithoutEmbeds(l, u, found)
	if err != nil {
		return err
	}
	style, script := frameStyle(), frameScript()
	page := framePage{Banner: b, Source: l.address(u), Pattern: v.pattern(l), Style: template.CSS(style.source), Script: template.JS(script.source)}
	text, err := execute(v, "frame", page)
	if err != nil {
		return err
	}
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src %s; frame-src %s %s; connect-src %s; form-action 'none'; base-uri 'none'",
		style.hash, script.hash, v.sources("/assets/"), frames, otherPrograms, requests)
	v.w.Header().Add("Vary", "Sec-Fetch-Dest, Upgrade-Insecure-Requests")
	v.sendPage(http.StatusOK, policy, []byte(text))
	return nil
}

// parseFrameURL returns the layout of a URL within the frame, and its original.
func (v *visit) parseFrameURL(address string) (layout, *url.URL, error) {
	if path, isSandboxed := strings.CutPrefix(address, v.origin.String()+"/view/"); isSandboxed {
		_, view, u, err := parseSandboxPath(path)
		return v.inSandbox(view), u, err
	}
	errUnknown := badRequest("%q is not the address of archived content.", address)
	hosts := v.hosts()
	inFrame, err := weburl.Parse(address)
	if hosts == nil || err != nil {
		return layout{}, nil, errUnknown
	}
	name, err := v.siteOf(hosts.labelIn(inFrame.String()))
	if err != nil {
		return layout{}, nil, err
	}
	if name.Site == nil {
		return layout{}, nil, errUnknown
	}
	inFrame.Scheme, inFrame.Host = name.Site.Scheme, name.Site.Host
	return v.onHosts(name.View), inFrame, nil
}

// bannerOnly is asked for when the frame has gone on. The parameter loaded is the URL
// at which its document was loaded, and at the one that it has now.
func (v *visit) bannerOnly() error {
	query := v.r.URL.Query()
	l, current, err := v.parseFrameURL(query.Get("at"))
	if err != nil {
		return err
	}
	_, loaded, err := v.parseFrameURL(query.Get("loaded"))
	if err != nil {
		return err
	}
	when := l.view.When()
	stamp, stampErr := timestamp.Parse(query.Get("stamp"))
	if stampErr == nil {
		when = stamp
	}
	var b banner
	if method := query.Get("method"); method != "" && stampErr == nil {
		b = v.bannerOfAnswer(l, current, method, stamp.First)
	} else if b, err = v.bannerOfDocument(l, loaded, current, when); err != nil {
		return err
	}
	return render(v, http.StatusOK, "banner", b)
}

func (v *visit) bannerOfDocument(l layout, loaded, current *url.URL, when timestamp.Period) (banner, error) {
	isRoute := current.String() != loaded.String()
	loaded, found, err := v.throughRedirects(loaded, when)
	if absence := absenceIn(err); absence != nil {
		return v.bannerOfAbsence(l, loaded, absence)
	} else if err != nil {
		return banner{}, err
	}
	defer found.Close()
	if isRoute {
		return v.bannerOfRoute(l, loaded, current, found)
	}
	b, err := v.bannerOf(l, loaded, found)
	if err != nil {
		return b, err
	}
	right, err := v.layoutOf(found, l)
	if right.view != l.view {
		b.Source = right.address(loaded)
	}
	return b, err
}

// throughRedirects finds what a link has led to, since only a page can say so itself.
func (v *visit) throughRedirects(u *url.URL, when timestamp.Period) (*url.URL, *replay.Found, error) {
	for range maxRedirects {
		found, err := v.finder.Nearest(v.ctx, replay.Wish{URL: u, When: when})
		if err != nil {
			return u, nil, err
		}
		target := links.Location(u, found.Response.Status, found.Header)
		if target == nil {
			return u, found, nil
		}
		_ = found.Close() // it was only read
		u = target
	}
	return u, nil, &replay.Absence{}
}

// bannerOfRoute is for a page whose scripts have changed its address. That address can
// be cited as it is only if the same harvest captured it too.
func (v *visit) bannerOfRoute(l layout, loaded, route *url.URL, page *replay.Found) (banner, error) {
	own, err := v.finder.Nearest(v.ctx, replay.Wish{URL: route, When: timestamp.Instant(page.Time)})
	if err != nil && absenceIn(err) == nil {
		return banner{}, err
	}
	if err == nil {
		defer own.Close()
		isSame, err := v.finder.SameHarvest(v.ctx, own.Entry, page.Time)
		if err != nil {
			return banner{}, err
		}
		if isSame && own.Response.Status == http.StatusOK && own.Approximation == "" {
			return v.bannerOf(l, route, own)
		}
	}
	b, err := v.bannerOf(l, loaded, page)
	b.Loaded = b.Address
	b.URL = route.String()
	b.Address = v.webPath(l, b.Stamp, route)
	return b, err
}
