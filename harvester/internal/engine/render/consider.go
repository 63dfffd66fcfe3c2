package render

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const reasonNoScript = "not opened in a browser: it has no script"

// isOwnPage reports whether a capture is a page of a site that is being harvested. Any
// other is only seen as a part of one.
func (r *Renderer) isOwnPage(j *job.Job, page *discovery.Page) bool {
	isInside := j.Outside == 0 && !j.IsOfRecord() && !j.Sitemap
	return isInside && page.Status == http.StatusOK && format.IsHTML(typeOf(page.Header))
}

func typeOf(header http.Header) string { return format.Essence(header.Get("Content-Type")) }

func (r *Renderer) mayOpen(page *discovery.Page) bool { return r.Always || page.Template.HasScript }

// Remark implements pipeline.Renderer.
func (r *Renderer) Remark(j *job.Job, page *discovery.Page) string {
	if r.isOwnPage(j, page) && !r.mayOpen(page) {
		return reasonNoScript
	}
	return ""
}

// Consider implements pipeline.Renderer.
func (r *Renderer) Consider(j *job.Job, page *discovery.Page) {
	origin := weburl.Origin(j.Target)
	isUnchanged := page.IsUnchanged || j.Log.Fate == crawllog.FateUnchanged
	if isScript(typeOf(page.Header)) && !isUnchanged && j.Log.Fate != crawllog.FateNew {
		r.Seen.Record(frontier.ScriptChanged(origin))
	}
	isStored := j.Log.Fate != crawllog.FateLeftOut && j.Log.Fate != crawllog.FateTruncated
	if !isStored || !r.isOwnPage(j, page) || !r.Router.IsLocal(j.Target) {
		return
	}
	if !r.mayOpen(page) {
		// A pull has written the page's own line before anything was known of its scripts.
		if j.IsListed() && !isUnchanged {
			r.note(j.Entry, crawllog.RuleBrowserSkipped, reasonNoScript)
		}
		return
	}

	entry := job.Entry{Kind: job.Render, URL: j.URL, Via: j.Via, Rule: j.Rule, Trail: j.Trail}
	entry.Seed = false
	entry.Part = false
	entry.Page = job.Page{
		Template:      page.Template.Sum,
		IsShell:       page.Template.IsShell,
		IsUnchanged:   isUnchanged,
		IsSeed:        j.Seed,
		WasGuessed:    j.IsOnlyGuessed(),
		NoFollow:      page.Tags.General.And(page.Tags.Named).NoFollow,
		ObeysNoFollow: r.Robots.ObeysNoFollow(j.Target, page.Tags, j.IsEmbedded()),
	}
	r.queue(j.Target, entry)
}

func isScript(mime string) bool { return strings.HasSuffix(mime, "script") }

// queue takes each page or route once.
func (r *Renderer) queue(u *url.URL, entry job.Entry) (isNew bool) {
	if !r.Seen.Record(frontier.RenderQueued(weburl.Origin(u), entry.URL)) {
		return false
	}
	if r.hasBrowser() {
		r.Router.Route(route.Enqueue{URL: u, Entry: entry})
	} else {
		r.noteWithoutBrowser(entry)
	}
	return true
}
