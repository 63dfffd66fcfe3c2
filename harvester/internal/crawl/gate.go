package crawl

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// How much of a pulled page is searched for its robots meta tag.
const pageHeadSize = 32 << 10

// A gate holds one pull to the rules of the crawl.
type gate struct {
	*visit
	// continues says that an earlier step, perhaps of another run, has pulled a part of the list.
	continues bool
	via       string
	home      *url.URL
	trail     scope.Trail
	sites     map[string]site // by origin
	head      [pageHeadSize]byte
	// waits says that the pull was left for the next step or turn.
	waits, hasStored bool
}

func (g *gate) Prepare(ctx context.Context, roots []*url.URL) error {
	for _, root := range roots {
		g.mu.Lock()
		s := g.loadSite(root)
		wanted := g.Scope.Touches(root)
		g.mu.Unlock()
		if s.needsRobots() && wanted {
			err := g.fetcher.Retry(ctx, weburl.Origin(root)+robotsPath, func() (err error) {
				s.RobotsText, err = g.fetchRobots(ctx, root, g.consult)
				return err
			})
			if s.RobotsTime, s.RobotsFault = time.Now(), ""; err != nil {
				s.RobotsFault = robotsFault(err)
				g.observer.Notice(weburl.Origin(root) + ": " + s.RobotsFault)
			}
			g.applyRobots(root, &s)
		}
		g.sites[weburl.Origin(root)] = s
	}
	return ctx.Err()
}

func (g *gate) Judge(u *url.URL, header http.Header, body io.Reader) archive.LogEntry {
	g.mu.Lock()
	d := g.Scope.Decide(scope.Candidate{URL: u, Trail: g.trail, Kind: scope.Listed})
	if reason := g.overQuota(u); d.Cause == "" && reason != "" {
		d.Cause, d.Reason = archive.CauseQuota, reason
	} else if stop := g.stopAt(u); d.Cause == "" && stop != nil && stop.Final {
		d.Cause, d.Reason = archive.CauseQuota, g.noteStop(stop)
	}
	g.mu.Unlock()
	line := archive.LogEntry{URL: u.String(), Via: g.via, Hops: g.trail.Hops, Rule: d.Rule}
	if d.Cause != "" {
		return refusal(line, d)
	}
	if line = g.policyFor(u).judge(line, g.sites[weburl.Origin(u)], u, false); line.Fate != "" || header == nil {
		return line
	}
	document := links.Document{URL: u, Status: http.StatusOK, Header: header, Agent: Agent}
	if format.IsHTML(format.Essence(header.Get("Content-Type"))) {
		// Few pages say it, and parsing them all would slow every pull.
		if n, _ := io.ReadFull(body, g.head[:]); mentionsNoArchive(g.head[:n]) {
			document.Body = bytes.NewReader(g.head[:n])
		}
	}
	return g.policyFor(u).judgeTags(line, links.Extract(document).Tags, false)
}

func mentionsNoArchive(text []byte) bool {
	return bytes.Contains(text, []byte("oarchive")) || bytes.Contains(text, []byte("oArchive")) || bytes.Contains(text, []byte("OARCHIVE"))
}

func (g *gate) LeaveOut(line archive.LogEntry) {
	line.Via, line.Hops = g.via, g.trail.Hops
	g.mu.Lock()
	defer g.mu.Unlock()
	if u, err := weburl.Parse(line.URL); err == nil {
		key, _ := keyOf(u)
		if g.frontier.Mark(key) != 0 {
			return // it has a fate, or is queued to get one
		}
		g.frontier.SetMark(key, markLeftOut)
	}
	g.logLeftOut(line)
}

// Fail keeps the crawl from giving the URL a second fate.
func (g *gate) Fail(line archive.LogEntry) {
	line.Via = g.via
	g.mu.Lock()
	defer g.mu.Unlock()
	if u, err := weburl.Parse(line.URL); err == nil {
		if key, _ := keyOf(u); g.frontier.Mark(key) == 0 {
			g.frontier.SetMark(key, markTaken)
		}
	}
	g.archive.Log(line)
	g.observer.Settled(line.Fate, 0)
}

func (g *gate) Recall(ctx context.Context, address string) (bool, error) {
	u, err := url.Parse(address)
	if !g.resumed && !g.continues || err != nil {
		return false, err
	}
	if logged, err := g.archive.LoggedCapture(ctx, address); logged || err != nil {
		return logged, err
	}
	held, err := g.archive.Latest(ctx, address)
	if !g.isOurs(held) {
		return false, err
	}
	return true, g.logHeld(ctx, &task{url: u, line: archive.LogEntry{URL: address, Via: g.via, Hops: g.trail.Hops}}, held)
}

func (g *gate) Spent() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	stop := g.stopAt(g.home)
	if stop != nil {
		g.noteStop(stop)
		g.waits = !stop.Final
	}
	if stop != nil || g.overQuota(g.home) != "" {
		return true
	}
	g.waits = g.yieldsTurn()
	return g.waits
}

// yieldsTurn lets each turn get somewhere, however long the way back to its place in the list.
func (g *gate) yieldsTurn() bool { return g.hasStored && g.isOver() }

func (g *gate) Postponed() bool {
	g.mu.Lock()
	stop := g.stopAt(g.home)
	waits := stop != nil && !stop.Final || stop == nil && g.overQuota(g.home) == "" && g.yieldsTurn()
	g.mu.Unlock()
	return waits && g.Spent()
}

func (g *gate) Progressed() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hasStored = true
}

func (g *gate) Stored(u *url.URL, size int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spend(u, 1, size)
	g.site.Bytes += size
	g.observer.measured(g.url.Host, g.site)
}
