package replay

import (
	"bytes"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

var (
	// A query with such a parameter selects content, so the bare URL is no stand-in.
	selector = regexp.MustCompile(`(?:^|&)(?:(?i:(?:\w*[_-])?(?:ids?|page|date)|p|pg|paged|offset|start|cursor|from|to|day|month|year)|[a-z]+(?:Id|ID|Page|Date))=`)
	// On these files a query only defeats caches, whatever it is called.
	codeOrFont = regexp.MustCompile(`(?i)\.(?:css|m?js|woff2?|[ot]tf|eot|wasm)$`)
)

// A match is one way in which a capture can answer a wish.
type match struct {
	lookups []captures.Lookup
	// wanted is the wish's URL less what the match ignores.
	wanted *url.URL
	// strip, if not nil, takes the same from a capture's URL.
	strip func(*url.URL) *url.URL
	// approximation is empty for the exact match.
	approximation Approximation
	// bodyDigest is that of the wish's body.
	bodyDigest string
}

// matchesFor yields the matches from the strictest to the loosest.
func matchesFor(w Wish) iter.Seq[match] {
	if w.isGET() {
		return matchesForGET(w)
	}
	return matchesForBody(w)
}

func matchesForGET(w Wish) iter.Seq[match] {
	return func(yield func(match) bool) {
		if !yield(match{lookups: lookupsOf(w.URL), wanted: w.URL}) {
			return
		}
		// A capture with nothing to leave out has no loose key, and is found by its own.
		loose := captures.Lookup{Loose: requestkey.Loose(http.MethodGet, w.URL, "")}
		ignoring := func(strip func(*url.URL) *url.URL, approximation Approximation) match {
			wanted := strip(w.URL)
			return match{lookups: append(lookupsOf(wanted), loose), wanted: wanted, strip: strip, approximation: approximation}
		}
		if !yield(ignoring(requestkey.WithoutSession, OtherSession)) || w.Literal {
			return
		}
		if !yield(ignoring(requestkey.LooseURL, OtherCacheBuster)) || !mayLoseQuery(w.URL) {
			return
		}
		bare := *w.URL
		bare.RawQuery = ""
		yield(match{lookups: lookupsOf(&bare), wanted: &bare, approximation: WithoutQuery})
	}
}

// matchesForBody is for every method but GET.
func matchesForBody(w Wish) iter.Seq[match] {
	body := requestkey.ReadBody(w.ContentType, bytes.NewReader(w.Body))
	anyBody := captures.Lookup{Loose: requestkey.Loose(w.Method, w.URL, body.Loose)}
	sameBody := anyBody
	if !requestkey.IsMultipart(w.ContentType) { // whose boundary is never the same
		sameBody.BodyDigest = body.Digest
	}
	return func(yield func(match) bool) {
		exact := match{lookups: []captures.Lookup{sameBody}, wanted: w.URL, bodyDigest: sameBody.BodyDigest}
		if !yield(exact) {
			return
		}
		session := exact
		session.strip = requestkey.WithoutSession
		session.wanted = session.strip(w.URL)
		session.approximation = OtherSession
		if !yield(session) || w.Literal {
			return
		}
		loose := exact
		loose.lookups = []captures.Lookup{anyBody}
		loose.strip = requestkey.LooseURL
		loose.wanted = loose.strip(w.URL)
		loose.approximation = OtherCacheBuster
		yield(loose)
	}
}

func lookupsOf(u *url.URL) []captures.Lookup {
	var lookups []captures.Lookup
	for _, address := range aliases(u) {
		lookups = append(lookups, captures.Lookup{Key: surt.Key(address)})
	}
	return lookups
}

// mayLoseQuery reports whether a URL without its query can stand in for it. A pull knows
// each file once, while pages ask for style.css?2c1f and search.html?q=x.
func mayLoseQuery(u *url.URL) bool {
	if u.RawQuery == "" || !staticFile.MatchString(u.Path) {
		return false
	}
	return codeOrFont.MatchString(u.Path) || !selector.MatchString(u.RawQuery)
}

func (m match) isExact() bool { return m.approximation == "" }

// isSettledBy reports whether an absence is the answer, so that no looser match is tried.
// That a stand-in is closed is not told.
func (m match) isSettledBy(absence *Absence) bool {
	if m.isExact() {
		return *absence != Absence{}
	}
	return absence.Gone != nil || absence.Damaged != nil
}

func (m match) compare(captured string) likeness {
	if m.strip == nil {
		return compare(m.wanted, captured)
	}
	u, err := ParseURL(captured)
	if err != nil {
		return unrelated
	}
	return compareURLs(m.wanted, m.strip(u))
}

// describe says how a capture differs from what was wished for.
func (m match) describe(found *Found, c candidate, w Wish) {
	found.Approximation = m.approximation
	if !m.isExact() || c.likeness == sameKey {
		m.describeDifference(found, w)
	}
	if c.isLater {
		found.Approximation = LaterHarvest
	}
}

func (m match) describeDifference(found *Found, w Wish) {
	u, err := ParseURL(found.URL)
	if err != nil {
		return
	}
	callback := Callback{Captured: requestkey.Callback(u), Wanted: requestkey.Callback(w.URL)}
	hasSession := *requestkey.WithoutSession(u) != *u || *requestkey.WithoutSession(w.URL) != *w.URL
	differsInCase := !strings.HasPrefix(u.Path, strings.TrimSuffix(w.URL.Path, "/"))
	switch {
	case callback.Captured != "" && callback.Wanted != "" && callback.Captured != callback.Wanted:
		found.Callback = callback
		found.Approximation = OtherCallback
	case m.bodyDigest != "" && m.bodyDigest != found.BodyDigest:
		found.Approximation = OtherBody
	case m.approximation == OtherCacheBuster && u.RawQuery == "":
		found.Approximation = WithoutQuery
	case m.isExact() && hasSession:
		found.Approximation = OtherSession
	case m.isExact() && differsInCase:
		found.Approximation = OtherSpelling
	}
}
