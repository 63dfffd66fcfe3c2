package crawl

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// How many dated pages of a host may repeat another's words before it is taken
// to have an endless calendar.
const blankCalendarPages = 100

// Only one page with more links than this is in memory past its parser.
const bulkyLinks = 1000

// A page is what was learnt from a response.
type page struct {
	links.Found
	status    int
	header    http.Header
	sum       [sha256.Size]byte
	cookieSet bool
	// words sums up the text of a dated page without its numbers. It is 0 for others.
	words uint64
	// heldSize is that of an unchanged page. It counts against a step's limit, so
	// that two snapshots go equally far.
	heldSize int64
}

// read looks into a response, or for a 304 into what it stands for.
func (v *visit) read(ctx context.Context, t *task, r *fetch.Recording, held *archive.Held) page {
	if r.Status != http.StatusNotModified {
		p := v.parse(t, r.Status, r.Header, r.Body())
		p.sum, p.cookieSet = r.Payload.SHA256, r.Header.Get("Set-Cookie") != ""
		return p
	}
	header := held.Header.Clone()
	for name, values := range r.Header {
		if name == "Link" {
			header[name] = append(header[name], values...) // a 304 may lack those that go with the page's type
		} else if !strings.HasPrefix(name, "Content-") {
			header[name] = values
		}
	}
	return v.parseHeld(ctx, t, held, header)
}

func (c *Crawl) parseHeld(ctx context.Context, t *task, held *archive.Held, header http.Header) (p page) {
	if !links.MayHaveLinks(header.Get("Content-Type")) {
		p = c.parse(t, held.Status, header, nil)
	} else if body, err := held.Open(context.WithoutCancel(ctx)); err != nil {
		p = c.parse(t, held.Status, header, nil)
		p.Incomplete = err
	} else {
		defer body.Close()
		p = c.parse(t, held.Status, header, body)
	}
	p.sum = held.SHA256
	return p
}

func (c *Crawl) parse(t *task, status int, header http.Header, body io.Reader) page {
	d := links.Document{URL: t.url, Status: status, Header: header, Body: body, IsSitemap: t.Sitemap, Agent: Agent}
	if t.Part {
		d.Page, _ = url.Parse(t.Via) // nil will do
	}
	if status/100 == 3 && header.Get("Location") != "" {
		d.Body = nil // nobody sees it
	}
	var words letters
	if scope.IsDated(t.url) {
		words = letters{fnv.New64a()}
		d.Text = words
	}
	p := page{Found: c.extract(t, d), status: status, header: header}
	if words.Hash64 != nil {
		p.words = words.Sum64()
	}
	// An error page has the site's menu, but its relative links lead to more errors.
	if status >= http.StatusBadRequest && !t.Seed {
		p.Links = slices.DeleteFunc(p.Links, func(l links.Link) bool { return l.Kind != links.Embed || t.kind() != links.Navigation })
	}
	return p
}

func (c *Crawl) extract(t *task, d links.Document) links.Found {
	c.parsers <- struct{}{}
	defer func() { <-c.parsers }()
	found := links.Extract(d)
	// Links are found faster than they are queued, so long lists would pile up.
	// A scout's may have to wait for a whole pull.
	if t.bulky = len(found.Links) > bulkyLinks && !t.scouts; t.bulky {
		c.bulky <- struct{}{}
	}
	return found
}

// letters hashes text without its digits, signs and spaces.
type letters struct{ hash.Hash64 }

func (l letters) Write(text []byte) (int, error) {
	_, err := l.Hash64.Write(slices.DeleteFunc(slices.Clone(text), func(b byte) bool { return b < 'A' }))
	return len(text), err
}

// noted adds what is odd about the page to its line of the log.
func (p page) noted(line archive.LogEntry) archive.LogEntry {
	if p.Incomplete != nil && p.status/100 == 2 {
		line.Reason = also(line.Reason, fmt.Sprintf("links may be missing: %.200s", p.Incomplete.Error()))
	}
	if Obey.obeyed(p.Tags, false).NoIndex {
		line.Reason = also(line.Reason, "it says noindex")
	}
	return line
}

// conclude follows a page's links, and ends its task.
func (v *visit) conclude(ctx context.Context, t *task, p page) error {
	if err := v.detectAlias(ctx, t, p); err != nil {
		return err
	}
	// A scout runs alone, so it may read the site.
	if t.scouts && v.site.AliasOf == "" && links.Location(t.url, p.status, p.header) == nil {
		v.leaveDesk(t)
		if err := v.cooperate(ctx, t, p.header); err != nil {
			return err
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.spend(t.url, 0, t.line.Size+p.heldSize)
	if v.chargeBorrower(t, t.line.Size+p.heldSize); t.waited > 0 {
		v.site.Answers, v.site.Waited, v.site.Bytes = v.site.Answers+1, v.site.Waited+t.waited, v.site.Bytes+t.line.Size
		v.observer.measured(v.url.Host, v.site)
	}
	if v.site.AliasOf == "" {
		v.follow(t, p)
	}
	v.tell(t)
	v.done(t)
	return nil
}

func (c *Crawl) follow(t *task, p page) {
	found := offer{entry: entry{Via: t.URL, ViaSum: binary.BigEndian.Uint32(p.sum[:]), ViaUnchanged: t.isUnchanged}, from: scope.Source{URL: t.url}}
	if found.ViaSum == t.ViaSum && p.status == http.StatusOK {
		found.Echoes = t.Echoes + 1
	}
	found.from.Echoes = found.Echoes
	if p.words != 0 && len(p.Links) > 0 && !c.firstTime(t.url, fmt.Sprint("words ", p.words)) {
		found.from.BlankCalendar = c.frontier.Count("blank pages of "+weburl.Origin(t.url), 1) > blankCalendarPages
	}
	isPart := t.mark&markPart != 0
	noFollow, refused := Obey.obeyed(p.Tags, isPart).NoFollow, c.policyFor(t.url).obeyed(p.Tags, isPart).NoFollow
	location := links.Location(t.url, p.status, p.header)
	for _, link := range p.Links {
		c.countLink(t.url, link)
		o := found
		o.url, o.Trail = link.URL, t.Follow(link)
		switch {
		case link.Kind == links.Redirect && location != nil && *link.URL == *location:
			o.CookieSet, o.Guessed = t.CookieSet || p.cookieSet, t.Guessed
			c.offerRedirect(t, o)
		case link.Kind == links.Redirect && t.Seed:
			c.deliver(link.URL, movedLetter(t.URL, link.URL))
			c.offer(o)
		default:
			if !o.Part && link.Kind != links.Redirect {
				o.noFollow, o.refused = noFollow, refused
			}
			c.offer(o)
		}
	}
}
