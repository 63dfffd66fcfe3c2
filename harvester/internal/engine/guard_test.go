package engine

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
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
			fmt.Fprint(server, "HTTP/1.0 302 Found\r\nLocation: http://192.168.0.1/\r\n\r\n")
		} else if err == nil {
			fmt.Fprint(server, "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<img src=/moved><img src=//inside.test/><img src=//0x7f.1/>")
		}
	}()
	return client, nil
}

func TestNoListLinkOrRedirectLeadsToAPrivateAddress(t *testing.T) {
	ctx := t.Context()
	dir := testkit.Files{"seeds.txt": "http://site.test/\nlisted.test\n"}.Write(t, t.TempDir())
	options := config.Options{Archive: filepath.Join(dir, "archive"), SeedFiles: []string{filepath.Join(dir, "seeds.txt")}, Mode: config.ModeCrawl}
	plan, err := config.NewPlan(options)
	testkit.Must(t, err)
	network := &fakeNetwork{}
	plan.Fetch.Network = network
	store, err := archivestore.Open(ctx, options.Archive)
	testkit.Must(t, err)
	defer store.Close()
	h, err := prepareHarvest(ctx, options, plan, store)
	testkit.Must(t, err)
	defer h.close()
	_, err = runWhole(ctx, h)
	testkit.Must(t, err)

	var refused []string
	for line, err := range store.Log.Entries(ctx, 1, crawllog.ViewFates) {
		if testkit.Must(t, err); line.Cause == crawllog.CauseGuard && line.Fate == crawllog.FateLeftOut {
			refused = append(refused, line.URL)
		}
	}
	slices.Sort(refused)
	if got := fmt.Sprint(refused, slices.Compact(network.dialled)); got != "[http://127.0.0.1/ http://192.168.0.1/ http://inside.test/ https://listed.test/] [203.0.113.1:80]" {
		t.Errorf("refused and dialled: %s", got)
	}
}
