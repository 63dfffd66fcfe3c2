package chromium

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

const (
	maxDialogs = 20
	// maxReloads lets a page set a cookie or install a worker, and start again.
	maxReloads = 2
	maxFollows = 20
)

var (
	errCrashed  = errors.New("the tab crashed")
	errDialogs  = errors.New("the page kept opening dialogs")
	errMovedOut = errors.New("the page was replaced by another")
)

// A guard answers the browser's questions about a tab, and keeps the page from leaving it.
type guard struct {
	tab           *tab
	proxyPassword string
	mayFollow     func(*url.URL) bool
	findings      *findings
	// abort ends the visit.
	abort context.CancelCauseFunc

	mu sync.Mutex
	// document is the URL that the top frame was last allowed to load.
	document string
	frames   map[cdp.FrameID]bool
	isPinned bool
	reloads  int
	follows  int
	dialogs  int
}

// start listens until the tab is closed. Answers get goroutines of their own, since a listener must not wait.
func (g *guard) start() error {
	g.frames = map[cdp.FrameID]bool{g.tab.top.id: true}
	return errors.Join(chromedp.Listen(g.tab.ctx, g.onTabEvent), chromedp.ListenBrowser(g.tab.ctx, g.onBrowserEvent))
}

// pin refuses all further navigation without reporting it, since the visit itself provokes it.
func (g *guard) pin() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isPinned = true
}

func (g *guard) isPinnedNow() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.isPinned
}

func (g *guard) onTabEvent(event any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch event := event.(type) {
	case *fetch.EventAuthRequired:
		go g.logIn(event)
	case *fetch.EventRequestPaused:
		go g.decide(event)
	case *page.EventJavascriptDialogOpening:
		g.dialogs++
		g.findings.addProblem("the page opened a dialog")
		if g.dialogs > maxDialogs {
			g.abort(errDialogs)
			return
		}
		go g.dismiss(event)
	case *page.EventWindowOpen:
		g.findings.addProblem("the page tried to open a window")
		g.findings.addLink(event.URL)
	case *page.EventFrameAttached:
		if len(g.frames) < maxRequests {
			g.frames[event.FrameID] = true
		}
	case *page.EventNavigatedWithinDocument:
		if event.FrameID == g.tab.top.id && !g.isPinned {
			g.findings.addLink(event.URL)
		}
	case *page.EventFrameNavigated:
		if event.Frame.ID == g.tab.top.id {
			go g.checkArrival(event.Frame)
		}
	case *inspector.EventTargetCrashed:
		g.abort(errCrashed)
	}
}

func (g *guard) onBrowserEvent(event any) {
	download, isDownload := event.(*cdpbrowser.EventDownloadWillBegin)
	if !isDownload {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.frames[download.FrameID] {
		g.findings.addProblem(problemDownload)
		g.findings.addLink(download.URL)
	}
}

// The commands below fail only if the request or the tab has gone.

func (g *guard) logIn(event *fetch.EventAuthRequired) {
	answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseCancelAuth}
	if event.AuthChallenge.Source == fetch.AuthChallengeSourceProxy {
		answer = &fetch.AuthChallengeResponse{
			Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: proxyUser, Password: g.proxyPassword,
		}
	}
	_ = send(g.tab.ctx, g.tab.session, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: event.RequestID, AuthChallengeResponse: answer})
}

// dismiss says no, except to leaving the page, which decide has a say in.
func (g *guard) dismiss(event *page.EventJavascriptDialogOpening) {
	params := page.HandleJavaScriptDialogParams{Accept: event.Type == page.DialogTypeBeforeunload}
	_ = send(g.tab.ctx, g.tab.session, page.HandleJavaScriptDialog, params)
}

func (g *guard) decide(event *fetch.EventRequestPaused) {
	if g.mayRequest(event) {
		_ = send(g.tab.ctx, g.tab.session, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: event.RequestID})
		return
	}
	// With this reason the document stays, and no error page replaces it.
	_ = send(g.tab.ctx, g.tab.session, fetch.FailRequest, fetch.FailRequestParams{RequestID: event.RequestID, ErrorReason: network.ErrorReasonAborted})
}

// mayRequest is asked about documents, and about requests of no particular type.
func (g *guard) mayRequest(event *fetch.EventRequestPaused) bool {
	request := event.Request
	switch {
	case event.ResourceType != network.ResourceTypeDocument:
		// Such an image is the tab's icon, which the browser may have guessed. One that the page names is among its embeds.
		accept, _ := request.Headers["Accept"].(string)
		return !strings.HasPrefix(accept, "image/")
	case request.Method != http.MethodGet:
		return false
	}
	return event.FrameID != g.tab.top.id || g.mayLoad(request.URL, request.URLFragment)
}

// mayLoad decides on a document for the top frame.
func (g *guard) mayLoad(address, fragment string) bool {
	parsed, err := url.Parse(address + fragment)
	isWanted := func() bool { return err == nil && g.mayFollow != nil && g.mayFollow(parsed) }

	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.isPinned:
		return false
	case g.document == "":
	case g.document == address:
		g.reloads++
		return g.reloads <= maxReloads
	case g.follows < maxFollows && isWanted():
		g.follows++
	default:
		g.findings.setMovedTo(address + fragment)
		return false
	}
	g.document = address
	return true
}

// checkArrival notices a document that came without a request, as from a service worker.
func (g *guard) checkArrival(arrived *cdp.Frame) {
	g.mu.Lock()
	isExpected := g.document == "" || g.document == arrived.URL
	g.mu.Unlock()
	if isExpected || isWebURL(arrived.URL) && g.mayLoad(arrived.URL, arrived.URLFragment) {
		return
	}
	g.abort(errMovedOut)
}

func isWebURL(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}
