// Package browse serves an archive to people and programs: replay, Memento, the
// CDX API, search and reports. It only reads.
//
// Archived content is never trusted. Each site is served on a host name of its own,
// inside a frame that cannot be sent to the live web, and under a policy that lets it
// load nothing but other archived content. Where there are no such names, it is
// served from the archive's host in a sandbox that gives it no origin at all.
package browse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
	"github.com/sheaf-archive/sheaf/archive/search"
)

// Options may be zero.
type Options struct {
	// Search, if nil, leaves the archive without search.
	Search search.Engine
	// Users is a file of NAME:BCRYPT-HASH lines. With it, everything needs a login.
	Users string
	// Blocklist is a file that package access reads. The archive's own closures hold without one.
	Blocklist string
	// BaseURL is the origin by which users reach the server through a proxy. By
	// default it is taken from each request.
	BaseURL string
	// ReplayDomain is a domain all of whose subdomains lead to this handler, with the
	// scheme and port of BaseURL. Without either, names below localhost are used.
	ReplayDomain string
	// LoopbackOnly refuses host names other than localhost, BaseURL's and those below
	// ReplayDomain, so that no website can reach the server by pointing its own name at it.
	LoopbackOnly bool
	// Log is told of faults. The default is slog's.
	Log *slog.Logger
}

// A Handler must be at the root of its origin, with no ServeMux before it, since
// that would merge the slashes of archived URLs. It reads its files of users and
// rules again when they change, and refuses everything while one has a fault.
type Handler struct {
	archive   *archive.Archive
	options   Options
	base      *url.URL
	pages     *template.Template
	extractor *extract.Extractor
	usersFile *watched[users]
	rules     *watched[access.Rules]
	closures  *access.Watcher
	// secret keys the memory of right passwords.
	secret []byte

	// replayDomain is empty if there are no replay hosts.
	replayDomain string
	sandboxPass  string
	scripts      *rewrite.ScriptCache
	// hostNames has the labels that were last read, since some take a search of the index.
	hostNames *lru.Cache[string, replayhost.Name]
	// loopbackName is the host name under which a page was last opened.
	loopbackName atomic.Pointer[string]
	// profiling is held while a report on formats is made.
	profiling sync.Mutex
}

// New returns a Handler, which must be closed before the archive.
func New(a *archive.Archive, options Options) (_ *Handler, err error) {
	h := &Handler{
		archive:     a,
		options:     options,
		usersFile:   watch(options.Users, loadUsers),
		rules:       watch(options.Blocklist, access.Load),
		closures:    access.NewWatcher(a),
		secret:      []byte(rand.Text()),
		sandboxPass: rand.Text(),
		scripts:     rewrite.NewScriptCache(),
	}
	if options.Log == nil {
		h.options.Log = slog.Default()
	}
	h.hostNames, _ = lru.New[string, replayhost.Name](1000) // it fails only for a bad size
	if h.base, err = parseBaseURL(options.BaseURL); err != nil {
		return nil, err
	}
	if h.replayDomain, err = parseReplayDomain(options.ReplayDomain, h.base); err != nil {
		return nil, err
	}
	_, usersErr := h.usersFile.current()
	_, rulesErr := h.rules.current()
	h.pages, err = parsePages()
	if err := errors.Join(usersErr, rulesErr, err); err != nil {
		return nil, err
	}
	h.extractor = extract.New(a)
	return h, nil
}

// Close frees what comparing documents has started.
func (h *Handler) Close() error { return h.extractor.Close() }

// A visit is one request.
type visit struct {
	*Handler
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	// origin is the server's own, as the client knows it.
	origin *url.URL
	finder replay.Finder

	login     *login
	layouts   *layouts
	links     mementoLinks
	explainer explainer
	banners   bannerMaker

	// isInFrame says that the answer is for archived content, which cannot show the archive's pages.
	isInFrame bool
}

// A refusal is an error that the client is to mend or accept.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "private, no-cache")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-DNS-Prefetch-Control", "off")
	header.Set("X-Robots-Tag", "noindex, nofollow")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	v := &visit{Handler: h, w: w, r: r, ctx: r.Context()}
	if err := v.route(); err != nil && r.Context().Err() == nil {
		v.fail(err)
	}
}

// prepare gives the visit its helpers, with the rules and the users as they are now.
func (v *visit) prepare() error {
	blocklist, blocklistErr := v.rules.current()
	rules, rulesErr := v.closures.Current(v.ctx, blocklist)
	users, usersErr := v.usersFile.current()
	v.finder = replay.Finder{Archive: v.archive, Closed: rules}
	v.login = &login{w: v.w, r: v.r, users: users, secret: v.secret}
	v.layouts = &layouts{origin: v.origin, archiveOrigins: v.archiveOrigins(), hosts: v.hosts(), sandboxPass: v.sandboxPass, scripts: v.scripts}
	v.links = mementoLinks{origin: v.origin}
	v.explainer = explainer{ctx: v.ctx, archive: v.archive, finder: v.finder}
	v.banners = bannerMaker{ctx: v.ctx, finder: v.finder, explainer: v.explainer}
	return errors.Join(blocklistErr, rulesErr, usersErr)
}

func (v *visit) route() error {
	origin, label, err := v.originOf(v.r)
	if err != nil {
		return err
	}
	v.origin = origin
	if err := v.prepare(); err != nil {
		return v.unavailable(err)
	}
	if label != "" {
		v.isInFrame = true
		return v.replayHost(label)
	}
	if v.r.URL.Path == pageScriptPath {
		return v.sendScript(pageScript())
	}
	// What follows the first segment may be a whole URL, query and all.
	first, rest, _ := strings.Cut(strings.TrimPrefix(v.r.URL.EscapedPath(), "/"), "/")
	if v.r.URL.RawQuery != "" && first != "assets" && first != "reports" {
		rest += "?" + v.r.URL.RawQuery
	}
	switch first {
	case "view":
		v.isInFrame = true
		return v.sandbox(rest)
	case "assets":
		return v.asset(rest)
	}
	if err := v.login.requireLogin(); err != nil {
		return err
	}
	if v.r.Method != http.MethodGet && v.r.Method != http.MethodHead {
		v.w.Header().Set("Allow", "GET, HEAD")
		return refusal{http.StatusMethodNotAllowed, "The archive is read-only."}
	}
	return v.page(first, rest)
}

func (v *visit) page(first, rest string) error {
	switch first {
	case "":
		return v.home()
	case "web":
		return v.web(rest)
	case "banner":
		return v.bannerOnly()
	case "session":
		return v.login.session()
	case "capture":
		return v.capture(rest)
	case "compare":
		return v.compare()
	case "go":
		return v.goTo()
	case "cdx":
		return v.cdx()
	case "search":
		return v.search()
	case "opensearch":
		return v.openSearch()
	case "opensearch.xml":
		return v.openSearchDescription()
	case "skipped":
		return v.skipped()
	case "collection":
		return v.collection()
	case "campaigns":
		return v.campaigns()
	case "reviews":
		return v.reviews(rest)
	case "formats":
		return v.formats(rest)
	case "reports":
		return v.report(rest)
	}
	return refusal{http.StatusNotFound, "The archive has no such page. Archived pages are at /web/TIMESTAMP/URL."}
}

func (v *visit) unavailable(cause error) error {
	v.options.Log.Error("refusing every request until this is fixed", "error", cause)
	return refusal{http.StatusServiceUnavailable, "The archive is unavailable until an error in its access settings is fixed. Its log has the details."}
}

// fail keeps the details of a fault from the client, since they name paths and URLs.
func (v *visit) fail(err error) {
	r, isRefusal := errors.AsType[refusal](err)
	if !isRefusal {
		v.options.Log.Error("cannot answer", "request", v.r.URL.Path, "error", err)
		r = refusal{http.StatusInternalServerError, "This part of the archive cannot be read. The server's log says why, and sheaf verify finds any damage."}
	}
	v.w.Header().Del("Memento-Datetime")
	if v.isInFrame {
		v.w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	}
	if v.origin == nil || v.isInFrame || !strings.Contains(v.r.Header.Get("Accept"), "text/html") {
		http.Error(v.w, r.message, r.status)
		return
	}
	if err := render(v, r.status, "notice", noticePage{Heading: http.StatusText(r.status), Message: r.message}); err != nil {
		http.Error(v.w, r.message, r.status)
	}
}

// redirect leaves the slashes of its target alone, as http.Redirect does not.
func (v *visit) redirect(path string) error {
	v.w.Header().Set("Location", v.origin.String()+path)
	v.w.WriteHeader(http.StatusFound)
	return nil
}

// abort breaks off an answer that has begun, so that the client does not take a part for the whole.
func (v *visit) abort(err error) {
	if v.ctx.Err() == nil {
		v.options.Log.Error("cannot finish a response", "request", v.r.URL.Path, "error", err)
	}
	panic(http.ErrAbortHandler)
}
