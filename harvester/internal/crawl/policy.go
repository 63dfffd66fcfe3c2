package crawl

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

// Policy is how far a site's wishes to robots are obeyed.
type Policy string

// The policies are options 2.1 to 2.5 of the National Library of New Zealand's
// options paper for its harvest of 2010.
const (
	Obey             Policy = "obey"
	ObeyExceptEmbeds Policy = "obey-except-embeds"
	MostGenerous     Policy = "most-generous"
	NamedOnly        Policy = "named-only"
	Ignore           Policy = "ignore"
)

// ParsePolicy takes "" for Obey.
func ParsePolicy(text string) (Policy, error) {
	p := cmp.Or(Policy(strings.ToLower(text)), Obey)
	if !slices.Contains([]Policy{Obey, ObeyExceptEmbeds, MostGenerous, NamedOnly, Ignore}, p) {
		return p, fmt.Errorf("%q is not a robots policy; use %s, %s, %s, %s or %s", text, Obey, ObeyExceptEmbeds, MostGenerous, NamedOnly, Ignore)
	}
	return p, nil
}

// judge notes in a URL's line what strict obedience would do, and gives it a fate
// if this policy does not take it.
func (p Policy) judge(line archive.LogEntry, s site, u *url.URL, isPart bool) archive.LogEntry {
	fate, objection := archive.FateFailed, s.RobotsFault
	if objection == "" {
		fate, objection = archive.FateLeftOut, s.robots.Forbids(Agent, u.RequestURI())
	}
	line.Robots = cmp.Or(objection, archive.RobotsAllowed)
	switch {
	case objection == "" || p == Ignore || p == ObeyExceptEmbeds && isPart:
	case s.RobotsFault != "":
		line.Fate, line.Cause, line.Reason = fate, archive.CauseRobots, objection+", so the host is left alone"
	case p == MostGenerous && s.robots.AllowsAnyone(u.RequestURI()), p == NamedOnly && !s.robots.Names(Agent):
	default:
		line.Fate, line.Cause, line.Reason = fate, archive.CauseRobots, "robots.txt says "+objection
	}
	return line
}

func (p Policy) crawlDelay(file *robots.File) time.Duration {
	if p == Ignore || p == NamedOnly && !file.Names(Agent) {
		return 0
	}
	return file.Delay(Agent)
}

// obeyed returns those of a page's wishes that bind under this policy.
func (p Policy) obeyed(tags robots.Tags, isPart bool) robots.Wishes {
	switch {
	case p == Ignore || p == ObeyExceptEmbeds && isPart:
		return robots.Wishes{}
	case p == MostGenerous:
		return tags.General // what is asked of this robot alone, another may do
	case p == NamedOnly:
		return tags.Named
	}
	return tags.General.And(tags.Named)
}

const reasonNoArchive = "noarchive, in its robots meta tag or header"

// judgeTags is like judge, for what a response says of itself.
func (p Policy) judgeTags(line archive.LogEntry, tags robots.Tags, isPart bool) archive.LogEntry {
	if Obey.obeyed(tags, isPart).NoArchive && line.Robots == archive.RobotsAllowed {
		line.Robots = reasonNoArchive
	}
	if p.obeyed(tags, isPart).NoArchive {
		line.Fate, line.Cause, line.Reason = archive.FateLeftOut, archive.CauseRobots, reasonNoArchive
	}
	return line
}
