package intake

import (
	"hash/fnv"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	// Of one page, the text of this many links is indexed.
	maxLinks = 1000
	// The bounds of Targets, in references and in the bytes of one.
	rememberedTargets, longestRemembered = 4096, 256
)

// A Link is the text of an anchor.
type Link struct {
	ID     int64
	Tokens string
}

// LinkBits are the low bits of a link's ID, which tell the links to one target apart.
const LinkBits = 16

// TargetOf hashes a URL's key, since a link is often met before its target. A
// folder and its index page are one target.
func TargetOf(key string) uint64 {
	if folder, found := strings.CutSuffix(key, "/index.html"); found {
		key = folder
	}
	return Hash(strings.TrimSuffix(key, "/")) >> (LinkBits + 1)
}

// linkID is the same for the same words from the same site, so a menu counts once.
func linkID(target uint64, site, tokens string) int64 {
	return int64(target<<LinkBits | Hash(site+" "+tokens)>>(64-LinkBits))
}

// Hash spreads texts evenly over all its bits.
func Hash(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // it cannot fail
	// FNV leaves the last bytes out of its high bits.
	return hash.Sum64() * 0x9E3779B97F4A7C15
}

// Targets remembers where references lead, since a site's pages share their menus.
// It is for one goroutine.
type Targets map[reference]uint64

type reference struct{ folder, href string }

// of returns 0 for what is no web address.
func (t Targets) of(base *url.URL, r reference) uint64 {
	target, known := t[r]
	if known {
		return target
	} else if u, err := weburl.Resolve(base, r.href); err == nil {
		target = TargetOf(surt.Key(u.String()))
	}
	if len(t) == rememberedTargets {
		clear(t)
	}
	// A bare query depends on more than the folder.
	if len(r.folder)+len(r.href) <= longestRemembered && r.href[0] != '?' {
		t[r] = target
	}
	return target
}

func (t Targets) linksOf(e archive.Entry, d extract.Document) (links []Link) {
	base, err := weburl.Parse(e.URL)
	if err != nil || len(d.Anchors) == 0 {
		return nil
	}
	site, self := base.Host, TargetOf(e.Key)
	if declared, err := weburl.Resolve(base, d.Base); d.Base != "" && err == nil {
		base = declared
	}
	folder := weburl.Origin(base) + weburl.Folder(base)
	for _, anchor := range d.Anchors {
		// The text of a link to a part of a page is about that part alone.
		href := strings.TrimSuffix(anchor.Href, "#")
		if len(links) == maxLinks || href == "" || strings.Contains(href, "#") {
			continue
		}
		if target, text := t.of(base, reference{folder, href}), TokensOf(anchor.Text); target != 0 && target != self && text.Count > 0 {
			links = append(links, Link{linkID(target, site, text.Joined), text.Joined})
		}
	}
	return links
}
