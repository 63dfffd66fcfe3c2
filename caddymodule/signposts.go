package caddymodule

import (
	"hash/maphash"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/crate"
)

// signposts remember the links of the URLs that visitors have asked for lately,
// since a look in the inventory would add several percent to each request.
type signposts struct {
	seed maphash.Seed
	// A URL may lie in any slot of its set, so two popular ones do not oust each other.
	sets [1 << 12][4]atomic.Pointer[signpost]
}

type signpost struct {
	target   string // as it was requested
	hash     uint64 // of target
	revision uint64 // of the inventory
	link     string // empty if it is not listed
}

// Longer URLs are looked up each time, so that the slots stay small.
const maxRemembered = 256

// signpostOf returns the Link header that leads from a listed resource to its
// record, or "".
func (s *site) signpostOf(r *http.Request) string {
	held := s.state.Load()
	// Rewrites have changed r, and identifiers are what the public asks for.
	original, ok := r.Context().Value(caddyhttp.OriginalRequestCtxKey).(http.Request)
	if held == nil || !ok {
		return ""
	}
	hash, revision := maphash.String(s.signposts.seed, original.RequestURI), held.tracker.Inventory().Revision()
	set := &s.signposts.sets[hash%uint64(len(s.signposts.sets))]
	free := &set[hash>>62]
	for i := range set {
		known := set[i].Load()
		if known == nil || known.revision != revision {
			free = &set[i]
			break
		} else if known.hash == hash && known.target == original.RequestURI {
			return known.link
		}
	}
	found := &signpost{hash: hash, revision: revision, link: s.lookUpSignpost(held, original.URL)}
	if len(original.RequestURI) <= maxRemembered {
		// In one piece of memory, which is one miss in the processor's cache.
		both := original.RequestURI + found.link
		found.target, found.link = both[:len(original.RequestURI)], both[len(original.RequestURI):]
		free.Store(found)
	}
	return found.link
}

func (s *site) lookUpSignpost(held *state, u *url.URL) string {
	path, inv := sitepath.Of(u), held.tracker.Inventory()
	listed := inv.IsLive(path)
	if index := sitepath.IndexFileOf(path); !listed && index != "" {
		path, listed = index, inv.IsLive(index)
	}
	if !listed {
		return ""
	}
	a := s.address.Load()
	return "<" + a.endpoint + "?verb=GetRecord&metadataPrefix=" + crate.PrefixDC + "&identifier=" + url.QueryEscape(a.urlOf(path)) + `>; rel="describedby"; type="text/xml"`
}
