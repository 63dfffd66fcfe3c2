package alias

import (
	"context"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A former alias looks so often for its original's front page, with at least this pause.
const (
	maxPolls     = 30
	minPollPause = 200 * time.Millisecond
)

// inspectFrontPage lets the first origin to show a front page keep it. But one yields
// to the name by which its endpoint goes. And it waits a while for the name that an
// earlier harvest kept, since only that can be asked what has changed.
func (d *Detector) inspectFrontPage(ctx context.Context, j *job.Job, h *host.Host, page *discovery.Page) error {
	former, err := d.Log.FormerOriginal(context.WithoutCancel(ctx), h.URL.Host)
	if err != nil {
		return err
	}
	digest := digestOf(page)
	hasTwinEndpoint := isTwin(h, pull.Announced(j.Target, page.Header))
	d.Updater.Update(func() {
		if !d.Scope.Contains(h.URL) {
			return
		}
		original := d.frontPageOf(former, h)
		isDuplicate := d.claimFrontPage(h, digest, original != nil || hasTwinEndpoint)
		if original != nil && !isDuplicate {
			h.State.Awaited = &host.Suspicion{Of: former, FrontDigest: digest}
			d.EntryPoints.FollowFrontPage(j, original)
			d.pollForOriginal(h)
		}
	})
	return nil
}

// frontPageOf returns nil unless the former original is another origin that this harvest takes.
func (d *Detector) frontPageOf(former string, h *host.Host) *url.URL {
	if former == "" || former == h.Origin {
		return nil
	}
	front, err := weburl.Parse(former + "/")
	if err != nil || !d.Scope.Contains(front) || d.Scope.Excludes(front).Cause != "" {
		return nil
	}
	return front
}

// AwaitOriginal holds back a former alias until its original has been seen. Call it
// inside an update, before each job.
func (d *Detector) AwaitOriginal(h *host.Host) {
	if h.State.Awaited != nil && time.Now().After(h.State.RetryAt) {
		d.pollForOriginal(h)
	}
}

func (d *Detector) pollForOriginal(h *host.Host) {
	awaited := h.State.Awaited
	awaited.Polls++
	keepsWaiting := awaited.Polls < maxPolls
	isDuplicate := d.claimFrontPage(h, awaited.FrontDigest, keepsWaiting)
	if keepsWaiting && !isDuplicate {
		h.State.RetryAt = time.Now().Add(max(2*d.Delay, minPollPause))
	} else {
		h.State.Awaited = nil
	}
	d.Hosts.Save(h)
}

// claimFrontPage reports whether another origin has shown the same page. With
// onlyLook, it leaves an unclaimed page to others.
func (d *Detector) claimFrontPage(h *host.Host, digest string, onlyLook bool) (isDuplicate bool) {
	claimAmong := func(group string) (other string) {
		note := d.Notes.FrontPage(group, digest)
		first := string(note.Load())
		if first == "" && !onlyLook {
			note.Save([]byte(h.Origin))
		}
		if first == h.Origin {
			return ""
		}
		return first
	}
	if twin := claimAmong(scope.HostSite(h.URL)); twin != "" {
		d.makeAlias(h, twin)
		return true
	}
	if neighbour := claimAmong(h.Address.String()); neighbour != "" && h.Address.IsValid() {
		h.State.Suspected = &host.Suspicion{Of: neighbour, FrontDigest: digest}
	}
	return h.State.AliasOf != "" || h.State.Suspected != nil
}

// Handle implements intake.Extension. It notes the front pages of the harvest that
// is being patched, since their twins may be among what was missed.
func (d *Detector) Handle(m route.Message) {
	seed, isSeed := m.(route.FormerSeed)
	if !isSeed || seed.FrontDigest == "" {
		return
	}
	note := d.Notes.FrontPage(scope.HostSite(seed.URL), seed.FrontDigest)
	if note.Load() == nil {
		note.Save([]byte(weburl.Origin(seed.URL)))
	}
}
