package crawl

import (
	"net/url"
	"slices"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const reasonNoFollow = "nofollow, on the page that links to it"

// An offer is a URL that was found. Its entry needs no URL or Rule yet.
type offer struct {
	entry
	url  *url.URL
	from scope.Source
	// Whether its page says nofollow, and whether that is to be obeyed.
	noFollow, refused bool
}

// The methods in this file need mu held.

// offer queues a URL or logs why not, unless that has been done. One that was
// left out is judged again, since it may now come as an embed, or by fewer hops.
func (c *Crawl) offer(o offer) (queued bool) {
	if c.isForeign(o.url) {
		c.sendOffer(o)
		return true
	}
	key, session := keyOf(o.url)
	mark, gained := c.frontier.Mark(key), o.marks()
	freed := mark&markDisallowed != 0 && o.Part && c.policyFor(o.url) == ObeyExceptEmbeds
	if mark&markTaken != 0 && !freed {
		c.frontier.SetMark(key, mark|gained)
		if session != "" && c.firstTime(o.url, o.url.String()) {
			c.logRefusal(o, scope.Trap("it differs from another URL only in its session id", weburl.Origin(o.url)+"/…"+session+"=…"))
		}
		return false
	} else if c.isPatched(o) {
		return false
	}
	decision := c.Scope.Decide(scope.Candidate{URL: o.url, Trail: o.Trail, Kind: o.kind(), From: o.from})
	if decision.Cause == "" && o.refused {
		decision.Cause, decision.Reason = archive.CauseRobots, reasonNoFollow
	}
	if o.Unplaced = decision.Rule == scope.RuleOutside && c.mayBeNational(o); decision.Cause != "" && !o.Unplaced {
		if mark == 0 {
			c.frontier.SetMark(key, markLeftOut)
			c.logRefusal(o, decision)
		}
		return false
	}
	if mark != 0 {
		c.archive.Retract(o.url.String())
		c.observer.Reconsidered()
	}
	if session != "" {
		c.firstTime(o.url, o.url.String())
	}
	c.frontier.SetMark(key, markTaken|gained)
	if o.Rule = decision.Rule; decision.Inside {
		o.Outside = 0
	}
	o.URL = o.url.String()
	c.push(o.url, o.entry)
	return true
}

func (o offer) marks() (m frontier.Mark) {
	if o.Part {
		m |= markPart
	}
	if !o.noFollow {
		m |= markEndorsed
	}
	if o.kind() == scope.Listed {
		m |= markHeld
	}
	return m
}

func (c *Crawl) push(u *url.URL, e entry) {
	if c.isForeign(u) {
		l := letterAbout(letterQueue, u)
		l.Entry = e
		c.Batch.Send(l)
		return
	}
	urgent := e.Attempts == 0 && (e.Urgent || e.Part || e.kind() == links.Redirect)
	c.frontier.Push(weburl.Origin(u), frontier.Place{Priority: e.priority(), Rank: c.rankOf(u), Urgent: urgent}, e.encode())
	c.observer.Advanced(0, 1)
	c.nudge()
}

func (c *Crawl) logRefusal(o offer, d scope.Decision) {
	line := o.logEntry()
	line.URL = o.url.String()
	if c.logLeftOut(refusal(line, d)); o.kind() == 0 && !c.Broad {
		c.observer.Notice("left out: " + line.URL + ": " + d.Reason)
	}
}

// refusal completes the line of a URL that a rule has rejected.
func refusal(line archive.LogEntry, d scope.Decision) archive.LogEntry {
	line.Fate, line.Cause, line.Reason, line.Pattern = archive.FateLeftOut, d.Cause, d.Reason, d.Pattern
	if line.Hops != "" {
		line.Rule = d.Rule
	} else {
		line.Rule = archive.RuleSeed
	}
	if d.Cause == archive.CauseRobots {
		line.Robots = d.Reason
	}
	return line
}

func (c *Crawl) logLeftOut(line archive.LogEntry) {
	if c.resumed {
		c.archive.Retract(line.URL) // the archive may have got further than the frontier
	}
	c.archive.Log(line)
	c.observer.Settled(archive.FateLeftOut, 0)
}

// offerRedirect lets a chain come back to a URL once, if it has set a cookie or
// changed the URL's spelling, as sites do that begin a session.
func (c *Crawl) offerRedirect(t *task, o offer) {
	key, _ := keyOf(o.url)
	o.Chain = append(slices.Clone(t.Chain), t.key)
	switch first := slices.Index(o.Chain, key); {
	case first < 0:
		if t.Seed {
			c.deliver(o.url, movedLetter(t.URL, o.url))
		}
		c.offer(o)
	case !slices.Contains(o.Chain[first+1:], key) && (o.CookieSet || key == t.key && o.url.String() != t.URL):
		o.URL, o.Rule, o.Again = o.url.String(), t.Rule, true
		if t.Rule == archive.RuleSeed {
			o.Rule = scope.RuleSeedRedirect
		}
		c.firstTime(o.url, o.URL)
		c.push(o.url, o.entry)
	default:
		c.logRefusal(o, scope.Trap("a loop of redirects leads back to it", weburl.Shape(o.url)))
	}
}

func (c *Crawl) remove(t *task) {
	t.ended = true
	c.frontier.Remove(t.item)
	c.observer.Advanced(1, 0)
}

// done ends a task whose line is in the log.
func (c *Crawl) done(t *task) {
	if t.Seed && (t.line.Status != 0 || t.line.Cause == archive.CauseRobots && t.line.Fate == archive.FateLeftOut) {
		c.frontier.Count(countReached, 1)
	}
	c.frontier.Count(countSettled, 1)
	if c.remove(t); t.Twin && t.url != nil {
		c.addTwin(t.url, t.line.Status != 0)
	}
}

// settle ends a task that has no capture.
func (c *Crawl) settle(t *task) {
	c.archive.Log(t.line)
	c.observer.Settled(t.line.Fate, 0)
	c.tell(t)
	c.done(t)
}
