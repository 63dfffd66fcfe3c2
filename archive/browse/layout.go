package browse

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// No page may open a window or steer the archive's own, where no policy would keep it from the live web.
const (
	sandboxFlags      = "sandbox allow-scripts allow-forms allow-modals allow-downloads allow-pointer-lock allow-top-navigation-to-custom-protocols"
	sandboxWithOrigin = sandboxFlags + " allow-same-origin"
	// Without this flag, a browser that blocks third-party cookies keeps back the reader's login too.
	sandboxWithoutOrigin = sandboxFlags + " allow-same-site-none-cookies"
)

// layouts makes the layouts for one reader.
type layouts struct {
	// origin is the archive's own, and archiveOrigins all that may frame its content.
	origin         *url.URL
	archiveOrigins []string
	// hosts is nil if the reader cannot be given any.
	hosts       *replayHosts
	sandboxPass string
	scripts     *rewrite.ScriptCache
}

// A layout is where the sites of one view are served: on replay hosts, or else in
// folders of the archive's own host, in a sandbox that gives them no origin.
type layout struct {
	all   *layouts
	view  replayhost.View
	hosts *replayHosts
	// prefix is what an original URL follows if hosts is nil.
	prefix string
}

func (all *layouts) onHosts(view replayhost.View) layout {
	return layout{all: all, view: view, hosts: all.hosts}
}

func (all *layouts) inSandbox(view replayhost.View) layout {
	return layout{all: all, view: view, prefix: all.origin.String() + "/view/" + all.sandboxPass + "/" + view.Token() + "/"}
}

// moved returns the same kind of layout for another view.
func (l layout) moved(view replayhost.View) layout {
	if l.hosts == nil {
		return l.all.inSandbox(view)
	}
	return l.all.onHosts(view)
}

// ofPage keeps the view, and with it the site's storage, for a page of the same harvest.
func (l layout) ofPage(ctx context.Context, finder replay.Finder, page *replay.Found) (layout, error) {
	isSame, err := finder.SameHarvest(ctx, page.Entry, l.view.Captured)
	if err != nil || isSame || page.Time.Equal(l.view.Captured) {
		return l, err
	}
	view := l.view
	view.Captured = page.Time
	return l.moved(view), nil
}

func (l layout) root(site *url.URL) string {
	if l.hosts == nil {
		return l.prefix + weburl.Origin(site)
	}
	return l.hosts.origin(l.view, site)
}

// address returns where an original URL is served.
func (l layout) address(u *url.URL) string {
	return l.root(u) + strings.TrimPrefix(u.String(), weburl.Origin(u))
}

// pattern returns a regular expression for the URLs of this kind of layout, in any view.
func (l layout) pattern() string {
	if l.hosts == nil {
		return "^" + regexp.QuoteMeta(l.all.origin.String()+"/view/")
	}
	return "^" + l.hosts.scheme + `://[0-9a-z-]+\.` + regexp.QuoteMeta(l.hosts.domain) + "/"
}

// modifiers returns those that lead from /web/ to this kind of layout.
func (l layout) modifiers() string {
	var all string
	if l.view.NoScripts {
		all += modifierNoScripts
	}
	if l.hosts == nil && l.all.hosts != nil {
		all += modifierSandbox
	}
	return all
}

func (v *visit) settings(l layout, u *url.URL) pageSettings {
	s := pageSettings{URL: u.String(), Prefix: l.prefix, FontPass: v.login.fontPass()}
	if l.hosts != nil {
		s.Scheme, s.Token, s.Domain = l.hosts.scheme, l.view.Token(), l.hosts.domain
	}
	// A browser that says where a document goes has been redirected already.
	if v.r.Header.Get("Sec-Fetch-Dest") == "" {
		s.Address = v.origin.String() + l.webPath(l.view.Asked, u)
	}
	return s
}

func (l layout) webPath(stamp string, u *url.URL) string {
	return "/web/" + stamp + l.modifiers() + "/" + u.String()
}

// style returns how to serve a capture of u. It can load only other archived content.
func (l layout) style(u *url.URL, settings pageSettings) replay.Style {
	s := replay.Style{
		Rewriter:    rewrite.Rewriter{Base: u, Root: l.root, InFolders: l.hosts == nil, FontPass: settings.FontPass, NoScripts: l.view.NoScripts, Scripts: l.all.scripts},
		WorkerStart: settings.workerStart,
	}
	// The script's URL is absolute, as a base element may come before it in a srcdoc.
	scriptHost := l.all.origin.String()
	if l.hosts == nil {
		s.Policy = contentPolicy(sources(l.all.origin, "/view/", pageScriptPath))
		s.Sandbox = sandboxWithoutOrigin
	} else {
		scriptHost = l.root(u)
		s.Policy = contentPolicy(l.hosts.source()) + "; frame-ancestors " + l.ancestors()
		s.Sandbox = sandboxWithOrigin
	}
	if l.view.NoScripts {
		s.Policy += "; script-src " + scriptHost + pageScriptPath
	}
	s.Additions = func() rewrite.Additions { return rewrite.Additions{Head: settings.element(scriptHost)} }
	return s
}

// ancestors returns the origins that may frame a replay host, as a policy names them.
func (l layout) ancestors() string {
	return l.hosts.source() + " " + strings.Join(l.all.archiveOrigins, " ")
}

// contentPolicy lets archived content load nothing but from some sources.
func contentPolicy(sources string) string {
	return fmt.Sprintf("default-src %[1]s data: blob: 'unsafe-inline' 'unsafe-eval'; form-action %[1]s; base-uri %[1]s", sources)
}
