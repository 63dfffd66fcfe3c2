package crawl

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/abadojack/whatlanggo"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	ruleGeoIP = "geoip"
	// How much of a front page is read for its language, and through how many redirects.
	probeSize, probeRedirects = 256 << 10, 3
	languageSample            = 1000
)

// A Locator tells the country of an address, or "".
type Locator interface{ Country(netip.Addr) string }

// countLink needs mu held, as do all but probe below.
func (c *Crawl) countLink(from *url.URL, link links.Link) {
	if c.Broad && link.Kind == links.Navigation && link.URL.Host != from.Host {
		c.countLinks(link.URL, 1)
	}
}

func (c *Crawl) countLinks(to *url.URL, count int64) {
	switch {
	case c.Scope.Contains(to):
	case c.isForeign(to):
		l := letterAbout(letterLinks, to)
		l.Count = count + c.linksOut[to.Host].Count
		c.linksOut[to.Host] = l
	default:
		c.linked[to.Host] = c.frontier.Count("links to "+to.Host, count)
	}
}

func (c *Crawl) noteLinks() {
	for host, count := range c.linked {
		c.archive.NoteHost(archive.HostNote{Host: host, Standing: archive.StandingCandidate, Links: count})
	}
	for _, l := range c.linksOut {
		c.Batch.Send(l)
	}
	clear(c.linked)
	clear(c.linksOut)
}

func placedKey(u *url.URL) frontier.Key { return frontier.KeyOf(u.Host, "placed") }

// mayBeNational reports whether a link that leaves the scope must wait for its
// host's address, which only a visit can look up.
func (c *Crawl) mayBeNational(o offer) bool {
	return c.Locator != nil && !o.refused && o.Outside <= 1 && (o.kind() == links.Navigation || o.kind() == links.Redirect) &&
		o.Depth <= c.Scope.MaxHops && c.frontier.Mark(placedKey(o.url)) == 0 && c.Scope.Excludes(o.url).Cause == ""
}

// place takes a task's host in or makes it a candidate, and then judges the task.
func (v *visit) place(t *task) {
	if v.Locator != nil && v.frontier.Mark(placedKey(t.url)) == 0 {
		v.frontier.SetMark(placedKey(t.url), markTaken)
		v.locate(t)
	}
	if t.mark&markPart != 0 {
		t.Part = true // a page has embedded it meanwhile
	}
	d := v.Scope.Decide(scope.Candidate{URL: t.url, Trail: t.Trail, Kind: t.kind()})
	if t.Unplaced, t.Rule, t.line.Rule = false, d.Rule, d.Rule; d.Cause != "" {
		t.line = refusal(t.line, d)
		v.frontier.SetMark(t.key, markLeftOut)
	} else if d.Inside {
		t.Outside, t.Rule, t.line.Rule = 0, ruleGeoIP, ruleGeoIP
	}
}

func (v *visit) locate(t *task) {
	if !v.address.IsValid() {
		return
	}
	note := archive.HostNote{Host: t.url.Host, Standing: archive.StandingCandidate, Address: v.address.String(), Country: v.Locator.Country(v.address)}
	if note.Country == v.Country {
		note.Standing = archive.StandingNational
		v.Scope.AddHost(t.url)
	} else {
		v.push(v.url, entry{URL: v.url.String(), Via: t.Via, Probe: t.url.Host, Trail: scope.Trail{Hops: t.Hops, Outside: 1}})
	}
	v.archive.NoteHost(note)
}

// probe reads a candidate's front page for its language, and stores nothing.
func (v *visit) probe(ctx context.Context, t *task) error {
	r, err := v.fetcher.Try(ctx, fetch.Request{URL: t.url, Header: http.Header{"Accept-Encoding": {contentcoding.Accepted}}, CutAt: probeSize})
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	var next *url.URL
	if err == nil {
		next = links.Location(t.url, r.Status, r.Header)
		v.archive.NoteHost(archive.HostNote{Host: t.Probe, Standing: archive.StandingCandidate, Language: v.languageOf(r)})
		t.line.Fate, t.line.Reason = archive.FateConsulted, "it is the front page of a candidate"
		v.archive.Log(r.Discard(t.line))
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.remove(t); next != nil && t.Detour < probeRedirects && weburl.Domain(next.Hostname()) == weburl.Domain(t.url.Hostname()) {
		v.push(next, entry{URL: next.String(), Via: t.URL, Probe: t.Probe, Trail: t.Follow(links.Link{URL: next, Kind: links.Redirect})})
	}
	return nil
}

// languageOf trusts the text over the declaration, which is often a template's.
func (c *Crawl) languageOf(r *fetch.Recording) string {
	body, err := contentcoding.Decode(r.Body(), r.Header.Values("Content-Encoding"))
	if err != nil || r.Status != http.StatusOK || !format.IsHTML(format.Essence(r.Payload.ContentType)) {
		return ""
	}
	c.parsers <- struct{}{}
	defer func() { <-c.parsers }()
	source, _ := io.ReadAll(io.LimitReader(body, probeSize)) // any beginning will do
	page, err := htmlpage.Read(io.NewSectionReader(bytes.NewReader(source), 0, int64(len(source))), r.Payload.ContentType)
	if err != nil {
		return ""
	}
	var sample strings.Builder
	for _, block := range page.Blocks {
		if sample.Len() < languageSample && !block.Marginal {
			sample.WriteString(block.Text[:min(len(block.Text), languageSample)] + " ")
		}
	}
	if guess := whatlanggo.Detect(sample.String()); guess.IsReliable() && sample.Len() > languageSample/20 {
		return cmp.Or(guess.Lang.Iso6391(), guess.Lang.Iso6393())
	}
	declared, _, _ := strings.Cut(strings.ToLower(page.Language), "-")
	if len(declared) > 3 {
		return ""
	}
	return declared
}
