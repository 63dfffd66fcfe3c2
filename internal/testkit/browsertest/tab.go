package browsertest

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A browser holds what its tabs share.
type browser struct {
	origin    string
	refused   *refusingProxy
	downloads downloads
	firstTab  context.Context
}

func (b *browser) start(tb testing.TB, loopbackHosts []string, flags []chromedp.ExecAllocatorOption) *Watched {
	tb.Helper()
	// Made first, the folder is removed after the browser has stopped.
	b.downloads.dir = tb.TempDir()
	b.firstTab = start(tb, loopbackHosts, append(flags, chromedp.WindowSize(1200, 800))...)
	testkit.Must(tb, b.downloads.watch(b.firstTab))
	w := b.newWatched(tb)
	w.Tab = b.firstTab
	testkit.Must(tb, chromedp.Listen(w.Tab, w.console.note))
	tb.Cleanup(w.logConsoleOnFailure)
	return w
}

// A Watched is a tab of a browser whose requests a proxy watches. If its test
// fails, the errors in its console are logged.
type Watched struct {
	Tab context.Context

	tb      testing.TB
	browser *browser
	console console
	// closeTab is nil for a browser's first tab.
	closeTab context.CancelFunc
	// sessions lead to the frames that run in other processes.
	sessions map[target.ID]context.Context
	// opened has the tabs that OpenedTab has returned.
	opened map[target.ID]bool
}

func (b *browser) newWatched(tb testing.TB) *Watched {
	tb.Helper()
	return &Watched{tb: tb, browser: b, sessions: map[target.ID]context.Context{}, opened: map[target.ID]bool{}}
}

// addTab makes a tab, or attaches to the one that the options name. The end of the test closes it.
func (b *browser) addTab(tb testing.TB, options ...chromedp.ContextOption) *Watched {
	tb.Helper()
	w := b.newWatched(tb)
	tab, closeTab := chromedp.NewContext(b.firstTab, append(options, chromedp.WithListener(w.console.note))...)
	closeTab = sync.OnceFunc(closeTab)
	tb.Cleanup(closeTab)
	testkit.Must(tb, chromedp.Do(tab))
	w.Tab = tab
	w.closeTab = closeTab
	tb.Cleanup(w.logConsoleOnFailure)
	return w
}

// NewTab returns an empty tab that shares this one's cookies, logins, caches and storage.
func (w *Watched) NewTab() *Watched {
	w.tb.Helper()
	return w.NewTabFor(w.tb)
}

// NewTabFor is NewTab for a subtest.
func (w *Watched) NewTabFor(tb testing.TB) *Watched {
	tb.Helper()
	return w.browser.addTab(tb)
}

// Close closes a tab before its test ends.
func (w *Watched) Close() {
	w.tb.Helper()
	if w.closeTab == nil {
		w.tb.Fatal("a browser's first tab cannot be closed")
	}
	w.closeTab()
}

// OpenedTab waits for a tab that this one has opened, and returns each only once.
func (w *Watched) OpenedTab() *Watched {
	w.tb.Helper()
	opener := chromedp.FromContext(w.Tab).Target.TargetID
	var found target.ID
	testkit.Eventually(w.tb, func() string {
		targets, err := chromedp.Targets(w.Tab)
		for _, info := range targets {
			if info.Type == "page" && info.OpenerID == opener && !w.opened[info.TargetID] {
				found = info.TargetID
				return ""
			}
		}
		return fmt.Sprintf("the page has opened no tab: %v", err)
	})
	w.opened[found] = true
	return w.browser.addTab(w.tb, chromedp.WithTargetID(found))
}

// Screenshot returns a PNG of what the tab shows.
func (w *Watched) Screenshot() []byte {
	w.tb.Helper()
	w.bringToFront()
	ctx, cancel := context.WithTimeout(w.Tab, stepLimit)
	defer cancel()
	picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
	testkit.Must(w.tb, err)
	return picture
}

// bringToFront is needed because a tab behind another is not drawn.
func (w *Watched) bringToFront() {
	w.tb.Helper()
	_, err := call(w.Tab, page.BringToFront, cdp.Empty{})
	testkit.Must(w.tb, err)
}

// call sends a command of the DevTools protocol to a tab or a frame's session.
func call[P, R any](session context.Context, command cdp.Command[P, R], params P) (R, error) {
	ctx, cancel := context.WithTimeout(session, stepLimit)
	defer cancel()
	return chromedp.Call(ctx, command, params)
}
