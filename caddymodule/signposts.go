package caddymodule

import (
	"hash/maphash"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/crate"
)

// signposts remember the links of the URLs that visitors have asked for lately,
// since a look in the inventory would add several percent to each request.
type signposts struct {
	seed  maphash.Seed
	slots [1 << 14]atomic.Pointer[signpost]
}

type signpost struct {
	target   string // as it was requested
	revision uint64 // of the inventory
	link     string // empty if it is not listed
}

// Longer URLs are looked up each time, so that the slots stay small.
const maxRemembered = 256

// signpostOf returns the Link header that leads from a listed resource to its record.
func (s *site) signpostOf(r *http.Request) string {
	held := s.state.Load()
	// Rewrites have changed r, and identifiers are what the public asks for.
	original, ok := r.Context().Value(caddyhttp.OriginalRequestCtxKey).(http.Request)
	if held == nil || !ok {
		return ""
	}
	target, revision := original.RequestURI, held.Revision()
	slot := &s.signposts.slots[maphash.String(s.signposts.seed, target)%uint64(len(s.signposts.slots))]
	if known := slot.Load(); known != nil && known.revision == revision && known.target == target {
		return known.link
	}
	found := &signpost{target: strings.Clone(target), revision: revision}
	path := inventory.PathOf(original.URL)
	listed := held.IsLive(path)
	if index := inventory.IndexFileOf(path); !listed && index != "" {
		path, listed = index, held.IsLive(index)
	}
	if a := s.address.Load(); listed {
		found.link = "<" + a.endpoint + "?verb=GetRecord&metadataPrefix=" + crate.PrefixDC + "&identifier=" + url.QueryEscape(a.urlOf(path)) + `>; rel="describedby"; type="text/xml"`
	}
	if len(target) <= maxRemembered {
		slot.Store(found)
	}
	return found.link
}
