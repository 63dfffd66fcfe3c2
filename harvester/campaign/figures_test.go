package campaign_test

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/campaign"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/operator"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

// A town is a few sites whose pages meet every fate.
type town struct {
	*nation
	server *httptest.Server
	hosts  []string
	// pages has the links of each host's front page.
	pages map[string][]string
	// onRequest, if set, is called before each answer.
	onRequest atomic.Pointer[func(*http.Request)]
}

func newTown(t *testing.T, seed uint64) *town {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	w := &town{nation: &nation{t: t, dir: t.TempDir(), archive: t.TempDir()}, pages: map[string][]string{}}
	kinds := []string{"/page", "/page", "/page", "/same", "/moved", "/gone", "/forbidden", "/private/", "/large", "http://outside.test/"}
	for i := range 2 + random.IntN(3) {
		host := fmt.Sprintf("site%d.test", i)
		w.hosts = append(w.hosts, host)
		for link := range 8 + random.IntN(25) {
			w.pages[host] = append(w.pages[host], fmt.Sprint(kinds[random.IntN(len(kinds))], link))
		}
	}
	w.server = httptest.NewServer(w)
	t.Cleanup(w.server.Close)
	return w
}

func (w *town) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if notice := w.onRequest.Load(); notice != nil {
		(*notice)(r)
	}
	out.Header().Set("Content-Type", "text/html")
	switch strings.TrimRight(r.URL.Path, "0123456789") {
	case "/":
		for _, link := range w.pages[r.Host] {
			fmt.Fprintf(out, "<a href=%s>%s</a>", link, r.Host)
		}
	case "/robots.txt":
		fmt.Fprint(out, "User-agent: *\nDisallow: /private/\n")
	case "/page":
		fmt.Fprint(out, r.Host, r.URL.Path)
	case "/passing":
		if !slices.Contains(w.pages[r.Host], r.URL.Path) {
			http.NotFound(out, r)
		}
	case "/same":
		fmt.Fprint(out, "the same")
	case "/moved":
		http.Redirect(out, r, strings.Replace(r.URL.Path, "moved", "page", 1), http.StatusFound)
	case "/forbidden":
		http.Error(out, "not for you", http.StatusBadRequest)
	case "/large":
		if strings.HasSuffix(r.URL.Path, "4") { // it is then left out, and not cut off
			out.Header().Set("Content-Length", "12000")
		}
		fmt.Fprint(out, strings.Repeat("large ", 2000))
	default:
		http.NotFound(out, r)
	}
}

func (w *town) campaign(settings string, flags ...string) *campaign.Campaign {
	w.t.Helper()
	text := "name: town\nstrategy: selective\nmode: crawl\nmax-file-size: 5kB\nseeds: [http://" + strings.Join(w.hosts, "/, http://") + "/]\n" + settings
	return w.loadWith(text, append(flags, "delay=0", "connect-to=*="+w.server.Listener.Addr().String())...)
}

func (n *nation) public() *archive.Archive { return (*archive.Archive)(n.open().Handle()) }

func (n *nation) page(path string) string {
	n.t.Helper()
	handler, err := browse.New(n.public(), browse.Options{})
	testkit.Must(n.t, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	reply := testkit.Get(n.t, server.URL+path)
	if reply.Status != http.StatusOK {
		n.t.Fatalf("%s: status %d", path, reply.Status)
	}
	return reply.Body
}

func (n *nation) shown() control.Campaign {
	n.t.Helper()
	all, err := n.open().ShownCampaigns(n.t.Context())
	testkit.Must(n.t, err)
	return all[0]
}

func (c cell) number() int {
	n, _ := strconv.Atoi(string(c)) // a missing column counts as 0
	return n
}

// figuresOfLog works each figure out from the log's lines, by the manual's definitions.
func figuresOfLog(lines []row) map[string]int {
	figures := map[string]int{}
	hosts, seeds := map[string]bool{}, map[cell]bool{}
	for _, line := range lines {
		if u, err := url.Parse(string(line["url"])); err == nil && line["server"] != "" {
			hosts[u.Host] = true
			figures["requests"]++
		}
		fate := strings.ReplaceAll(string(line["fate"]), "-", "_")
		if fate == "consulted" || fate == "retried" {
			continue
		}
		figures[fate]++
		figures["urls"]++
		if slices.Contains([]string{"new", "changed", "unchanged", "truncated"}, fate) {
			figures["captured"]++
		}
		if line["digest"] != "" {
			figures["bytes"] += line["size"].number()
		}
		if line["rule"] == "seed" {
			seeds[line["url"]] = true
		}
	}
	figures["hosts"] = len(hosts)
	figures["seeds"] = len(seeds)
	return figures
}

var (
	liveFigure = regexp.MustCompile(`<dt>([^<]+)</dt><dd[^>]*>(?:<a href="([^"]+)">)?([\d,]+)[<]`)
	listedRow  = regexp.MustCompile(`<tr><td`)
)

// wantAgreement holds every place that shows a figure of the last harvest to its log. summary may be nil.
func (n *nation) wantAgreement(summary *campaign.Result) {
	n.t.Helper()
	want := figuresOfLog(n.report(report.Request{Name: "log"}))
	check := func(place, figure string, got int) {
		n.t.Helper()
		if got != want[figure] {
			n.t.Errorf("%s has %s %d, and the log %d", place, figure, got, want[figure])
		}
	}
	for name, figures := range map[string]string{
		"crawl":    "seeds hosts urls captured new changed unchanged truncated counted deleted missing failed left_out outstanding bytes",
		"overview": "hosts requests", "hosts": "captured counted bytes missing failed left_out outstanding", "fates": "urls bytes",
		"tld": "hosts captured counted bytes requests", "steps": "captured counted bytes", "request-bands": "hosts", "outstanding": "outstanding",
	} {
		rows := n.report(report.Request{Name: name})
		for figure := range strings.FieldsSeq(figures) {
			sum := 0
			for _, r := range rows {
				sum += r[figure].number()
			}
			check("report "+name, figure, sum)
		}
	}
	check("report seeds", "seeds", len(n.report(report.Request{Name: "seeds"})))
	for fate, name := range map[string]string{"failed": "failed", "missing": "failed", "truncated": "failed", "left-out": "left-out", "outstanding": "left-out"} {
		check("report "+name, strings.ReplaceAll(fate, "-", "_"), len(n.report(report.Request{Name: name, Fate: fate})))
	}

	round := n.shown().Rounds[0]
	for figure, got := range map[string]int64{
		"captured": round.Captured, "counted": round.Counted, "failed": round.Failed, "missing": round.Missing,
		"left_out": round.LeftOut, "bytes": round.Bytes, "outstanding": round.Queued,
	} {
		check("the status", figure, int(got))
	}
	labels := map[string]string{"captured": "captured", "counted": "counted", "failed": "failed", "not found": "missing", "missing": "missing", "left out": "left_out", "queued": "outstanding"}
	for _, path := range []string{"/campaigns", fmt.Sprint("/reports/", round.Harvest)} {
		met := 0
		for _, match := range liveFigure.FindAllStringSubmatch(n.page(path), -1) {
			figure, isKnown := labels[strings.ToLower(match[1])]
			if !isKnown {
				continue
			}
			met++
			check(path, figure, cell(strings.ReplaceAll(match[3], ",", "")).number())
			if match[2] != "" {
				check(match[2], figure, len(listedRow.FindAllString(n.page(html.UnescapeString(match[2])), -1)))
			} else if figure == "failed" && want[figure] > 0 {
				n.t.Errorf("on %s the failures are no link", path)
			}
		}
		if met < 4 {
			n.t.Errorf("%s shows only %d figures", path, met)
		}
	}

	if summary == nil {
		return
	}
	for figure, got := range map[string]int{
		"new": summary.New, "changed": summary.Changed, "unchanged": summary.Unchanged, "truncated": summary.Truncated, "counted": summary.Counted,
		"deleted": summary.Deleted, "missing": summary.Missing, "failed": summary.Failed, "left_out": summary.LeftOut,
		"outstanding": summary.Outstanding, "bytes": int(summary.Bytes),
	} {
		check("the summary", figure, got)
	}
}

// everything returns all reports of all harvests, and why for each URL of the last.
func (n *nation) everything() string {
	n.t.Helper()
	var out bytes.Buffer
	a := n.public()
	for _, run := range n.report(report.Request{Name: "harvests"}) {
		for _, name := range []string{report.All, "log"} {
			testkit.Must(n.t, report.Write(n.t.Context(), &out, a, report.Request{Name: name, Harvest: int64(run["harvest"].number()), Format: report.JSON}))
		}
	}
	for _, line := range n.report(report.Request{Name: "log"}) {
		testkit.Must(n.t, report.Why(n.t.Context(), &out, a, string(line["url"]), 0))
	}
	status := n.shown()
	fmt.Fprintln(&out, status.Name, status.State, status.Rounds[0].Captured, status.Rounds[0].LastWhole)
	return out.String()
}

func TestEveryFigureAgreesWithTheLogAndSurvivesInTheWARCs(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newTown(t, seed)
			settings := []string{"", "steps: [4, 9]", "robots: ignore"}[seed%3]
			flags := []string{fmt.Sprint("dry-run=", seed == 4)}

			ctx, interrupt := context.WithCancel(t.Context())
			var requests atomic.Uint64
			w.onRequest.Store(new(func(*http.Request) {
				if requests.Add(1) == 7+seed {
					interrupt()
				}
			}))
			if err := w.tryRun(ctx, w.campaign(settings, flags...)); err == nil || !w.results[0].Unfinished {
				t.Fatalf("the harvest was not interrupted: %v, %+v", err, w.results)
			}
			w.wantAgreement(&w.results[0])
			w.wantTable("crawl", "state", "stopped")

			w.run(w.campaign(settings, flags...))
			w.wantAgreement(nil) // its summary is of the second run alone
			w.wantTable("crawl", "state runs", "finished 2")

			w.order(control.Order{Kind: control.OrderBlock, Site: w.hosts[1]})
			w.pages[w.hosts[0]] = append(w.pages[w.hosts[0]], "/page99", "/forbidden99")
			w.wantAgreement(new(w.run(w.campaign(settings, flags...))))

			restored := &nation{t: t, archive: t.TempDir()}
			testkit.Must(t, os.CopyFS(restored.archive+"/warcs", os.DirFS(w.archive+"/warcs")))
			if got, want := restored.everything(), w.everything(); got != want {
				t.Errorf("from the WARC files alone:\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestAPausedAStoppedAndADryCampaignAreShownAsSuch(t *testing.T) {
	t.Parallel()
	w := newTown(t, 1)
	w.onRequest.Store(new(func(*http.Request) { time.Sleep(200 * time.Millisecond) }))
	await := func(state control.CampaignState) {
		t.Helper()
		testkit.Eventually(t, func() string {
			all, err := w.open().Campaigns.All(t.Context())
			if len(all) == 0 || all[0].State != state || all[0].Rounds[0].Captured == 0 {
				return fmt.Sprintf("the campaign is not %s: %+v, %v", state, all, err)
			}
			return ""
		})
	}
	wantIdle := func(state string) {
		t.Helper()
		w.wantTable("crawl", "state", state)
		w.wantTable("harvests", "state", state)
		if round := w.shown().Rounds[0]; round.State() != state || round.URLRate != 0 || round.Running || !round.Next.IsZero() {
			t.Errorf("a %s campaign has the round %+v", state, round)
		}
		if page := w.page("/campaigns"); strings.Contains(page, "a second") || strings.Contains(page, "next is due") || !strings.Contains(page, ": "+state) {
			t.Errorf("the live page of a %s campaign:\n%s", state, page)
		}
		if page := w.page("/"); !strings.Contains(page, "<td>"+state+"</td>") {
			t.Errorf("the home page with a %s campaign:\n%s", state, page)
		}
	}
	end := w.start(w.campaign("schedule: daily"))
	await(control.CampaignRunning)
	w.wantTable("crawl", "state", "running")
	w.order(control.Order{Kind: control.OrderPause})
	await(control.CampaignPaused)
	wantIdle("paused")

	w.order(control.Order{Kind: control.OrderStop})
	testkit.Must(t, end(false))
	wantIdle("stopped")
	w.order(control.Order{Kind: control.OrderResume}) // it lifts the pause for the next start
	if _, err := operator.Give(t.Context(), w.open(), control.Order{Kind: control.OrderResume}); err == nil || !strings.Contains(err.Error(), "resume cannot start it") {
		t.Errorf("resuming a stopped campaign: %v", err)
	}

	dry := newTown(t, 1)
	result := dry.run(dry.campaign("schedule: daily", "dry-run=true"))
	dry.wantTable("crawl", "of captured unique_documents counted", fmt.Sprint("town-dry-run, dry run 0 0 ", result.Counted))
	if page := dry.page("/campaigns"); strings.Contains(page, "Captured") || strings.Contains(page, "next is due") || !strings.Contains(page, ">dry run<") {
		t.Errorf("the live page of a dry run:\n%s", page)
	}
}

func TestSeedsAreWhatTheUserGave(t *testing.T) {
	n := startNation(t, 220, simweb.Nation{TLD: "nz", Largest: 10})
	var names []string
	for s := range n.Sites() {
		if _, exists := n.Address(s.Domain); exists && s.Standing == simweb.Registered && !s.Locked && len(names) < 125 && !slices.Contains(names, s.Domain) {
			names = append(names, s.Domain)
		}
	}
	for i := range 33 {
		names = append(names, fmt.Sprintf("sheaf-sim-gone-%d.nz", i))
	}
	testkit.Files{"given.txt": strings.Join(names, "\n")}.Write(t, n.dir)
	n.FixFaults()
	result := n.run(n.load("name: nz\nstrategy: snapshot\nmode: crawl\ndepth: front-page\nseeds: given.txt"))

	n.wantTable("crawl", "seeds seeds_reached seeds_failed failed", "158 125 33 33")
	variants := n.table("variants", "variant fate")
	n.wantTable("crawl", "variants", fmt.Sprint(len(variants)))
	if !slices.Contains(variants, "http://www.sheaf-sim-gone-0.nz/ left-out") && !slices.Contains(variants, "https://www.sheaf-sim-gone-0.nz/ left-out") {
		t.Errorf("the variants are %q", variants)
	}
	n.wantTable("overview", "invalid_hosts", "33")
	n.wantAgreement(&result)
	var given []string
	for _, seed := range n.table("seeds", "seed") {
		u, err := url.Parse(seed)
		testkit.Must(t, err)
		given = append(given, u.Host)
	}
	slices.Sort(given)
	if slices.Sort(names); !slices.Equal(given, names) {
		t.Errorf("report seeds has %q, want %q", given, names)
	}
}

func TestASeedThatWasMetAsAVariantIsStillASeed(t *testing.T) {
	n := startNation(t, 20, simweb.Nation{TLD: "nz", Largest: 10})
	s := n.site(func(s simweb.Site) bool {
		return slices.Contains(s.Names, s.Domain) && slices.Contains(s.Names, "www."+s.Domain) && !s.Locked
	})
	n.run(n.load("name: nz\nstrategy: snapshot\nmode: crawl\ndepth: front-page\nseeds: [" + s.Domain + ", www." + s.Domain + "]"))
	n.wantTable("crawl", "seeds seeds_reached seeds_failed", "2 2 0")
	n.wantTable("seeds", "seed", front(s.Domain), front("www."+s.Domain))
}

func TestCompareGoesByWholeRounds(t *testing.T) {
	t.Parallel()
	w := newTown(t, 2)
	home := front(w.hosts[0])
	harvest := func(o harvester.Options) {
		t.Helper()
		o.Archive, o.Mode, o.AllowPrivate, o.ConnectTo = w.archive, "crawl", true, []string{"*=" + w.server.Listener.Addr().String()}
		_, err := harvester.Run(t.Context(), o)
		testkit.Must(t, err)
	}
	w.pages[w.hosts[0]] = []string{"/page1", "/page2", "/passing3", "/large4"}
	whole := harvester.Options{URLs: []string{home}, MaxFileSize: 5000}
	two := harvester.Options{URLs: []string{home + "page1", home + "page2"}, MaxHops: new(0)}
	harvest(whole)
	harvest(harvester.Options{Patch: 1})
	harvest(two)
	var out bytes.Buffer
	if err := report.Write(t.Context(), &out, w.public(), report.Request{Name: "compare"}); err == nil || !strings.Contains(err.Error(), "does not have two complete rounds") {
		t.Errorf("with one whole round: %v\n%s", err, &out)
	}

	w.pages[w.hosts[0]] = []string{"/page1", "/page2", "/page5", "/large4"}
	const columns = "harvest against new changed unchanged gone"
	harvest(whole)
	w.wantTable("compare", columns, "4 1 1 1 3 1") // the large file is left out, but is not gone
	harvest(harvester.Options{Patch: 4})
	w.wantTable("compare", columns, "4 1 1 1 4 1")
	two.URLs[1] = home + "page5"
	harvest(two)
	w.wantTable("compare", columns, "4 1 1 1 4 1")
}

func TestWhyGivesTheTrueReason(t *testing.T) {
	t.Parallel()
	w := newTown(t, 3)
	w.hosts = []string{"site0.test", "www.site1.test"}
	w.order(control.Order{Kind: control.OrderBlock, Site: "site1.test"})
	w.run(w.campaign(""))
	other := newTown(t, 3)
	other.hosts = []string{"elsewhere.test"}
	other.run(other.campaign(""))
	a := w.public()
	_, err := a.Import(t.Context(), testkit.WARCFiles(t, other.archive)[0], archive.ImportOptions{Collection: "gift"})
	testkit.Must(t, err)

	for typed, want := range map[string]string{
		"http://www.site1.test/":     "left-out: site1.test is blocked by order 1",
		"http://site1.test/":         "left-out: site1.test is blocked by order 1",
		"site1.test":                 "left-out: site1.test is blocked by order 1",
		"https://site1.test/deep":    "site1.test is blocked by order 1, since",
		"www.site1.test/deep":        "site1.test is blocked by order 1, since",
		"http://elsewhere.test/":     "It was imported into the collection gift",
		"www.elsewhere.test":         "It was imported into the collection gift",
		"https://www.site0.test/":    "It is a seed.",
		"http://site0.test/unlinked": "no captured page links to it",
	} {
		var out strings.Builder
		if err := report.Why(t.Context(), &out, a, typed, 0); !strings.Contains(out.String()+fmt.Sprint(err), want) {
			t.Errorf("why %s: no %q in:\n%s%v", typed, want, &out, err)
		}
	}
}

func TestNoReportNamesAClosedURL(t *testing.T) {
	t.Parallel()
	w := newTown(t, 0)
	w.hosts = []string{"site0.test", "secret.test"}
	w.pages = map[string][]string{
		"site0.test":  {"/moved7", "/forbidden7", "/same7", "/same8", "/gone1"},
		"secret.test": {"http://site0.test/forbidden2", "http://site0.test/page3"},
	}
	w.order(control.Order{Kind: control.OrderTrap, Value: `^http://site0\.test/page7$x`})
	w.order(control.Order{Kind: control.OrderSlow, Site: "secret.test", Value: "1ms"})
	w.run(w.campaign(""))
	before := w.table("crawl", "seeds captured failed")
	a := w.public()
	closed := []string{"secret.test", "site0.test/page7", "site0.test/forbidden7", "site0.test/same7"}
	for _, address := range closed {
		target, err := access.ParseTarget(address)
		testkit.Must(t, err)
		testkit.Must(t, access.Close(t.Context(), a, access.Decision{Target: target, Reason: "a test"}))
	}

	var out bytes.Buffer
	for _, format := range []report.Format{report.Text, report.JSON, report.HTML} {
		for _, name := range []string{report.All, "log"} {
			testkit.Must(t, report.Write(t.Context(), &out, a, report.Request{Name: name, Format: format}))
		}
	}
	for _, typed := range append(closed, "site0.test/moved7", "site0.test/same8", "site0.test/forbidden2", "site0.test/page3") {
		testkit.Must(t, report.Why(t.Context(), &out, a, typed, 0))
	}
	for _, path := range []string{"/", "/campaigns", "/reports/1", "/reports/1/failed", "/reports/1/seeds"} {
		out.WriteString(w.page(path))
	}
	notice := "name: town\nstrategy: selective\norganisation: A library\nemail: a@library.example\nseeds: [{url: secret.test, robots: ignore}]"
	testkit.Must(t, w.loadWith(notice).WriteNotice(&out))
	for line := range strings.Lines(strings.ReplaceAll(out.String(), `\`, "")) {
		if slices.ContainsFunc(closed, func(address string) bool { return strings.Contains(line, address) }) {
			t.Errorf("a closed URL is named: %s", line)
		}
	}
	w.wantTable("crawl", "seeds captured failed", before...)
	w.wantTable("failed", "url via", "http://site0.test/forbidden2 (closed)", "http://site0.test/gone1 http://site0.test/")
}
