package render

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	// Rendered text counts as more if at least so many of its words, and one in wordShare, are not in the markup.
	minNewWords = 3
	wordShare   = 10
	// An image of so few bytes is a single pixel.
	maxBeaconSize = 100
)

// findings compare what a page did in the browser with what plain extraction had found.
type findings struct {
	mu sync.Mutex
	// loaded has the requests that only a browser makes, and those for data.
	loaded map[requestkey.LooseKey]struct{}
	// hasNewData says that an answer differs from the last harvest's.
	hasNewData bool

	// The rest is set after the page is closed.
	words []string
	// These count what no page of the harvest has had before.
	requests, links, newWords int
}

// noteAnswer takes a request that was answered. isOnlyInBrowser says that plain extraction had not found it.
func (f *findings) noteAnswer(r *request, a *answer, isOnlyInBrowser bool) {
	if a.status >= http.StatusBadRequest || isBeacon(a) {
		return
	}
	// Data that plain extraction has found may later name other URLs, or change the page's text.
	if !isOnlyInBrowser && !isData(typeOf(a.header)) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.loaded[r.looseKey()] = struct{}{}
}

func (f *findings) noteNewData() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hasNewData = true
}

// isBeacon reports whether an answer only acknowledges a signal to its server.
func isBeacon(a *answer) bool {
	size, err := strconv.Atoi(a.header.Get("Content-Length"))
	if a.status == http.StatusNoContent || a.status/100 == 2 && err == nil && size == 0 {
		return true
	}
	return err == nil && size <= maxBeaconSize && typeOf(a.header) == "image/gif"
}

func isData(mime string) bool {
	switch mime {
	case "text/plain", "text/markdown", "text/csv", "text/xml", "application/xml", "application/yaml":
		return true
	}
	return strings.HasSuffix(mime, "json") && !strings.Contains(mime, "manifest")
}

// compareText finds the words that only the rendered page shows.
func (v *visit) compareText(ctx context.Context) {
	body, err := v.page.Open(ctx)
	if err != nil {
		return // the browser has met the same error
	}
	defer body.Close()
	var plain spacedText
	links.Extract(links.Document{URL: v.url, Status: v.page.Status, Header: v.page.Header, Body: body, Text: &plain})

	words := wordsOf(v.result.Text)
	total := len(words)
	for word := range wordsOf(plain.text.String()) {
		delete(words, word)
	}
	if len(words) >= minNewWords && len(words)*wordShare >= total {
		v.findings.words = slices.Sorted(maps.Keys(words))
	}
}

// spacedText keeps apart the text of neighbouring elements.
type spacedText struct{ text bytes.Buffer }

func (s *spacedText) Write(p []byte) (int, error) {
	s.text.WriteByte(' ')
	return s.text.Write(p)
}

// wordsOf leaves out numbers, so that a clock does not make every page new.
func wordsOf(text string) map[string]struct{} {
	words := map[string]struct{}{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(c rune) bool { return !unicode.IsLetter(c) }) {
		words[word] = struct{}{}
	}
	return words
}

// sortOut counts what the page's origin has not had in another page. Call it inside an update.
func (f *findings) sortOut(seen *frontier.Seen, page *url.URL) {
	origin := weburl.Origin(page)
	for key := range f.loaded {
		if seen.Record(frontier.BrowserSaw(origin, fmt.Sprint(key))) {
			f.requests++
		}
	}
	if len(f.words) > 0 && seen.Record(frontier.BrowserSaw(origin, strings.Join(f.words, " "))) {
		f.newWords = len(f.words)
	}
}

func (f *findings) hasMore() bool { return f.requests+f.links+f.newWords > 0 }

// describe returns the rule and the words for the crawl log. problem is why the page was closed early, or "".
func (f *findings) describe(problem string) (rule, outcome string) {
	switch {
	case f.hasMore():
		rule = crawllog.RuleBrowserNeeded
		outcome = fmt.Sprintf("it found more (requests: %d, links: %d, words: %d)", f.requests, f.links, f.newWords)
	case problem != "":
		return crawllog.RuleBrowserFailed, "only the capture without a browser is kept, because " + problem
	case len(f.loaded)+len(f.words) > 0:
		rule = crawllog.RuleBrowserShared
		outcome = "it found only resources that other pages had already loaded"
	default:
		rule = crawllog.RuleBrowserNotNeeded
		outcome = "it found nothing more"
	}
	if problem != "" {
		outcome += ", but " + problem
	}
	return rule, outcome
}
