package campaign_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/harvester/campaign"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/operator"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

const delay = 2 * time.Millisecond

// A nation is a simulated web, with a folder for its files and an archive.
type nation struct {
	*simweb.Web
	t            *testing.T
	dir, archive string
	pulled       map[string]bool

	mu      sync.Mutex
	notices []string
	results []campaign.Result
}

func startNation(t *testing.T, hosts int, shape simweb.Nation) *nation {
	t.Helper()
	if testing.Short() && hosts > 70 && shape.Largest > 40 {
		t.Skip("harvests thousands of URLs")
	}
	t.Parallel()
	web, err := simweb.Start(t.Context(), simweb.Config{Seed: 1, Hosts: hosts, Nation: &shape, Record: true, Delay: delay, Latency: 3 * time.Millisecond})
	testkit.Must(t, err)
	n := &nation{Web: web, t: t, dir: t.TempDir(), archive: t.TempDir()}
	t.Cleanup(func() {
		if testkit.Must(t, web.Close()); web.Tally().Breaches > 0 {
			t.Errorf("%d breaches of politeness: %q", web.Tally().Breaches, web.Breaches())
		}
	})
	testkit.Must(t, web.WriteFiles(n.dir))
	return n
}

// example returns one of the example files, with pairs of old and new text replaced.
func example(t *testing.T, name string, changes ...string) string {
	t.Helper()
	text := testkit.ReadFile(t, testkit.Root(t), "examples", name)
	for pair := range slices.Chunk(changes, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("%s has no %q", name, pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// load takes further flags as NAME=VALUE.
func (n *nation) load(text string, flags ...string) *campaign.Campaign {
	n.t.Helper()
	return n.loadWith(text, append([]string{"dns=" + n.NameServer(), fmt.Sprint("connect-to=*=:", n.Port())}, flags...)...)
}

// loadWith needs no simulated web: its flags say where to connect.
func (n *nation) loadWith(text string, flags ...string) *campaign.Campaign {
	n.t.Helper()
	var overrides []campaign.Override
	for _, flag := range append([]string{"archive=" + n.archive, "allow-private=true", "delay=" + delay.String(), "min-free-space=1MB"}, flags...) {
		name, value, _ := strings.Cut(flag, "=")
		overrides = append(overrides, campaign.Override{Name: name, Value: value})
	}
	c, err := campaign.Load(filepath.Join(testkit.Files{"campaign.yaml": text}.Write(n.t, n.dir), "campaign.yaml"), overrides...)
	testkit.Must(n.t, err)
	return c
}

func (n *nation) tryRun(ctx context.Context, campaigns ...*campaign.Campaign) error {
	return campaign.Run(ctx, campaign.Observer{
		Notice: func(text string) { n.locked(func() { n.notices = append(n.notices, text) }) },
		Ended:  func(r campaign.Result) { n.locked(func() { n.results = append(n.results, r) }) },
	}, campaigns...)
}

func (n *nation) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

// run returns the last result.
func (n *nation) run(campaigns ...*campaign.Campaign) (last campaign.Result) {
	n.t.Helper()
	testkit.Must(n.t, n.tryRun(n.t.Context(), campaigns...))
	if len(n.results) > 0 {
		last = n.results[len(n.results)-1]
	}
	return last
}

// start runs campaigns beside the test. end waits for them, and with interrupt makes them end.
func (n *nation) start(campaigns ...*campaign.Campaign) (end func(interrupt bool) error) {
	ctx, cancel := context.WithCancel(n.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- n.tryRun(ctx, campaigns...) }()
	wait := sync.OnceValue(func() error { return <-ended })
	end = func(interrupt bool) error {
		if interrupt {
			cancel()
		}
		return wait()
	}
	n.t.Cleanup(func() {
		cancel()
		_ = wait() // a test that cares has looked
	})
	return end
}

func (n *nation) rounds(name, site string) (ended []campaign.Result) {
	n.locked(func() {
		ended = slices.DeleteFunc(slices.Clone(n.results), func(r campaign.Result) bool { return r.Campaign != name || r.Site != site })
	})
	return ended
}

func (n *nation) awaitRounds(name, site string, count int) {
	n.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); len(n.rounds(name, site)) < count; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			n.t.Fatalf("%s %s has had %d rounds, want %d", name, site, len(n.rounds(name, site)), count)
		}
	}
}

func (n *nation) said(text string) (found bool) {
	n.locked(func() { found = strings.Contains(strings.Join(n.notices, "\n"), text) })
	return found
}

func (n *nation) open() *archivestore.Archive {
	n.t.Helper()
	a, err := archivestore.Open(n.t.Context(), n.archive)
	testkit.Must(n.t, err)
	n.t.Cleanup(func() { testkit.Must(n.t, a.Close()) })
	return a
}

func (n *nation) order(o control.Order) control.Order {
	n.t.Helper()
	o.Reason = "a test"
	given, err := operator.Give(n.t.Context(), n.open(), o)
	testkit.Must(n.t, err)
	return given[0]
}

// A row of a report has each cell as its JSON has it, without quotes.
type row map[string]cell

type cell string

func (c *cell) UnmarshalJSON(text []byte) error {
	*c = cell(strings.Trim(string(text), `"`))
	return nil
}

func (n *nation) report(r report.Request) (rows []row) {
	n.t.Helper()
	var out bytes.Buffer
	r.Format = report.JSON
	testkit.Must(n.t, report.Write(n.t.Context(), &out, (*archive.Archive)(n.open().Handle()), r))
	text := out.String()
	if text[0] == '{' {
		text = "[" + text + "]"
	}
	testkit.Must(n.t, json.Unmarshal([]byte(text), &rows))
	return rows
}

// table returns some columns of the latest harvest's report, as sorted lines.
func (n *nation) table(name, columns string) (lines []string) {
	n.t.Helper()
	for _, r := range n.report(report.Request{Name: name, Sample: filepath.Join(n.dir, "sample.txt")}) {
		var cells []string
		for column := range strings.FieldsSeq(columns) {
			cells = append(cells, string(r[column]))
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	slices.Sort(lines)
	return lines
}

func (n *nation) wantTable(name, columns string, want ...string) {
	n.t.Helper()
	if got := n.table(name, columns); !slices.Equal(got, slices.Sorted(slices.Values(want))) || len(want) == 0 {
		n.t.Errorf("report %s, columns %s:\n got %q\nwant %q", name, columns, got, slices.Sorted(slices.Values(want)))
	}
}

// stored returns the URLs of which the WARC files have a capture that is no error, and no redirect to www.
func (n *nation) stored() map[string]bool {
	n.t.Helper()
	urls := map[string]bool{}
	for _, r := range testkit.Records(n.t, n.archive) {
		isError := strings.HasPrefix(r.Block, "HTTP/1.1 4") || strings.HasPrefix(r.Block, "HTTP/1.1 5")
		isSignpost := strings.HasPrefix(r.Block, "HTTP/1.1 301") && !strings.Contains(r.URL(), "/old/")
		if !isError && !isSignpost && r.Type() != "request" && r.Type() != "metadata" {
			urls[r.URL()] = true
		}
	}
	return urls
}

func heldOf(stored map[string]bool, s simweb.Site) (held int) {
	for _, r := range s.Resources {
		if slices.ContainsFunc(s.Names, func(name string) bool { return stored["http://"+name+r.Path] }) {
			held++
		}
	}
	return held
}

// wantWhole wants all of each site that is wanted, and nothing of the others.
func (n *nation) wantWhole(isWanted func(simweb.Site) bool) {
	n.t.Helper()
	stored := n.stored()
	for s := range n.Sites() {
		if held := heldOf(stored, s); isWanted(s) && held != len(s.Resources) || !isWanted(s) && held > 0 {
			n.t.Errorf("%s (wanted: %t): %d of %d URLs are held", s.Home, isWanted(s), held, len(s.Resources))
		}
	}
}

func isNational(s simweb.Site) bool { return s.Standing != simweb.Foreign && !s.Locked }

func (n *nation) site(fits func(simweb.Site) bool) simweb.Site {
	n.t.Helper()
	for s := range n.Sites() {
		if fits(s) {
			return s
		}
	}
	n.t.Fatal("the nation has no such site")
	return simweb.Site{}
}

// listed returns the hosts in one of the nation's lists.
func (n *nation) listed(file string) []string {
	return strings.Fields(strings.NewReplacer("http://", "", "/", "").Replace(testkit.ReadFile(n.t, n.dir, file)))
}
