package engine

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// fakeNetwork opens no socket. Only site.test has a public address.
type fakeNetwork struct {
	// page is the answer for any path but /moved, which redirects to movedTo.
	page, movedTo string

	mu      sync.Mutex
	dialled []string
}

func (*fakeNetwork) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if host == "site.test" {
		return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
}

func (n *fakeNetwork) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialled = append(n.dialled, address)
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		if r, err := http.ReadRequest(bufio.NewReader(server)); err == nil && r.URL.Path == "/moved" {
			fmt.Fprint(server, "HTTP/1.0 302 Found\r\nLocation: "+n.movedTo+"\r\n\r\n")
		} else if err == nil {
			fmt.Fprint(server, "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n"+n.page)
		}
	}()
	return client, nil
}

// refusedByGuard harvests two seeds from a list, and returns the URLs that the guard has kept out.
func refusedByGuard(t *testing.T, network *fakeNetwork, browser config.BrowserUse) (refused []string) {
	t.Helper()
	ctx := t.Context()
	dir := testkit.Files{"seeds.txt": "http://site.test/\nlisted.test\n"}.Write(t, t.TempDir())
	options := config.Options{Archive: filepath.Join(dir, "archive"), SeedFiles: []string{filepath.Join(dir, "seeds.txt")}, Mode: config.ModeCrawl, Browser: browser}
	plan, err := config.NewPlan(options)
	testkit.Must(t, err)
	plan.Fetch.Network = network
	store, err := archivestore.Open(ctx, options.Archive)
	testkit.Must(t, err)
	defer store.Close()
	h, err := prepareHarvest(ctx, options, plan, store)
	testkit.Must(t, err)
	defer h.close()
	_, err = runWhole(ctx, h)
	testkit.Must(t, err)

	for line, err := range store.Log.Entries(ctx, 1, crawllog.ViewFates) {
		if testkit.Must(t, err); line.Cause == crawllog.CauseGuard && line.Fate == crawllog.FateLeftOut {
			refused = append(refused, line.URL)
		}
	}
	slices.Sort(refused)
	return refused
}

func TestNoListLinkOrRedirectLeadsToAPrivateAddress(t *testing.T) {
	network := &fakeNetwork{page: "<img src=/moved><img src=//inside.test/><img src=//0x7f.1/>", movedTo: "http://192.168.0.1/"}
	refused := refusedByGuard(t, network, config.BrowserNever)
	if got := fmt.Sprint(refused, slices.Compact(network.dialled)); got != "[http://127.0.0.1/ http://192.168.0.1/ http://inside.test/ https://listed.test/] [203.0.113.1:80]" {
		t.Errorf("refused and dialled: %s", got)
	}
}

func TestNoScriptLeadsToAPrivateAddress(t *testing.T) {
	testkit.Slow(t)
	testkit.Program(t, "chromium", "Debian's chromium")
	// A browser that went round the proxy would reach this server.
	local := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer local.Close()
	network := &fakeNetwork{movedTo: "http://moved.test/", page: `<script>
		const on = (host) => ["http:", "", host, ""].join(String.fromCharCode(47));
		for (const host of [atob("` + base64.StdEncoding.EncodeToString([]byte(local.Listener.Addr().String())) + `"), atob("aW5zaWRlLnRlc3Q=")]) {
			fetch(on(host));
			fetch(on(host), {method: "POST"});
		}
		fetch("moved");
	</script>`}
	refused := refusedByGuard(t, network, config.BrowserAuto)
	want := []string{local.URL + "/", "http://inside.test/", "http://moved.test/", "https://listed.test/"}
	if dialled := slices.Compact(network.dialled); !slices.Equal(refused, want) || !slices.Equal(dialled, []string{"203.0.113.1:80"}) {
		t.Errorf("refused %q and dialled %q, want %q and only the public address", refused, dialled, want)
	}
}
