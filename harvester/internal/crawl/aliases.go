package crawl

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Sites on one platform may share a front page, so another name needs this many more equal pages.
const aliasProofs = 2

// Each sample that waits costs a look-up for every page.
const samplesAhead = 2 * aliasProofs

// A former alias looks so often whether its original has come, with at least this pause.
const originalLooks, shortestLook = 30, 200 * time.Millisecond

// A suspicion is that an origin serves the same site as another.
type suspicion struct {
	Of     string `json:"of"`
	Front  string `json:"front"` // the digest that they share
	Proofs int    `json:"proofs,omitempty"`
	Looks  int    `json:"looks,omitempty"`
	// Ahead has pages that the other has yet to show. Without them, an alias that leads would never be compared.
	Ahead []sample `json:"ahead,omitempty"`
}

type sample struct {
	Target string `json:"target"`
	Digest string `json:"digest"`
}

// detectAlias looks at a page that was captured, and may give the site its AliasOf.
func (v *visit) detectAlias(ctx context.Context, t *task, p page) error {
	if !v.Broad || !isFront(t.url) && t.suspected == nil || p.status != http.StatusOK || t.Part || t.Outside > 0 || !format.IsHTML(format.Essence(p.header.Get("Content-Type"))) {
		return nil
	}
	digest := fmt.Sprintf("sha256:%x", p.sum)
	if isFront(t.url) {
		return v.meetFront(ctx, t, p, digest)
	}
	if digest == t.suspected.Front {
		return nil
	}
	v.mu.Lock()
	samples := slices.Concat(t.suspected.Ahead, []sample{{Target: t.url.RequestURI(), Digest: digest}})
	t.suspected.Ahead = nil
	v.mu.Unlock()
	for _, s := range samples {
		other, err := v.digestOf(context.WithoutCancel(ctx), t.suspected.Of+s.Target)
		if err != nil {
			return err
		}
		v.weigh(t.suspected, s, other)
	}
	return nil
}

// weigh compares a sample with the other origin's digest, which is "" if it has none yet.
func (v *visit) weigh(suspected *suspicion, s sample, other string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.site.Suspected != suspected: // an earlier sample has settled it
	case other == "":
		if len(suspected.Ahead) < samplesAhead {
			suspected.Ahead = append(suspected.Ahead, s)
		}
	case other != s.Digest:
		v.site.Suspected = nil
	default:
		if suspected.Proofs++; suspected.Proofs == aliasProofs {
			v.becomeAlias(suspected.Of)
		}
	}
}

// digestOf commits first if the other's page may be too new to be seen, which it
// cannot be after a pause of the usual length.
func (v *visit) digestOf(ctx context.Context, address string) (string, error) {
	digest, err := v.archive.LoggedDigest(ctx, address)
	if digest != "" || err != nil || v.fetcher.Delay >= tickInterval || v.hasCommitted.Swap(true) {
		return digest, err
	}
	if err := v.archive.Commit(ctx); err != nil {
		return "", err
	}
	return v.archive.LoggedDigest(ctx, address)
}

func isFront(u *url.URL) bool { return u.Path == "/" && u.RawQuery == "" }

// isTwin reports whether a URL, which may be nil, is on this site by another scheme or www.
func (v *visit) isTwin(u *url.URL) bool {
	return u != nil && scope.HostSite(u) == scope.HostSite(v.url) && weburl.Origin(u) != v.origin
}

// yieldTo makes this origin an alias of the twin by which its endpoint goes. Else
// the site would be pulled under one name and crawled under the other.
func (v *visit) yieldTo(t *task, endpoint *url.URL) (yielded bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if front, err := weburl.Parse(weburl.Origin(endpoint) + "/"); err == nil && v.loadSite(front).AliasOf == "" {
		v.becomeAlias(weburl.Origin(endpoint))
		v.offer(offer{entry: entry{Via: t.Via, Trail: t.Trail, Urgent: true}, url: front})
	}
	return v.site.AliasOf != ""
}

// meetFront lets the first origin to show a front page keep it. But one yields to
// the name that its endpoint goes by, and waits a while for the name that an earlier
// harvest kept, which alone can be asked what has changed.
func (v *visit) meetFront(ctx context.Context, t *task, p page, digest string) error {
	former, err := v.archive.FormerOriginal(context.WithoutCancel(ctx), v.url.Host)
	original, _ := weburl.Parse(former + "/") // nil for none
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil || !v.Scope.Contains(v.url) {
		return err
	}
	waits := former != "" && former != v.origin && original != nil && v.Scope.Contains(original) && v.Scope.Excludes(original).Cause == ""
	if !v.claimFront(digest, waits || v.isTwin(pull.Announced(t.url, p.header))) && waits {
		v.site.Awaited = &suspicion{Of: former, Front: digest}
		v.offerFront(t, original)
		v.awaitOriginal()
	}
	return nil
}

// awaitOriginal needs mu held, as do the methods below.
func (v *visit) awaitOriginal() {
	awaited := v.site.Awaited
	awaited.Looks++
	if isPatient := awaited.Looks < originalLooks; v.claimFront(awaited.Front, isPatient) || !isPatient {
		v.site.Awaited = nil
	} else {
		v.site.RetryAt = time.Now().Add(max(2*v.fetcher.Delay, shortestLook))
	}
	v.saveSite()
}

// frontNote names the frontier's note of the first origin, on a site or a server, to show a front page.
func frontNote(among, digest string) string { return "front page " + among + " " + digest }

// claimFront reports whether another origin has shown the same page.
func (v *visit) claimFront(digest string, yields bool) (isTaken bool) {
	claim := func(among string) (first string) {
		name := frontNote(among, digest)
		if first = string(v.frontier.Note(name)); first == "" && !yields {
			v.frontier.SaveNote(name, []byte(v.origin))
		} else if first != v.origin {
			return first
		}
		return ""
	}
	// With and without www, or over HTTP and HTTPS, the front page is proof enough.
	if twin := claim(scope.HostSite(v.url)); twin != "" {
		v.becomeAlias(twin)
	} else if neighbour := claim(v.address.String()); neighbour != "" && v.address.IsValid() {
		v.site.Suspected = &suspicion{Of: neighbour, Front: digest}
	}
	return v.site.AliasOf != "" || v.site.Suspected != nil
}

func (v *visit) becomeAlias(of string) {
	v.site.AliasOf, v.site.Suspected = of, nil
	v.archive.NoteHost(archive.HostNote{Host: v.url.Host, Standing: archive.StandingAlias, AliasOf: of})
	v.saveSite()
}

// passToOriginal queues the same path there, since only this
// name's pages may link to it.
func (v *visit) passToOriginal(t *task) {
	t.line = refusal(t.line, scope.Decision{Rule: "alias", Cause: archive.CauseAlias, Reason: "its site is the same as " + v.site.AliasOf})
	if original, err := weburl.Parse(v.site.AliasOf + t.url.RequestURI()); err == nil && !t.isErrand() {
		t.line.Redirect = original.String()
		v.offer(offer{entry: entry{Via: t.Via, Trail: t.Trail}, url: original})
	}
}
