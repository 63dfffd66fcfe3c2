package admission

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

// Policy is how far a site's robots.txt and robots tags are obeyed. Its methods need no update.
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

func (p Policy) exempts(isEmbed bool) bool { return p == Ignore || p == ObeyExceptEmbeds && isEmbed }

// JudgeURL notes in a log entry what strict obedience to robots.txt would do, and
// gives it a fate if this policy does not take the URL.
func (p Policy) JudgeURL(entry crawllog.Entry, site *host.State, u *url.URL, isEmbed bool) crawllog.Entry {
	if site.RobotsFault != "" {
		entry.Robots = site.RobotsFault
		if p.exempts(isEmbed) {
			return entry
		}
		return withRobotsFate(entry, crawllog.FateFailed, site.RobotsFault+", so the host is not crawled")
	}
	objection := site.Robots.Forbids(agent.Token, u.RequestURI())
	entry.Robots = cmp.Or(objection, crawllog.RobotsAllowed)
	if objection == "" || p.exempts(isEmbed) || p.overrules(site.Robots, u) {
		return entry
	}
	return withRobotsFate(entry, crawllog.FateLeftOut, "robots.txt says "+objection)
}

// overrules reports whether the policy takes a URL that the file forbids Sheaf.
func (p Policy) overrules(file *robots.File, u *url.URL) bool {
	switch p {
	case MostGenerous:
		return file.AllowsAnyone(u.RequestURI())
	case NamedOnly:
		return !file.Names(agent.Token)
	default:
		return false
	}
}

const reasonNoArchive = "noarchive, in its robots meta tag or header"

// JudgeTags is like JudgeURL, for what a response says of itself.
func (p Policy) JudgeTags(entry crawllog.Entry, tags robots.Tags, isEmbed bool) crawllog.Entry {
	if Obey.binding(tags, isEmbed).NoArchive && entry.Robots == crawllog.RobotsAllowed {
		entry.Robots = reasonNoArchive
	}
	if p.binding(tags, isEmbed).NoArchive {
		return withRobotsFate(entry, crawllog.FateLeftOut, reasonNoArchive)
	}
	return entry
}

// binding returns those of a page's tags that the policy obeys.
func (p Policy) binding(tags robots.Tags, isEmbed bool) robots.Wishes {
	switch {
	case p.exempts(isEmbed):
		return robots.Wishes{}
	case p == MostGenerous:
		return tags.General // what is forbidden to this robot alone, another may do
	case p == NamedOnly:
		return tags.Named
	}
	return tags.General.And(tags.Named)
}

func withRobotsFate(entry crawllog.Entry, fate crawllog.Fate, reason string) crawllog.Entry {
	entry.Fate = fate
	entry.Cause = crawllog.CauseRobots
	entry.Reason = reason
	return entry
}
