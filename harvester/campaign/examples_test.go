package campaign_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

var shopTrap = control.Order{Kind: control.OrderTrap, Value: `/shop/\d+`}

func TestAustralia(t *testing.T) {
	n := startNation(t, 130, simweb.Nation{TLD: "au", Largest: 120, Film: 100_000_001, Cooperating: 0.15})
	n.order(shopTrap)
	n.run(n.load(example(t, "australia-2005.yaml")))

	// A host below an excluded domain is excluded too.
	excluded := n.listed("excluded.txt")
	n.wantWhole(func(s simweb.Site) bool { return isNational(s) && !slices.Contains(excluded, s.Domain) })
	requests := n.Requests()
	for _, r := range requests {
		if slices.Contains(excluded, weburl.Domain(r.Host)) || strings.HasPrefix(r.Target, "/shop/") {
			t.Errorf("%s%s was asked for", r.Host, r.Target)
		}
	}
	n.wantTrafficReports(requests)
	var films, residents, candidates, locked []string
	for s := range n.Sites() {
		switch address, _ := n.Address(s.Home); {
		case s.HasFilm:
			films = append(films, s.Domain)
		case s.Standing == simweb.Resident:
			residents = append(residents, s.Home+" AU")
		case s.Standing == simweb.Foreign:
			candidates = append(candidates, fmt.Sprint(s.Home, " ", s.Links, " US ", s.Language, " ", address.Addr()))
		case s.Locked:
			locked = append(locked, s.Domain)
		}
	}
	n.wantTable("geoip", "host country", residents...)
	n.wantTable("candidates", "host links country language address", candidates...)
	n.wantDomains("too-large", "url", films)
	n.wantDomains("passwords", "example", locked)

	// Every other URL of the sample is held, under one of its site's names.
	sample, unheld := n.table("sample", "url"), 0
	for _, address := range sample {
		if domain := domainOf(address); slices.Contains(excluded, domain) || slices.Contains(locked, domain) {
			unheld++
		}
	}
	n.wantTable("coverage", "urls covered", fmt.Sprint(len(sample), len(sample)-unheld))
}

func domainOf(address string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(address, "http://"), "/")
	return weburl.Domain(host)
}

func (n *nation) wantDomains(name, column string, want []string) {
	n.t.Helper()
	var got []string
	for _, address := range n.table(name, column) {
		got = append(got, domainOf(address))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(slices.Compact(got), want) || len(want) == 0 {
		n.t.Errorf("report %s names the domains %q, want %q", name, got, want)
	}
}

func TestAustraliasPrioritiesDecideWhoWaits(t *testing.T) {
	testkit.Slow(t)
	n := startNation(t, 40, simweb.Nation{TLD: "au", Largest: 40})
	n.order(shopTrap)
	n.run(n.load(example(t, "australia-2005.yaml"), "hosts-at-once=1", "mode=crawl"))
	rankOf := map[string]int{}
	for i, list := range []string{"hosts.txt", "large.txt", "government.txt"} {
		for _, host := range n.listed(list) {
			rankOf[weburl.Domain(host)] = []int{2, 3, 1}[i]
		}
	}
	var ranks []int
	for _, r := range n.Requests() {
		if rank := rankOf[weburl.Domain(r.Host)]; rank != 0 {
			ranks = append(ranks, rank)
			delete(rankOf, weburl.Domain(r.Host))
		}
	}
	if got := slices.Compact(ranks); !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("domains were begun in the order of ranks %v, want high, usual, low", got)
	}
}

// The limits are a hundredth of New Zealand's.
func TestNewZealand(t *testing.T) {
	n := startNation(t, 130, simweb.Nation{TLD: "nz", Largest: 250, Cooperating: 0.1, IgnoredRobots: true})
	n.run(n.load(example(t, "new-zealand-2010.yaml", "10000", "100", "50000", "500")))

	requests, stored, limited := n.Requests(), n.stored(), map[string]string{}
	for _, r := range n.report(report.Request{Name: "review"}) {
		if limited[string(r["domain"])] = string(r["shapes"]); r["limit"] != r["urls"]+" URLs" {
			t.Errorf("%s had %s URLs at its limit of %s", r["domain"], r["urls"], r["limit"])
		}
	}
	asked := map[string]int{}
	for _, r := range requests {
		if !isProbe(r) && r.Target != "/robots.txt" {
			asked[weburl.Domain(r.Host)]++
		}
	}
	for s := range n.Sites() {
		limit := 100
		if slices.ContainsFunc([]string{".govt.nz", ".ac.nz", ".school.nz"}, func(suffix string) bool { return strings.HasSuffix(s.Domain, suffix) }) {
			limit = 500
		}
		shapes, isLimited := limited[s.Domain]
		isAliased := slices.ContainsFunc(s.Names, func(name string) bool { return weburl.Domain(name) != s.Domain })
		switch {
		case asked[s.Domain] > limit+map[bool]int{true: 1}[s.Cooperates]: // another name may take the last place while a pull asks
			t.Errorf("%s was asked for %d URLs, over its limit of %d", s.Domain, asked[s.Domain], limit)
		case s.Trap == simweb.Shop && !strings.Contains(shapes, s.Domain+"/shop/{n}"):
			t.Errorf("the review of %s has the shapes %q, want its shop", s.Domain, shapes)
		case isNational(s) && !isLimited && !isAliased && heldOf(stored, s) != len(s.Resources):
			t.Errorf("%s is not on the review list, but only %d of its %d URLs are held", s.Home, heldOf(stored, s), len(s.Resources))
		}
	}
	if _, found := limited["sheaf-sim-2.co.nz"]; !found || limited["sheaf-sim-0.govt.nz"] != "" {
		t.Errorf("of two sites of 250 URLs, the company's should be on the review list and the government's not: %v", slices.Sorted(maps.Keys(limited)))
	}
	n.wantTrafficReports(requests)

	var dead []string
	for _, domain := range n.listed("domains.txt") {
		if strings.Contains(domain, "gone") {
			dead = append(dead, domain)
		}
	}
	got := slices.DeleteFunc(n.table("invalid-hosts", "host"), func(host string) bool { _, isLimited := limited[weburl.Domain(host)]; return isLimited })
	if slices.Sort(dead); !slices.Equal(got, dead) {
		t.Errorf("the invalid hosts are\n%q, want\n%q", got, dead)
	}
	disallowed := len(slices.DeleteFunc(requests, func(r simweb.Request) bool { return !r.Disallowed }))
	if got := n.table("robots-summary", "verdict urls"); disallowed == 0 || !slices.Contains(got, fmt.Sprint("disallowed ", disallowed)) {
		t.Errorf("robots-summary is %q, want %d disallowed", got, disallowed)
	}
}

// isProbe is a request for something that may not be there, and is then not stored.
func isProbe(r simweb.Request) bool {
	return strings.HasPrefix(r.Target, "/oai") || r.Target == "/.well-known/resourcesync" || r.Target == "/sitemap.xml" && r.Status >= 400
}

// wantTrafficReports works New Zealand's appendix out from the web's own log.
func (n *nation) wantTrafficReports(requests []simweb.Request) {
	n.t.Helper()
	type sum struct {
		hosts           map[string]bool
		requests, bytes int64
	}
	sumBy := func(key func(simweb.Request) string) map[string]*sum {
		sums := map[string]*sum{}
		for _, r := range requests {
			if sums[key(r)] == nil {
				sums[key(r)] = &sum{hosts: map[string]bool{}}
			}
			s := sums[key(r)]
			s.hosts[r.Host], s.requests, s.bytes = true, s.requests+1, s.bytes+r.Bytes
		}
		return sums
	}
	lines := func(leastHosts int, key func(simweb.Request) string) (all []string) {
		for name, s := range sumBy(key) {
			if len(s.hosts) >= leastHosts {
				all = append(all, strings.TrimSpace(fmt.Sprint(name, " ", len(s.hosts), s.requests, s.bytes)))
			}
		}
		return all
	}
	const figures = " hosts requests received"
	n.wantTable("overview", figures, lines(1, func(simweb.Request) string { return "" })...)
	n.wantTable("tld", "tld"+figures, lines(1, func(r simweb.Request) string { return r.Host[strings.LastIndexByte(r.Host, '.')+1:] })...)
	n.wantTable("sld", "suffix"+figures, lines(1, func(r simweb.Request) string { return strings.SplitN(weburl.Domain(r.Host), ".", 2)[1] })...)
	n.wantTable("servers", "address"+figures, lines(5, func(r simweb.Request) string { return r.Server })...)

	byRequests, byBytes := make([]int, 5), make([]int, 6)
	for _, host := range sumBy(func(r simweb.Request) string { return r.Host }) {
		byRequests[len(fmt.Sprint(host.requests))-1]++
		byBytes[max(0, len(fmt.Sprint(host.bytes))-6)]++
	}
	for name, want := range map[string][]int{"request-bands": byRequests, "byte-bands": byBytes} {
		for band, r := range n.report(report.Request{Name: name}) {
			if r["hosts"] != cell(strconv.Itoa(want[band])) {
				n.t.Errorf("%s has %v, want %d hosts", name, r, want[band])
			}
		}
	}
	n.wantStatusReport(requests)
}

// wantStatusReport counts each URL once. Pulled resources and candidates have no request of their own.
func (n *nation) wantStatusReport(requests []simweb.Request) {
	n.t.Helper()
	last, sites := map[string]simweb.Request{}, map[string]simweb.Site{}
	for s := range n.Sites() {
		for _, name := range s.Names {
			sites[name] = s
		}
	}
	for _, r := range requests {
		if s := sites[r.Host]; !isProbe(r) && (s.Standing != simweb.Foreign || s.Home == "") && r.Target != "/film.bin" {
			last[r.Host+r.Target] = r
		}
	}
	for _, s := range sites {
		for _, r := range s.Resources {
			if _, wasAsked := last[s.Home+r.Path]; r.Fetched && s.Cooperates && !wasAsked && n.isPulled(s.Home+r.Path) {
				last[s.Home+r.Path] = simweb.Request{Status: 200, MIME: map[string]string{"tml": "text/html", "gif": "image/gif", "css": "text/css"}[r.Path[len(r.Path)-3:]]}
			}
		}
	}
	byStatus, byType := map[string]int{}, map[string]int{}
	for _, r := range last {
		if byStatus[strconv.Itoa(r.Status)]++; r.Status < 400 {
			byType[r.MIME]++
		}
	}
	for name, counts := range map[string]map[string]int{"status": byStatus, "mime": byType} {
		var want []string
		for key, count := range counts {
			want = append(want, fmt.Sprint(key, " ", count))
		}
		n.wantTable(name, name+" urls", want...)
	}
}

func (n *nation) isPulled(url string) bool {
	if n.pulled == nil {
		n.pulled = n.stored()
	}
	return n.pulled["http://"+url]
}

func TestDenmarksSnapshotGoesInStepsAndThenStoresOnlyWhatChanged(t *testing.T) {
	n := startNation(t, 100, simweb.Nation{TLD: "dk", Largest: 200, Album: 300_000, Cooperating: 0.15, Change: 0.2, IgnoredRobots: true})
	n.order(shopTrap)
	text := example(t, "denmark-snapshot.yaml")
	end := n.start(n.load(text))
	n.awaitRounds("denmark-snapshot", "", 1)
	testkit.Must(t, end(true))
	n.wantWhole(isNational)
	requests := n.Requests()
	n.wantTrafficReports(requests)
	n.wantNothingTwice(requests)
	n.wantTable("steps", "step limit domains_going_on domains_ended", "1 10 MB 3 0", "2 500 MB 0 0")

	// The three with albums had the second step to themselves.
	for _, line := range n.report(report.Request{Name: "log"}) {
		if domain := domainOf(string(line["url"])); line["step"] == "2" && line["server"] != "" && !slices.Contains(n.listed("domains.txt")[:3], domain) {
			t.Errorf("%s was fetched in step 2", line["url"])
		}
	}
	campaigns, err := n.open().Campaigns.All(t.Context())
	if round := campaigns[0].Rounds[0]; err != nil || !round.Next.Equal(round.Began.AddDate(0, 3, 0)) {
		t.Errorf("after a round that began at %s the next is due at %s (%v), want three months on", round.Began, round.Next, err)
	}

	before := testkit.Records(t, n.archive)
	aliases := n.table("aliases", "host")
	n.Advance()
	n.run(n.load(example(t, "denmark-snapshot.yaml", "schedule: 4 times a year", "")))
	n.wantWhole(isNational)
	n.wantOnlyChangesStored(len(before))
	n.wantTable("aliases", "host", aliases...)
}

// wantNothingTwice allows what it takes to find an alias: a front page for each name, and a few proofs.
func (n *nation) wantNothingTwice(requests []simweb.Request) {
	n.t.Helper()
	asked, allowed := map[string]bool{}, 0
	for _, r := range requests {
		if asked[r.Host+r.Target] && r.Target != "/robots.txt" && !isProbe(r) {
			n.t.Errorf("%s%s was fetched twice", r.Host, r.Target)
		}
		asked[r.Host+r.Target] = true
	}
	aliases := strings.Join(n.table("aliases", "host alias_of"), " ")
	for s := range n.Sites() {
		allowed += len(s.Names) - 1
		if alias := s.Names[len(s.Names)-1]; weburl.Domain(alias) != s.Domain {
			if allowed += 10; !strings.Contains(aliases, alias) {
				n.t.Errorf("%s was not found to be the same site as %s", alias, s.Home)
			}
		}
	}
	if repeats := n.Tally().Repeats; repeats > allowed {
		n.t.Errorf("%d resources were sent again under another name, want at most %d", repeats, allowed)
	}
}

func (n *nation) wantOnlyChangesStored(earlierRecords int) {
	n.t.Helper()
	var want, got, wantDifferences []string
	homeOf := map[string]string{}
	for s := range n.Sites() {
		var isNew, changed int
		for _, r := range s.Resources {
			if isNational(s) && (r.IsNew || r.Changed) {
				want = append(want, s.Home+r.Path)
				isNew, changed = isNew+map[bool]int{true: 1}[r.IsNew], changed+map[bool]int{true: 1}[r.Changed]
			}
		}
		for _, name := range s.Names {
			homeOf[name] = s.Home
		}
		if len(s.Names) == 1 && isNational(s) && isNew+changed+s.Gone > 0 {
			wantDifferences = append(wantDifferences, fmt.Sprint(s.Home, " ", isNew, changed, s.Gone))
		}
	}
	for _, r := range testkit.Records(n.t, n.archive)[earlierRecords:] {
		if r.Type() == "resource" || r.Type() == "response" && strings.HasPrefix(r.Block, "HTTP/1.1 200") {
			host, path, _ := strings.Cut(strings.TrimPrefix(r.URL(), "http://"), "/")
			got = append(got, homeOf[host]+"/"+path)
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(want) < 100 {
		n.t.Errorf("the second snapshot stored %d URLs, want the %d that changed:\n%q\n%q", len(got), len(want), got, want)
	}
	differences := n.table("compare-hosts", "host new changed gone")
	for _, line := range wantDifferences {
		if !slices.Contains(differences, line) {
			n.t.Errorf("compare-hosts lacks %q: %q", line, differences)
		}
	}

	unmodified, savings := 0, map[cell]row{}
	for _, r := range n.Requests() {
		if r.Status == 304 {
			unmodified++
		}
	}
	for _, r := range n.report(report.Request{Name: "savings"}) {
		savings[r["how"]] = r
	}
	if vouched := savings["unchanged by its endpoint's word"]; savings["answered 304"]["urls"] != cell(strconv.Itoa(unmodified)) || len(vouched["requests_saved"]) < 3 || len(vouched["transfer_saved"]) < 7 {
		n.t.Errorf("the savings are %v, want %d answers 304, and hundreds of requests and megabytes by cooperation", savings, unmodified)
	}
}

func TestDenmarksSelectiveHarvestTakesEachSiteAsDeepAsItSays(t *testing.T) {
	n := startNation(t, 100, simweb.Nation{TLD: "dk", Largest: 60, IgnoredRobots: true})
	end := n.start(n.load(example(t, "denmark-selective.yaml")))
	for _, site := range []string{"news.txt", "news.txt (2)", "civic.txt"} {
		n.awaitRounds("denmark-selective", site, 1)
	}
	testkit.Must(t, end(true))

	// A front page leads to the eight resources after it.
	front := n.report(report.Request{Name: "log", Harvest: n.rounds("denmark-selective", "news.txt")[0].Harvest})
	for _, line := range front {
		if line["server"] != "" && strings.Contains(string(line["hops"]), "L") {
			t.Errorf("the round of front pages fetched %s", line["url"])
		}
	}
	stored := n.stored()
	for s := range n.Sites() {
		switch held := heldOf(stored, s); {
		case slices.Contains(n.listed("civic.txt"), s.Home) && held != len(s.Resources),
			slices.Contains(n.listed("news.txt"), s.Home) && (held < 9 || held == len(s.Resources) && held > 30),
			!slices.Contains(append(n.listed("civic.txt"), n.listed("news.txt")...), s.Home) && held > 0:
			t.Errorf("%s: %d of %d URLs are held", s.Home, held, len(s.Resources))
		}
	}
	campaigns, err := n.open().Campaigns.All(t.Context())
	testkit.Must(t, err)
	for i, pause := range []time.Duration{6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour} {
		if round := campaigns[0].Rounds[i+1]; round.Next.Sub(round.Began) != pause {
			t.Errorf("%s is due again after %s, want %s", round.Site, round.Next.Sub(round.Began), pause)
		}
	}
}

func TestDenmarksEventRunsFromItsStartToItsEndWhileItsSeedsGrow(t *testing.T) {
	testkit.Slow(t)
	n := startNation(t, 100, simweb.Nation{TLD: "dk", Largest: 30, IgnoredRobots: true})
	if n.run(n.load(example(t, "denmark-event.yaml"))); len(n.Requests()) > 0 || !n.said("it ended at 2005-12-02 00:00 UTC") {
		t.Errorf("an event of 2005 was harvested, or did not say why not: %q", n.notices)
	}

	start := time.Now().Add(2 * time.Second).Truncate(time.Second)
	during := func(end time.Time, changes ...string) string {
		return example(t, "denmark-event.yaml", append(changes, "2005-10-15", start.Format(time.RFC3339), "2005-12-01", end.Format(time.RFC3339))...)
	}
	end := n.start(n.load(during(start.Add(time.Hour))))
	n.awaitRounds("denmark-elections", "", 1)
	if first := n.Requests()[0]; first.Time.Before(start) {
		t.Errorf("the first request came at %s, before the start at %s", first.Time, start)
	}
	// An added seed does not wait for the next day, and the others are not taken again for it.
	added, appended := n.listed("news.txt")[0], n.listed("news.txt")[1]
	n.order(control.Order{Kind: control.OrderSeed, Value: "http://" + added + "/"})
	n.awaitRounds("denmark-elections", "", 2)
	if i := slices.IndexFunc(n.Requests(), func(r simweb.Request) bool { return slices.Contains(n.listed("election.txt"), r.Host) }); i >= 0 {
		t.Error("adding a seed brought the round of the others forward")
	}
	testkit.Must(t, end(true))

	testkit.Files{"election.txt": testkit.ReadFile(t, n.dir, "election.txt") + "http://" + appended + "/\n"}.Write(t, n.dir)
	// The interval leaves time to stop between two rounds, even on a busy machine.
	end = n.start(n.load(during(start.Add(time.Hour), "daily", "every 5s")))
	n.awaitRounds("denmark-elections", "", 3)
	testkit.Must(t, end(true))
	if !slices.ContainsFunc(n.Requests(), func(r simweb.Request) bool { return r.Host == added }) {
		t.Error("the added seed was forgotten")
	}

	finish := time.Now().Add(3 * time.Second).Truncate(time.Second)
	n.run(n.load(during(finish, "daily", "every 1s")))
	if slices.ContainsFunc(n.Requests(), func(r simweb.Request) bool { return r.Time.After(finish.Add(time.Second)) }) {
		t.Errorf("a request came after the end at %s", finish)
	}
	n.wantWhole(func(s simweb.Site) bool { return slices.Contains(append(n.listed("election.txt"), added), s.Home) })
	n.wantTable("crawl", "collection", "denmark-elections")
}
