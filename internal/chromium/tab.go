package chromium

import (
	"context"
	"errors"
	"fmt"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// A tab is the only page of a browser context.
type tab struct {
	// ctx is chromedp's.
	ctx       context.Context
	detach    context.CancelFunc
	browser   *browser
	contextID cdp.BrowserContextID
	session   *chromedp.Target
	top       *frame
}

// openTab returns a blank tab. A browser that cannot make one is killed.
func openTab(b *browser, proxyAddress, addedScript string) (*tab, error) {
	watchdog := time.AfterFunc(browserPatience, b.kill)
	defer watchdog.Stop()
	created, err := chromedp.CallBrowser(b.ctx, target.CreateBrowserContext, target.CreateBrowserContextParams{
		ProxyServer:     "http://" + proxyAddress,
		ProxyBypassList: noBypass,
	})
	if err != nil {
		b.kill()
		return nil, err
	}
	t := &tab{browser: b, contextID: created.BrowserContextID}
	t.ctx, t.detach = chromedp.NewContext(b.ctx,
		chromedp.WithExistingBrowserContext(t.contextID), chromedp.WithDetachOnCancel(), chromedp.WithRuntimeDisabled())
	if err := t.prepare(addedScript); err != nil {
		b.kill()
		t.detach()
		return nil, err
	}
	return t, nil
}

func (t *tab) prepare(addedScript string) error {
	if err := chromedp.Do(t.ctx); err != nil {
		return err
	}
	t.session = chromedp.FromContext(t.ctx).Target
	t.top = &frame{session: t.session, id: cdp.FrameID(t.session.TargetID)}
	watch := fmt.Sprintf("(%s)(%q)", watchScript, addedScript)
	return errors.Join(
		quieten(t.ctx, t.session),
		send(t.ctx, chromedp.FromContext(t.ctx).Browser, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
			Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: t.contextID, EventsEnabled: new(true),
		}),
		send(t.ctx, t.session, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
			Width: ViewportWidth, Height: ViewportHeight, ScreenWidth: ViewportWidth, ScreenHeight: ViewportHeight, DeviceScaleFactor: 1,
		}),
		send(t.ctx, t.session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}),
		send(t.ctx, t.session, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: watch}),
		// The first document's request logs in to the proxy, for the whole context.
		send(t.ctx, t.session, fetch.Enable, fetch.EnableParams{
			HandleAuthRequests: new(true),
			Patterns: []*fetch.RequestPattern{
				{URLPattern: "*", ResourceType: network.ResourceTypeDocument},
				{URLPattern: "*", ResourceType: network.ResourceTypeOther},
			},
		}),
	)
}

// quieten turns off the events that chromedp asks for, with which a page could fill this process's memory.
func quieten(ctx context.Context, session cdp.Session) error {
	return errors.Join(
		send(ctx, session, css.Disable, cdp.Empty{}),
		send(ctx, session, dom.Disable, cdp.Empty{}),
		send(ctx, session, log.Disable, cdp.Empty{}),
		send(ctx, session, network.Disable, cdp.Empty{}),
		send(ctx, session, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{}),
	)
}

// close ends the context with all its pages and workers, and asks none of them.
func (t *tab) close() {
	watchdog := time.AfterFunc(browserPatience, t.browser.kill)
	defer watchdog.Stop()
	_, err := chromedp.CallBrowser(t.browser.ctx, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: t.contextID})
	if err != nil {
		t.browser.kill()
	}
	t.detach()
}

func (t *tab) screenshot(ctx context.Context) ([]byte, error) {
	taken, err := cdp.Call(ctx, t.session, page.CaptureScreenshot, page.CaptureScreenshotParams{})
	return taken.Data, err
}

// send runs a command whose result does not matter.
func send[P, R any](ctx context.Context, session cdp.Session, command cdp.Command[P, R], params P) error {
	_, err := cdp.Call(ctx, session, command, params)
	return err
}
