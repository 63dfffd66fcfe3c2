package render

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/chromium"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Proxy answers the requests of pages in the browser.
type Proxy struct {
	OutOfTurn *pipeline.OutOfTurn
	Fetcher   *fetch.Fetcher
	Captures  *captures.Writer
	// Commit makes all that was captured readable.
	Commit   func(context.Context) error
	Store    *storage.Store
	Scope    *scope.Scope
	Updater  pipeline.Updater
	Outcomes *pipeline.Outcomes
	// PageTime is the time limit of a page.
	PageTime time.Duration
	// LoginPOST lets a login go with a POST.
	LoginPOST bool
}

// A visit is one page in the browser, which may be opened more than once.
type visit struct {
	proxy *Proxy
	job   *job.Job
	began time.Time
	// address and url are those of the capture, without any route.
	address string
	url     *url.URL
	// page is nil if the capture cannot be read.
	page *captures.LatestCapture

	allowance allowance
	// hasForeignFrame says that a document of another host has been loaded.
	hasForeignFrame atomic.Bool
	findings        findings
	result          chromium.Result
}

func (p *Proxy) newVisit(ctx context.Context, j *job.Job) (v *visit, err error) {
	v = &visit{proxy: p, job: j, began: time.Now(), allowance: newAllowance()}
	v.findings.loaded = map[requestkey.LooseKey]struct{}{}
	v.address, _, _ = strings.Cut(j.URL, "#")
	v.url = new(*j.Target)
	v.url.Fragment = ""
	v.url.RawFragment = ""
	v.page, err = p.held(ctx, v.address, j.IsListed())
	if v.page == nil {
		v.result.Problem = "it cannot be read from the archive"
	}
	return v, err
}

// held returns nil if the collection has no readable capture of a URL. What an endpoint
// has listed is committed already.
func (p *Proxy) held(ctx context.Context, address string, isListed bool) (*captures.LatestCapture, error) {
	latest, _ := p.Captures.LatestCapture(ctx, address) // damage is for sheaf verify to find
	if isListed || p.Store.Harvest.Made(latest) {
		return latest, nil
	}
	if err := p.Commit(ctx); err != nil {
		return nil, err
	}
	latest, _ = p.Captures.LatestCapture(ctx, address)
	return latest, ctx.Err()
}

// answer returns nil if the request was refused or has failed. The crawl log says why.
func (v *visit) answer(ctx context.Context, r *request) (*answer, error) {
	if r.method == http.MethodGet && job.KeyOf(r.url) == job.KeyOf(v.url) {
		return answerFrom(ctx, v.page), nil
	}
	isForeign := v.proxy.Fetcher.HasLogin(r.url) && !v.mayUseLogin(r)
	if r.method != http.MethodGet || isForeign {
		return v.relay(ctx, r, isForeign)
	}
	return v.get(ctx, r)
}

func (v *visit) mayUseLogin(r *request) bool {
	fetcher := v.proxy.Fetcher
	if !fetcher.MayUseLogin(v.url, r.url) {
		return false
	}
	if initiator := r.initiator(); initiator != nil {
		return fetcher.MayUseLogin(initiator, r.url)
	}
	return !v.hasForeignFrame.Load()
}

func (v *visit) get(ctx context.Context, r *request) (*answer, error) {
	p := v.proxy
	link := v.linkTo(r.url, links.Embed)
	link.Entry.IsFromBrowser = true
	mark, err := p.OutOfTurn.Fetch(ctx, link, r.header)
	// A patch crawl leaves no mark on what the patched harvest has.
	if err != nil || mark != 0 && !mark.Has(frontier.Held) {
		return nil, err
	}
	capture, err := p.held(ctx, r.url.String(), mark.Has(frontier.Listed))
	if capture == nil {
		return nil, err
	}
	a := answerFrom(ctx, capture)
	if p.Fetcher.IsOpenToAll(r.url) {
		a.allowOrigin(r)
	}
	v.noteAnswer(r, a, mark.Has(frontier.FoundByBrowser))
	if !p.Store.Harvest.Made(v.page) && p.Store.Harvest.Made(capture) && !isBeacon(a) {
		if fate, _ := capture.Fate(ctx); fate != crawllog.FateUnchanged { // in doubt, it has changed
			v.findings.noteNewData()
		}
	}
	return a, nil
}

func (v *visit) noteAnswer(r *request, a *answer, isOnlyInBrowser bool) {
	if format.IsHTML(typeOf(a.header)) && weburl.Origin(r.url) != weburl.Origin(v.url) {
		v.hasForeignFrame.Store(true)
	}
	v.findings.noteAnswer(r, a, isOnlyInBrowser)
}

// noteRequest logs a request that has no capture.
func (v *visit) noteRequest(entry crawllog.Entry, method, remark string) {
	entry.Fate = crawllog.FateConsulted
	entry.Cause = crawllog.CauseBrowser
	entry.Via = v.address
	entry.Hops = v.job.Follow(links.Link{Kind: links.Embed}).Hops
	entry.Reason = method + " by a page in the browser: " + remark
	v.proxy.Store.Log.Note(entry)
}
