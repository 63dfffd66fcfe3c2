package browse

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A browser follows no more.
const maxRedirects = 20

// parseFrameURL returns the layout of a URL within the frame, and its original.
func (v *visit) parseFrameURL(address string) (layout, *url.URL, error) {
	if path, isSandboxed := strings.CutPrefix(address, v.origin.String()+"/view/"); isSandboxed {
		_, view, u, err := parseSandboxPath(path)
		return v.layouts.inSandbox(view), u, err
	}
	errUnknown := badRequest("%q is not the address of archived content.", address)
	hosts := v.layouts.hosts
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
	return v.layouts.onHosts(name.View), inFrame, nil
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
		b = bannerOfAnswer(l, current, method, stamp.First)
	} else if b, err = v.banners.bannerOfDocument(l, loaded, current, when); err != nil {
		return err
	}
	return render(v, http.StatusOK, "banner", b)
}

func (m bannerMaker) bannerOfDocument(l layout, loaded, current *url.URL, when timestamp.Period) (banner, error) {
	isRoute := current.String() != loaded.String()
	loaded, found, err := m.throughRedirects(loaded, when)
	if absence := replay.AbsenceIn(err); absence != nil {
		return m.bannerOfAbsence(l, loaded, absence)
	} else if err != nil {
		return banner{}, err
	}
	defer found.Close()
	if isRoute {
		return m.bannerOfRoute(l, loaded, current, found)
	}
	b, err := m.bannerOf(l, loaded, found)
	if err != nil {
		return b, err
	}
	right, err := l.ofPage(m.ctx, m.finder, found)
	if right.view != l.view {
		b.Source = right.address(loaded)
	}
	return b, err
}

// throughRedirects finds what a link has led to, since only a page can say so itself.
func (m bannerMaker) throughRedirects(u *url.URL, when timestamp.Period) (*url.URL, *replay.Found, error) {
	for range maxRedirects {
		found, err := m.finder.Nearest(m.ctx, replay.Wish{URL: u, When: when})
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
func (m bannerMaker) bannerOfRoute(l layout, loaded, route *url.URL, page *replay.Found) (banner, error) {
	own, err := m.finder.Nearest(m.ctx, replay.Wish{URL: route, When: timestamp.Instant(page.Time)})
	if err != nil && replay.AbsenceIn(err) == nil {
		return banner{}, err
	}
	if err == nil {
		defer own.Close()
		isSame, err := m.finder.SameHarvest(m.ctx, own.Entry, page.Time)
		if err != nil {
			return banner{}, err
		}
		if isSame && own.Response.Status == http.StatusOK && own.Approximation == "" {
			return m.bannerOf(l, route, own)
		}
	}
	b, err := m.bannerOf(l, loaded, page)
	b.Loaded = b.Address
	b.URL = route.String()
	b.Address = l.webPath(b.Stamp, route)
	return b, err
}
