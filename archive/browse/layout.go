package browse

import (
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

// A layout is where the sites of one view are served: on replay hosts, or else in
// folders of the archive's own host, in a sandbox that gives them no origin.
type layout struct {
	view  replayhost.View
	hosts *replayHosts
	// prefix is what an original URL follows if hosts is nil.
	prefix string
}

func (v *visit) onHosts(view replayhost.View) layout {
	return layout{view: view, hosts: v.hosts()}
}

func (v *visit) inSandbox(view replayhost.View) layout {
	return layout{view: view, prefix: v.origin.String() + "/view/" + v.sandboxPass + "/" + view.Token() + "/"}
}

// moved returns the same kind of layout for another view.
func (v *visit) moved(l layout, view replayhost.View) layout {
	if l.hosts == nil {
		return v.inSandbox(view)
	}
	return v.onHosts(view)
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
func (v *visit) pattern(l layout) string {
	if l.hosts == nil {
		return "^" + regexp.QuoteMeta(v.origin.String()+"/view/")
	}
	return "^" + l.hosts.scheme + `://[0-9a-z-]+\.` + regexp.QuoteMeta(l.hosts.domain) + "/"
}

// modifiers returns those that lead from /web/ to this kind of layout.
func (v *visit) modifiers(l layout) string {
	var all string
	if l.view.NoScripts {
		all += modifierNoScripts
	}
	if l.hosts == nil && v.hosts() != nil {
		all += modifierSandbox
	}
	return all
}

func (v *visit) settings(l layout, u *url.URL) pageSettings {
	s := pageSettings{URL: u.String(), Prefix: l.prefix, FontPass: v.fontPass()}
	if l.hosts != nil {
		s.Scheme, s.Token, s.Domain = l.hosts.scheme, l.view.Token(), l.hosts.domain
	}
	// A browser that says where a document goes has been redirected already.
	if v.r.Header.Get("Sec-Fetch-Dest") == "" {
		s.Address = v.origin.String() + v.webPath(l, l.view.Asked, u)
	}
	return s
}

func (v *visit) webPath(l layout, stamp string, u *url.URL) string {
	return "/web/" + stamp + v.modifiers(l) + "/" + u.String()
}

// style returns how to serve a capture of u. It can load only other archived content.
func (v *visit) style(l layout, u *url.URL, settings pageSettings) replay.Style {
	s := replay.Style{
		Rewriter:    rewrite.Rewriter{Base: u, Root: l.root, InFolders: l.hosts == nil, FontPass: settings.FontPass, NoScripts: l.view.NoScripts, Scripts: v.scripts},
		WorkerStart: settings.workerStart,
	}
	// The script's URL is absolute, as a base element may come before it in a srcdoc.
	scriptHost := v.origin.String()
	if l.hosts == nil {
		s.Policy = contentPolicy(v.sources("/view/", pageScriptPath))
		s.Sandbox = sandboxWithoutOrigin
	} else {
		scriptHost = l.root(u)
		s.Policy = contentPolicy(l.hosts.source()) + "; frame-ancestors " + l.hosts.source() + " " + strings.Join(v.archiveOrigins(), " ")
		s.Sandbox = sandboxWithOrigin
	}
	if l.view.NoScripts {
		s.Policy += "; script-src " + scriptHost + pageScriptPath
	}
	s.Additions = func() rewrite.Additions { return rewrite.Additions{Head: settings.element(scriptHost)} }
	return s
}

// contentPolicy lets archived content load nothing but from some sources.
func contentPolicy(sources string) string {
	return fmt.Sprintf("default-src %[1]s data: blob: 'unsafe-inline' 'unsafe-eval'; form-action %[1]s; base-uri %[1]s", sources)
}
