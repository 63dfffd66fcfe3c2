package frontier

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
)

// The file has only 64-bit hashes for keys. Their inputs are all below, and are
// part of its format: a changed one would make a resumed crawl forget that state.
const (
	keyQueued        = "frontier: queued"
	keyPushed        = "frontier: pushed"
	keyRankedOrigins = "frontier: ranked"
	keyRankedDomains = "ranked domains"
	keyDomainRank    = "rank of "

	keyHarvestID     = "harvest"
	keyBegan         = "began"
	keyStepsDone     = "steps done"
	keyLastSeedOrder = "last order with a seed"
	keySettled       = "settled"
	keySeedsReached  = "seeds reached"
	keyInterruptions = "turns that were cut"

	keyHostURLs         = "URLs of "
	keyDomainURLs       = "URLs in "
	keyDomainBytes      = "bytes of "
	keyInboundLinks     = "links to "
	keyGuessHits        = "guess.hits "
	keyGuessMisses      = "guess.misses "
	keyDeadLinkRetries  = "deadlink.retries "
	keyRepeatedLinkSets = "soft404.pages "
	keyBlankPages       = "blank pages of "
	keyPlainTemplates   = "browser.plain "
	keyRoutes           = "browser.routes "

	keyActivity  = "activity"
	keyFrontPage = "front page "
	keyTemplate  = "browser.template "
	keySkipped   = "browser.skipped "

	keySeeds          = "seeds"
	keyEndpoints      = "endpoints"
	keyPageText       = "words "
	keyLocated        = "placed"
	keyOwned          = "owned"
	keySpent          = "spent"
	keyStop           = "stop "
	keySweep          = "sweep"
	keyFilterAdded    = "facet.added "
	keyIsFacet        = "facet.name "
	keyHasFacets      = "facet.any "
	keyFacetsCombined = "facet.combined "
	keyForwarded      = "sent "
	keyRender         = "browser.page "
	keyRouteTried     = "browser.route "
	keyBrowserSaw     = "browser.saw "
	keyScriptChanged  = "browser.script"
)

func hash(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// A Key names a URL. Those of one origin lie together on disk.
type Key struct{ Origin, Name int64 }

// KeyOf returns the key of a path and query within an origin.
func KeyOf(origin, name string) Key { return Key{Origin: hash(origin), Name: hash(name)} }

// A Fact is something that has happened in a crawl, or has not. Facts share a
// table with URLs, whose names begin with a slash, as theirs do not.
type Fact Key

// SeedsQueued says that the seeds with a fingerprint have all been queued.
func SeedsQueued(fingerprint string) Fact { return Fact(KeyOf(keySeeds, fingerprint)) }

// InvalidSeedLogged says that a bad line of a seed list is in the crawl log.
func InvalidSeedLogged(reason string) Fact { return Fact(KeyOf(keySeeds, reason)) }

// SpellingSeen says that a URL was met in exactly this spelling, session id included.
func SpellingSeen(origin, url string) Fact { return Fact(KeyOf(origin, url)) }

// PageTextSeen says that a page of an origin had the text with this hash.
func PageTextSeen(origin string, sum uint64) Fact {
	return Fact(KeyOf(origin, keyPageText+strconv.FormatUint(sum, 10)))
}

// EndpointDone says that an endpoint was pulled, or was looked for in vain.
func EndpointDone(endpoint string) Fact { return Fact(KeyOf(keyEndpoints, endpoint)) }

// HostLocated says that a host's country has been looked up.
func HostLocated(host string) Fact { return Fact(KeyOf(host, keyLocated)) }

// DomainOwned says that a domain is this frontier's, where a harvest has several.
func DomainOwned(domain string) Fact { return Fact(KeyOf(domain, keyOwned)) }

// UsageCarriedOver says that a domain's usage in an earlier harvest has been counted.
func UsageCarriedOver(domain string) Fact { return Fact(KeyOf(domain, keySpent)) }

// StopLogged says that the crawl log tells of a domain reaching a step's limit.
func StopLogged(domain string, step int, limit string) Fact {
	return Fact(KeyOf(domain, keyStop+strconv.Itoa(step)+limit))
}

// LinkForwarded says that a link of this description was sent to another frontier.
func LinkForwarded(origin, description string) Fact {
	return Fact(KeyOf(origin, keyForwarded+description))
}

// SweepQueued says that an origin has the job that looks for its orphans.
func SweepQueued(origin string) Fact { return Fact(KeyOf(origin, keySweep)) }

// FilterAdded says that a link added a filter to a page that had another. path is "" for filters in paths.
func FilterAdded(origin, path, added, present string) Fact {
	return Fact(KeyOf(origin, keyFilterAdded+path+"\x00"+added+"\x00"+present))
}

// IsFacet says that a filter combines with another in any order.
func IsFacet(origin, path, name string) Fact { return Fact(KeyOf(origin, keyIsFacet+path+"\x00"+name)) }

// HasFacets says that IsFacet holds for some filter.
func HasFacets(origin, path string) Fact { return Fact(KeyOf(origin, keyHasFacets+path)) }

// FacetsCombined says that a URL with these filters, in any order, has been accepted.
func FacetsCombined(origin, path, filters string) Fact {
	return Fact(KeyOf(origin, keyFacetsCombined+path+"\x00"+filters))
}

// RenderQueued says that a page, or a route of one, has the job that may open it in a browser.
func RenderQueued(origin, url string) Fact { return Fact(KeyOf(origin, keyRender+url)) }

// BrowserSaw says that some page of an origin has loaded or shown a thing in the browser.
func BrowserSaw(origin, thing string) Fact { return Fact(KeyOf(origin, keyBrowserSaw+thing)) }

// ScriptChanged says that a script of an origin differs from the last harvest's.
func ScriptChanged(origin string) Fact { return Fact(KeyOf(origin, keyScriptChanged)) }

// RouteTried says that an application in the browser has been taken to a route from within.
func RouteTried(origin, url string) Fact { return Fact(KeyOf(origin, keyRouteTried+url)) }
