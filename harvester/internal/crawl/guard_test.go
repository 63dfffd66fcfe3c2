package crawl_test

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

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/crawl"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/orders"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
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

type unobserved struct{}

func (unobserved) Notice(string)               {}
func (unobserved) Settled(archive.Fate, int64) {}
func (unobserved) Reconsidered()               {}
func (unobserved) Committed(archive.Activity)  {}
func (unobserved) Advanced(int, int)           {}

func TestNoListLinkOrRedirectLeadsToAPrivateAddress(t *testing.T) {
	ctx, dir, network := t.Context(), t.TempDir(), &fakeNetwork{}
	store, err := archive.Open(ctx, dir)
	testkit.Must(t, err)
	defer store.Close()
	writer, err := store.Begin(ctx, archive.Harvest{})
	testkit.Must(t, err)
	queue, err := frontier.Open(ctx, filepath.Join(dir, "queue"), false, nil)
	testkit.Must(t, err)
	defer queue.Close(true)
	fetcher := fetch.New(fetch.Options{Network: network, Spools: spool.NewPool(dir)})
	defer fetcher.Close()
	host, err := scope.ParseReach("host")
	testkit.Must(t, err)

	c := crawl.New(crawl.Rules{MayCrawl: true, Robots: crawl.Obey, HostsAtOnce: 2, Orders: orders.New(store, "", nil), Scope: scope.Scope{Reaches: []scope.Reach{host}}}, queue, fetcher, writer, unobserved{})
	for _, text := range []string{"http://site.test/", "listed.test"} {
		seed, err := seeds.Parse(text)
		testkit.Must(t, err)
		testkit.Must(t, c.Take(ctx, crawl.SeedLetter(seed, frontier.Usual, false)))
	}
	testkit.Must(t, c.Run(ctx))
	testkit.Must(t, writer.Close(ctx, "done"))

	var refused []string
	for line, err := range store.Log(ctx, 1, archive.ViewFates) {
		if testkit.Must(t, err); line.Cause == archive.CauseGuard && line.Fate == archive.FateLeftOut {
			refused = append(refused, line.URL)
		}
	}
	slices.Sort(refused)
	if got := fmt.Sprint(refused, slices.Compact(network.dialled)); got != "[http://127.0.0.1/ http://192.168.0.1/ http://inside.test/ https://listed.test/] [203.0.113.1:80]" {
		t.Errorf("refused and dialled: %s", got)
	}
}
