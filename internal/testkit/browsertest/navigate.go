package browsertest

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// Open loads a page.
func (w *Watched) Open(url string) {
	w.tb.Helper()
	Open(w.Tab, w.tb, url)
}

// Reload loads the page again, and returns once the new document is complete.
func (w *Watched) Reload() {
	w.tb.Helper()
	before := Evaluate[string](w.Tab, w.tb, "String(performance.timeOrigin)")
	_, err := call(w.Tab, page.Reload, page.ReloadParams{})
	testkit.Must(w.tb, err)
	w.Await("performance.timeOrigin != "+before+" && document.readyState", "complete")
}

// Back goes one step back in the tab's history, which includes the steps of
// its frames. It does not wait for a document to load.
func (w *Watched) Back() {
	w.tb.Helper()
	w.traverse(-1)
}

// Forward is the opposite of Back.
func (w *Watched) Forward() {
	w.tb.Helper()
	w.traverse(+1)
}

func (w *Watched) traverse(steps int64) {
	w.tb.Helper()
	var history page.GetNavigationHistoryResult
	// The command fails for a moment while a new document takes over.
	testkit.Eventually(w.tb, func() string {
		var err error
		history, err = call(w.Tab, page.GetNavigationHistory, cdp.Empty{})
		return faultOf(err)
	})
	index := history.CurrentIndex + steps
	if index < 0 || index >= int64(len(history.Entries)) {
		w.tb.Fatalf("the history of %d entries has none at index %d", len(history.Entries), index)
	}
	_, err := call(w.Tab, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: history.Entries[index].ID})
	testkit.Must(w.tb, err)
	testkit.Eventually(w.tb, func() string {
		now, err := call(w.Tab, page.GetNavigationHistory, cdp.Empty{})
		if err != nil || now.CurrentIndex == history.CurrentIndex {
			return fmt.Sprintf("the tab has not left entry %d of its history: %v", history.CurrentIndex, err)
		}
		return ""
	})
}

// LogIn opens the origin's home page and answers its Basic challenge. The
// browser then keeps the login for that origin alone, in all its tabs.
func (w *Watched) LogIn(name, password string) {
	w.tb.Helper()
	ctx, stopListening := context.WithCancel(w.Tab)
	defer stopListening()
	var challenges atomic.Int32
	// A listener must not wait for a command. If one fails, so does Open.
	testkit.Must(w.tb, chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *fetch.EventRequestPaused:
			params := fetch.ContinueRequestParams{RequestID: event.RequestID}
			go func() { _, _ = call(ctx, fetch.ContinueRequest, params) }()
		case *fetch.EventAuthRequired:
			answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: name, Password: password}
			if challenges.Add(1) > 1 {
				answer = &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseCancelAuth}
			}
			params := fetch.ContinueWithAuthParams{RequestID: event.RequestID, AuthChallengeResponse: answer}
			go func() { _, _ = call(ctx, fetch.ContinueWithAuth, params) }()
		}
	}))
	home := w.browser.origin + "/"
	_, err := call(ctx, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: home}}, HandleAuthRequests: new(true)})
	testkit.Must(w.tb, err)
	w.Open(home)
	_, err = call(ctx, fetch.Disable, cdp.Empty{})
	testkit.Must(w.tb, err)
	if count := challenges.Load(); count != 1 {
		w.tb.Fatalf("logging in as %s: %s asked for a password %d times, want once", name, home, count)
	}
}
