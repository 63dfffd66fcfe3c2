// Package browsertest opens pages in Debian's Chromium, which can reach only loopback.
//
// A tab fails the test that it was made for, so use it only from that test's
// goroutine. A subtest gets a tab of its own from NewTabFor.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// stepLimit ends a step that hangs. It allows for a very busy machine.
const stepLimit = time.Minute

// OnAPhone returns the context of a narrow tab that has loaded url.
func OnAPhone(tb testing.TB, url string) context.Context {
	tb.Helper()
	tab := start(tb, nil)
	testkit.Must(tb, chromedp.Do(tab, chromedp.EmulateViewport(375, 700)))
	Open(tab, tb, url)
	return tab
}

// Open loads a page in a tab.
func Open(tab context.Context, tb testing.TB, url string) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tab, stepLimit)
	defer cancel()
	testkit.Must(tb, chromedp.Do(ctx, chromedp.Navigate(url)))
	// Navigate returns early if the page before changes its own address just then, as replay's does.
	testkit.Eventually(tb, func() string {
		state, err := chromedp.Run(ctx, chromedp.Evaluate[string]("document.readyState"))
		if state != "complete" {
			return fmt.Sprintf("%s is %q, %v", url, state, err)
		}
		return ""
	})
}

// Evaluate returns the value of a script in a tab.
func Evaluate[T any](tab context.Context, tb testing.TB, script string) T {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tab, stepLimit)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	testkit.Must(tb, err)
	return value
}

// start runs a browser until the test ends, and returns its first tab. Names
// that match loopbackHosts resolve to 127.0.0.1, and no others resolve.
func start(tb testing.TB, loopbackHosts []string, flags ...chromedp.ExecAllocatorOption) context.Context {
	tb.Helper()
	common := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testkit.Program(tb, "chromium", "Debian's chromium")),
		chromedp.WSURLReadTimeout(stepLimit),
		chromedp.StartTimeout(stepLimit),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", resolverRules(loopbackHosts)),
		// UDP would pass by a proxy.
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-quic", true),
		// These undo chromedp's defaults where a reader's browser differs.
		chromedp.Flag("disable-popup-blocking", false),
		chromedp.Flag("disable-extensions", false),
	}
	flags = slices.Concat(chromedp.DefaultExecAllocatorOptions[:], common, flags)
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(tb.Context()), flags...)
	tb.Cleanup(stop)
	// chromedp's own model of the page complains about frames that change process.
	tab, closeTab := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	tb.Cleanup(closeTab)
	// The browser lives as long as the context of its first action.
	testkit.Must(tb, chromedp.Do(tab))
	return tab
}

func resolverRules(loopbackHosts []string) string {
	var rules []string
	for _, host := range loopbackHosts {
		rules = append(rules, "MAP "+host+" 127.0.0.1")
	}
	rules = append(rules, "MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1")
	return strings.Join(rules, ", ")
}
