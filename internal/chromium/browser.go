package chromium

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
)

// browserPatience ends a command that the browser itself does not answer. It allows for a very busy machine.
const browserPatience = time.Minute

// A browser is a running Chromium, which is driven through a pipe.
type browser struct {
	// ctx is chromedp's. It ends when the browser does.
	ctx         context.Context
	kill        context.CancelFunc
	home        *home
	certificate *certificate
	watching    sync.WaitGroup

	// The pool's lock guards these.
	visits    int
	openPages int
}

func startBrowser(ctx context.Context, options Options) (*browser, error) {
	path, err := Find(options.Path)
	if err != nil {
		return nil, err
	}
	certificate, err := newCertificate()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotStart, err)
	}
	home, err := newHome()
	if err != nil {
		return nil, fmt.Errorf("%w: making its temporary folder: %w", ErrCannotStart, err)
	}

	flags := append(fixedFlags(),
		chromedp.ExecPath(path),
		chromedp.StartTimeout(browserPatience),
		chromedp.UserDataDir(filepath.Join(home.dir, "profile")),
		chromedp.Flag("ignore-certificate-errors-spki-list", certificate.keyDigest),
	)
	flags = append(flags, home.processOptions()...)
	if options.UserAgent != "" {
		flags = append(flags, chromedp.UserAgent(options.UserAgent))
	}
	allocator, kill := chromedp.NewExecAllocator(context.Background(), flags...)
	// chromedp's own model of a page complains about frames that change process.
	first, _ := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	b := &browser{ctx: first, kill: kill, home: home, certificate: certificate}

	keep := context.AfterFunc(ctx, kill)
	_, err = chromedp.Targets(first)
	keep()
	if err == nil {
		b.watching.Go(b.watchMemory)
		return b, nil
	}
	_ = b.stop() // the failure to start says more
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, explainStartFailure(path, err.Error())
}

func explainStartFailure(path, output string) error {
	advice := "check that it is Chromium or Chrome, and that an unprivileged user may run it"
	if strings.Contains(output, "sandbox") || strings.Contains(output, "namespace") {
		advice = "Sheaf runs it only in its sandbox: allow unprivileged user namespaces, or install the package chromium-sandbox"
	}
	output = strings.Join(strings.Fields(output), " ")
	return fmt.Errorf("%w: %s: %.400s; %s", ErrCannotStart, path, output, advice)
}

func (b *browser) isDead() bool {
	select {
	case <-chromedp.FromContext(b.ctx).Browser.LostConnection:
		return true
	default:
		return b.ctx.Err() != nil
	}
}

// stop ends the browser and removes its files.
func (b *browser) stop() error {
	b.kill()
	b.watching.Wait()
	return b.home.remove()
}

// disabledFeatures make requests that no page asked for, or cost time for nothing.
var disabledFeatures = []string{
	"AimEnabled", "AutofillServerCommunication", "BackForwardCache", "CertificateTransparencyComponentUpdater",
	"CompressionDictionaryTransport", "DialMediaRouteProvider", "DnsOverHttps", "GlobalMediaControls",
	"HttpsFirstBalancedMode", "HttpsFirstBalancedModeAutoEnable", "HttpsFirstModeIncognito", "HttpsUpgrades",
	"LensOverlay", "MediaRouter", "NetworkErrorLogging", "NetworkTimeServiceQuerying", "OptimizationHints",
	"PaintHolding", "PreconnectToSearch", "Prerender2", "Reporting", "SpareRendererForSitePerProcess", "Translate",
	"WebRtcHideLocalIpsWithMdns",
	// These load the address bar for each window, which takes longer than a simple page.
	"PreloadTopChromeWebUI", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIOmniboxPopup",
}

func fixedFlags() []chromedp.ExecAllocatorOption {
	flags := []chromedp.ExecAllocatorOption{
		// Unless it is told this, chromedp turns the sandbox off for root.
		chromedp.Flag("no-sandbox", false),

		// Outside a visit's context the proxy has no address, and no name resolves anywhere.
		chromedp.ProxyServer("http://nowhere.invalid:1"),
		chromedp.Flag("proxy-bypass-list", noBypass),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// UDP would pass by a proxy. Chrome and its headless shell name the policy differently.
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-features", strings.Join(disabledFeatures, ",")),

		chromedp.Flag("autoplay-policy", "no-user-gesture-required"),
		chromedp.Flag("force-color-profile", "srgb"),
		chromedp.Flag("js-flags", "--max-old-space-size=1024"),
		chromedp.Flag("password-store", "basic"),
		chromedp.WindowSize(ViewportWidth, ViewportHeight),
	}
	for _, name := range []string{
		"headless", "hide-scrollbars", "mute-audio", "no-first-run", "no-default-browser-check", "no-pings",
		"use-mock-keychain", "deny-permission-prompts", "metrics-recording-only", "disable-quic", "disable-gpu",
		"disable-background-networking", "disable-background-timer-throttling", "disable-backgrounding-occluded-windows",
		"disable-breakpad", "disable-client-side-phishing-detection", "disable-component-extensions-with-background-pages",
		"disable-component-update", "disable-default-apps", "disable-dev-shm-usage", "disable-domain-reliability",
		"disable-extensions", "disable-field-trial-config", "disable-hang-monitor", "disable-renderer-backgrounding",
		"disable-smooth-scrolling", "disable-sync",
	} {
		flags = append(flags, chromedp.Flag(name, true))
	}
	return flags
}

// removeWhenUnused removes a folder in which a browser's last processes may still be writing.
func removeWhenUnused(dir string) error {
	const attempts = 100
	var err error
	for range attempts {
		err = os.RemoveAll(dir)
		if err == nil {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("removing the browser's temporary folder: %w", err)
}
