package review

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/reviews"
	"github.com/sheaf-archive/sheaf/internal/chromium"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// replayDomain is below localhost, which makes a page a secure context, as it is for a reader.
const replayDomain = "review.localhost"

// A lookup is one request of a page, and what the archive had for it.
type lookup struct {
	url    *url.URL
	method string
	// One of found and absence is nil.
	found   *archive.Entry
	absence *replay.Absence
	// isOptional means that the page does not depend on the answer.
	isOptional bool
}

// A session is one page in the browser. It is the page's server.
type session struct {
	replay http.Handler

	mu      sync.Mutex
	lookups []lookup
	// unnamed has requests to hosts whose names replay could not tell.
	unnamed []*url.URL
	// redirectedTo is where replay last sent the top frame.
	redirectedTo string
	failure      error
}

func (s *session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isOptional := isOptional(r)
	isLookedUp := false
	observed := r.Clone(replay.WithObserver(r.Context(), func(wish replay.Wish, found *replay.Found, err error) {
		isLookedUp = true
		if r.Context().Err() == nil {
			s.note(lookup{url: wish.URL, method: wish.Method, isOptional: isOptional}, found, err)
		}
	}))
	// The page is opened without the banner, as it was when it was captured. Replay takes it for the banner's frame.
	isTop := r.Header.Get("Sec-Fetch-Dest") == "document"
	if isTop {
		observed.Header.Set("Sec-Fetch-Dest", "iframe")
	}
	s.replay.ServeHTTP(w, observed)

	s.mu.Lock()
	defer s.mu.Unlock()
	if location, err := r.URL.Parse(w.Header().Get("Location")); isTop && err == nil && w.Header().Get("Location") != "" {
		s.redirectedTo = withoutFragment(location)
	}
	if !isLookedUp && !isOptional && strings.Contains(w.Header().Get("Server-Timing"), "missing") {
		s.unnamed = append(s.unnamed, r.URL)
	}
}

// isOptional recognizes hints, beacons and reports, and what no harvest would send.
func isOptional(r *http.Request) bool {
	if r.Header.Get("Sec-Purpose") != "" || r.Header.Get("Upgrade") != "" {
		return true
	}
	if r.Method == http.MethodPost {
		return r.Header.Get("Sec-Fetch-Mode") == "no-cors" // the page cannot read the answer
	}
	return r.Method != http.MethodGet && r.Method != http.MethodHead
}

func (s *session) note(l lookup, found *replay.Found, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.absence = replay.AbsenceIn(err)
	if err != nil && l.absence == nil {
		s.failure = err
		return
	}
	if found != nil {
		l.found = new(found.Entry)
	}
	if l.method != http.MethodPost {
		l.method = http.MethodGet
	}
	s.lookups = append(s.lookups, l)
}

func (s *session) mayFollow(u *url.URL) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return withoutFragment(u) == s.redirectedTo
}

func withoutFragment(u *url.URL) string {
	document, _, _ := strings.Cut(u.String(), "#")
	return document
}

// examine opens a page. It fails only where the machine or the index is at fault.
func (r *reviewer) examine(ctx context.Context, s subject) (findings reviews.Findings, evidence reviews.Evidence, err error) {
	address, err := replayAddress(s)
	if err != nil {
		findings.Problem = problemNotShown
		return findings, evidence, nil //nolint:nilerr // it is this page's fault alone
	}
	visited, result, err := r.open(ctx, address)
	if err != nil {
		return findings, evidence, err
	}
	if len(visited.lookups) == 0 {
		findings.Problem = problemNotShown
	}
	if result.IsCutShort {
		findings.Problem = result.Problem
	}
	findings.Missing, err = r.missingIn(ctx, s, visited)
	if err != nil {
		return findings, evidence, err
	}

	evidence.Screenshot = result.Screenshot
	evidence.Shown, err = r.shownIn(s, visited)
	if err != nil {
		findings.Problem = problemRendering
		return findings, reviews.Evidence{}, ctx.Err()
	}
	if s.view.Screenshot != nil {
		findings.ScreenshotID = s.view.Screenshot.ID
	}
	rules, err := r.closures.Current(ctx, r.blocklist)
	if err != nil {
		return findings, evidence, err
	}
	// A page must differ if a part of it is closed.
	if !evidence.ShowsClosed(rules) && r.compare(s, result, &findings) != nil {
		findings.Problem = problemRendering
	}
	return findings, evidence, nil
}

const (
	problemNotShown  = "replay cannot show this URL"
	problemRendering = "the capture's screenshot or text cannot be read; sheaf verify finds any damage"
)

// replayAddress returns the URL of the frame in which a reader would see the subject.
func replayAddress(s subject) (string, error) {
	u, err := replay.ParseURL(s.capture.URL)
	if err != nil {
		return "", err
	}
	view := replayhost.View{Asked: timestamp.Precise(s.capture.Time), Captured: s.capture.Time}
	route := strings.TrimPrefix(s.view.URL, s.capture.URL)
	return "http://" + replayhost.Label(view, u) + "." + replayDomain + strings.TrimPrefix(u.String(), weburl.Origin(u)) + route, nil
}

func (r *reviewer) open(ctx context.Context, address string) (visited *session, result chromium.Result, err error) {
	// A browser's death may be another page's fault.
	const attempts = 2
	for range attempts {
		visited = &session{replay: r.replay}
		result, err = r.pool.Open(ctx, chromium.Visit{URL: address, Handler: visited, MayFollow: visited.mayFollow, AddedScript: replayhost.PageScriptPath})
		if err != nil {
			return nil, result, err
		}
		if !result.BrowserDied {
			break
		}
	}
	// A page that only sends the reader on needs its destination.
	if onward, err := http.NewRequestWithContext(ctx, http.MethodHead, result.MovedTo, http.NoBody); result.MovedTo != "" && err == nil {
		visited.ServeHTTP(httptest.NewRecorder(), onward)
	}
	return visited, result, visited.failure
}

// shownIn lists what went into either screenshot. Replay may ask for less than the capture did, or get a stand-in.
func (r *reviewer) shownIn(s subject, visited *session) (shown []reviews.Shown, err error) {
	seen := map[reviews.Shown]bool{}
	add := func(one reviews.Shown) {
		if !seen[one] {
			seen[one] = true
			shown = append(shown, one)
		}
	}
	for _, l := range visited.lookups {
		add(reviews.Shown{URL: l.url.String(), Time: s.capture.Time})
		if l.found != nil {
			add(reviews.Shown{URL: l.found.URL, Time: l.found.Time})
		}
	}
	sources, err := archivestore.Of(r.archive).Captures.Sources(s.view.PageInfo)
	for _, source := range sources {
		add(reviews.Shown{URL: source.URL, Time: s.capture.Time})
	}
	return shown, err
}
