// Package robots reads what a site says to crawlers: robots.txt as in RFC 9309,
// with Crawl-delay and Sitemap, and the robots meta tag and header.
package robots

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// MaxSize is how much of a robots.txt is read. RFC 9309 asks for 500 KiB.
const MaxSize = 512 << 10

// Anyone is the name of the group for robots that have none of their own.
const Anyone = "*"

// File is a parsed robots.txt. Its zero value allows everything.
type File struct {
	Sitemaps []string

	groups map[string][]*group // by product token, in lower case
	delays map[string]time.Duration
}

type group struct {
	rules []rule
	// closed says that a rule has come, so the next User-agent begins another group.
	closed bool
}

// Parse takes any bytes, and passes over the lines that it does not understand.
func Parse(text []byte) *File {
	// RFC 9309 asks for UTF-8, but Notepad and PowerShell save UTF-16, and its author still wants to be obeyed.
	isCut := len(text) > MaxSize
	if text = charsets.Decode(text[:min(len(text), MaxSize)], charsets.Choose(text, "", charsets.UTF8)); isCut {
		text = text[:max(0, bytes.LastIndexAny(text, "\r\n"))] // half a rule would match too much
	}
	// Some editors have saved only a part of the byte-order mark.
	for _, b := range []byte("\uFEFF") {
		if len(text) == 0 || text[0] != b {
			break
		}
		text = text[1:]
	}
	p := parser{File: &File{groups: map[string][]*group{}, delays: map[string]time.Duration{}}}
	for line := range strings.FieldsFuncSeq(string(text), func(c rune) bool { return c == '\n' || c == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, found := strings.Cut(line, ":")
		if words := strings.Fields(line); !found && len(words) == 2 {
			key, value, found = words[0], words[1], true
		}
		if found {
			p.record(strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value))
		}
	}
	return p.File
}

type parser struct {
	*File
	current *group
	// addressed are the agents of the last run of User-agent lines. A delay is
	// theirs alone, although it does not end their group.
	addressed []string
	inRun     bool
}

func (p *parser) record(key, value string) {
	switch key {
	case "user-agent", "useragent", "user agent":
		p.agent(productToken(value))
		return
	case "allow", "disallow":
		if p.current != nil {
			if p.current.closed = true; value != "" {
				p.current.rules = append(p.current.rules, newRule(key == "allow", value))
			}
		}
	case "crawl-delay":
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
			for _, agent := range p.addressed {
				p.delays[agent] = time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
			}
			p.addressed = nil
		}
	case "sitemap":
		if value != "" {
			p.Sitemaps = append(p.Sitemaps, value)
		}
		return
	default:
		return
	}
	p.inRun = false
}

func (p *parser) agent(token string) {
	if p.current == nil || p.current.closed {
		p.current = &group{}
	}
	if !p.inRun {
		p.addressed, p.inRun = nil, true
	}
	if has := p.groups[token]; token != "" && (len(has) == 0 || has[len(has)-1] != p.current) {
		p.groups[token], p.addressed = append(has, p.current), append(p.addressed, token)
	}
}

// productToken drops what follows the name, as in "Sheaf/1.0".
func productToken(value string) string {
	if value == Anyone || strings.HasPrefix(value, Anyone+" ") {
		return Anyone
	}
	value = strings.ToLower(value)
	return value[:len(value)-len(strings.TrimLeft(value, "abcdefghijklmnopqrstuvwxyz_-"))]
}

// Names reports whether the file has a group for this very robot.
func (f *File) Names(agent string) bool { return f.groups[strings.ToLower(agent)] != nil }

func (f *File) nameFor(agent string) string {
	if f.Names(agent) {
		return strings.ToLower(agent)
	}
	return Anyone
}

// Delay returns the Crawl-delay that applies to a robot, or 0.
func (f *File) Delay(agent string) time.Duration { return f.delays[f.nameFor(agent)] }

// Forbids returns the line that keeps a robot from a path and query, or "".
func (f *File) Forbids(agent, requestURI string) string {
	groups := f.groups[f.nameFor(agent)]
	if len(groups) == 0 || requestURI == "/robots.txt" {
		return ""
	}
	target := normalize(requestURI)
	var best *rule
	for _, g := range groups {
		best = g.bestMatch(target, best)
	}
	if best.allows() {
		return ""
	}
	return "Disallow: " + best.text
}

// AllowsAnyone reports whether there is any robot that may have a path and query.
func (f *File) AllowsAnyone(requestURI string) bool {
	if f.Forbids(Anyone, requestURI) == "" {
		return true
	}
	// Thousands of agents may share thousands of rules, so each group is matched once.
	target, matches := normalize(requestURI), map[*group]*rule{}
	for _, groups := range f.groups {
		var best *rule
		for _, g := range groups {
			if _, known := matches[g]; !known {
				matches[g] = g.bestMatch(target, nil)
			}
			if match := matches[g]; match != nil && match.outranks(best) {
				best = match
			}
		}
		if best.allows() {
			return true
		}
	}
	return false
}

func (g *group) bestMatch(target string, best *rule) *rule {
	for i := range g.rules {
		if r := &g.rules[i]; r.outranks(best) && r.matches(target) {
			best = r
		}
	}
	return best
}
