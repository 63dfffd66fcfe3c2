//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

// It leaves out a site's second domain, for it is chance how much is taken before that proves to be an alias.
const clusterCampaign = "name: dk\nstrategy: snapshot\nscope: tld:dk\ngeoip: countries.mmdb\nseeds: dk.zone\nsteps: [10, unlimited]\nexclude-regex: /shop/|sim-also-"

func clusterNation() simweb.Config {
	return simweb.Config{Seed: 3, Hosts: 30, Nation: &simweb.Nation{TLD: "dk", Largest: 100, Cooperating: 0.2, Change: 0.1}, Record: true, Delay: 10 * time.Millisecond}
}

// A stage has the services, and what one machine makes of the nation.
type stage struct {
	postgres, s3, openSearch *services.Service
	local                    string
	want                     []string
}

func (r *stage) cluster(t *testing.T) (c *testCluster, place string) {
	t.Helper()
	place = "s3://sheaf/" + r.s3.Name()
	return newCluster(t, r.postgres, "--archive", place, "--s3-endpoint", r.s3.URL(), "--opensearch", r.openSearch.URL()+"/"+r.openSearch.Name(), "--batches", "6"), place
}

func onDisk(t *testing.T, dir string) func(...string) string {
	t.Helper()
	return func(args ...string) string { return succeed(t, command(t, append(args, "--archive", dir)...)) }
}

func TestACluster(t *testing.T) {
	r := &stage{postgres: services.Postgres(t), s3: services.S3(t), openSearch: services.OpenSearch(t), local: t.TempDir()}
	t.Setenv("AWS_ENDPOINT_URL", r.s3.URL())
	_, args := startNation(t, clusterNation(), clusterCampaign, r.local)
	succeed(t, command(t, args...))
	onDisk(t, r.local)("index") // or a search beside another's indexing would be partial
	r.want = outcome(t, onDisk(t, r.local))

	fault := func(strike func(*scene)) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			r.run(t, strike)
		}
	}
	// These mostly wait, so they run in two lanes.
	var lanes sync.WaitGroup
	lanes.Go(func() {
		t.Run("a worker drains", fault(drainWorker))
		t.Run("a worker is killed", fault(killWorker))
		t.Run("a worker freezes", fault(freezeWorker))
		t.Run("the planner is killed", fault(killPlanner))
	})
	t.Run("works behind PgBouncer", r.worksBehindPgBouncer)
	t.Run("equals one machine", r.equalsOneMachine)
	t.Run("takes in a local archive", r.takesInALocalArchive)
	t.Run("has a conforming index", r.hasAConformingIndex)
	t.Run("obeys orders and limits", r.obeysOrdersAndLimits)
	t.Run("keeps schedules and live orders", r.keepsSchedulesAndLiveOrders)
	t.Run("pulls across turns", r.pullsAcrossTurns)
	t.Run("opens pages in a browser", r.opensPagesInABrowser)
	t.Run("shares servers between harvests", r.sharesServersBetweenHarvests)
	t.Run("follows its manual", r.followsItsManual)
	t.Run("opens a stored schema", r.opensAStoredSchema)
	t.Run("opens the second stored schema", r.opensTheSecondStoredSchema)
	t.Run("names what is wrong", r.namesWhatIsWrong)
	lanes.Wait()

	// A service comes back as this test's, which outlives the fault's.
	outage := func(s *services.Service) func(*testing.T) {
		return fault(func(*scene) {
			s.Kill()
			time.Sleep(2 * time.Second)
			s.Start(t)
		})
	}
	t.Run("PostgreSQL restarts", outage(r.postgres))
	t.Run("S3 is down", outage(r.s3))
	t.Run("OpenSearch is down", outage(r.openSearch))
}

// A scene is a campaign that is under way.
type scene struct {
	*testCluster
	t       *testing.T
	web     *simweb.Web
	place   string
	args    []string
	planner *member
	first   *member
	metrics string
}

func drainWorker(s *scene) {
	s.first.signal(s.t, syscall.SIGTERM)
	s.first.succeeds(s.t)
	if workers := s.status(s.t).Workers; len(workers) != 1 {
		s.t.Errorf("after one of two has left: %+v", workers)
	}
}

func killWorker(s *scene) {
	s.first.signal(s.t, syscall.SIGKILL)
	s.worker(s.t)
}

func freezeWorker(s *scene) {
	frozen := services.Query[string](s.t, s.bare, "SELECT id FROM workers ORDER BY joined")[0]
	s.first.signal(s.t, syscall.SIGSTOP)
	s.await(s.t, fmt.Sprintf("NOT EXISTS (SELECT FROM batches WHERE worker = '%s')", frozen))
	s.first.signal(s.t, syscall.SIGCONT)
}

func killPlanner(s *scene) {
	s.planner.signal(s.t, syscall.SIGKILL)
	<-s.planner.ended
	s.planner = s.start(s.t, s.args...)
}

// run strikes when some work is stored and both workers are crawling.
func (r *stage) run(t *testing.T, strike func(*scene)) *scene {
	t.Helper()
	s := &scene{t: t, metrics: testkit.FreeAddress(t)}
	s.testCluster, s.place = r.cluster(t)
	s.web, s.args = startClusterNation(t, clusterNation(), clusterCampaign)
	s.first = s.worker(t, "--metrics", s.metrics)
	s.await(t, "count(*) = 1 FROM workers")
	s.worker(t)
	s.await(t, "count(*) = 2 FROM workers")
	s.planner = s.start(t, s.args...)
	s.await(t, "count(DISTINCT worker) = 2 AND EXISTS (SELECT FROM warcs) FROM batches")
	strike(s)
	s.planner.succeeds(t)

	wantSameLines(t, outcome(t, func(args ...string) string { return s.succeed(t, args...) }), r.want)
	if s.web.Tally().Breaches > 0 {
		t.Errorf("breaches of politeness: %q", s.web.Breaches())
	}
	s.succeed(t, "verify")
	s.await(t, "NOT EXISTS (SELECT FROM warcs WHERE text = 'due')")
	const everything = "site:dk OR -site:dk"
	if got, want := s.search(everything), searchArchive(t, r.local, everything); got.Captures != want.Captures || got.Total != want.Total || fmt.Sprint(got.Facets.Types) != fmt.Sprint(want.Facets.Types) || got.Partial {
		t.Errorf("found %d captures of %d URLs in %v, want %d of %d in %v", got.Captures, got.Total, got.Facets.Types, want.Captures, want.Total, want.Facets.Types)
	}
	return s
}

func (s *scene) search(query string) (results search.Results) {
	s.t.Helper()
	testkit.Must(s.t, json.Unmarshal([]byte(s.succeed(s.t, "search", query, "--json")), &results))
	return results
}

func (r *stage) equalsOneMachine(t *testing.T) {
	s := r.run(t, func(*scene) {})
	wantPage(t, "http://"+s.metrics+"/metrics", 200, "sheaf_worker_turns_total{", "sheaf_cluster_")
	if workers := s.status(t).Workers; len(workers) != 2 || workers[0].Figures.Captured == 0 || workers[1].Figures.Captured == 0 {
		t.Errorf("the workers: %+v", workers)
	}

	address, hit := testkit.FreeAddress(t), s.search("type:html site:dk").Hits[0]
	background(t, s.command(t, "browse", "--listen", address), "tcp", address)
	wantPage(t, "http://"+address+"/web/"+hit.Timestamp+"id_/"+hit.URL, 200, "Memento-Datetime", hit.Title)
	wantPage(t, "http://"+address+"/search?q=site:"+hit.Site, 200, hit.Site+"/")
	wantPage(t, "http://"+address+"/campaigns", 200, "finished")
	before := s.search("site:dk").Captures
	if s.succeed(t, "index", "--rebuild"); s.search("site:dk").Captures != before {
		t.Errorf("a rebuilt index does not have %d captures", before)
	}

	copied := t.TempDir()
	succeed(t, command(t, "cluster", "copy-out", copied, "--archive", s.place, "--s3-endpoint", r.s3.URL()))
	succeed(t, command(t, "verify", "--archive", copied))
	wantSameLines(t, captureLines(t, copied), captureLines(t, r.local))
	wantSameRecord(t, copied, func(args ...string) string { return s.succeed(t, args...) }, hit.URL)

	written := services.Query[string](t, s.bare, "SELECT schema_to_xml('sheaf', false, false, '')::text")
	for _, record := range append(testkit.Records(t, copied), testkit.JournalRecords(t, copied)...) {
		written = append(written, fmt.Sprint(record))
	}
	for _, log := range s.logs {
		written = append(written, (&member{log: log}).said())
	}
	if all := strings.Join(written, "") + s.succeed(t, "report", "all"); strings.Contains(all, databasePassword) || strings.Contains(all, services.SecretKey) {
		t.Error("a secret is in the database, a WARC file, a log or a report")
	}
}

// wantSameRecord compares what a folder and a cluster say of their last harvest, line for line and in order.
func wantSameRecord(t *testing.T, dir string, inCluster func(...string) string, url string) {
	t.Helper()
	for _, args := range [][]string{{"report", "all", "--format", "json"}, {"report", "log", "--format", "csv"}, {"why", url}, {"campaign", "status"}} {
		got := strings.Split(strings.ReplaceAll(onDisk(t, dir)(args...), "--archive "+dir, "--cluster URL"), "\n")
		want := strings.Split(inCluster(args...), "\n")
		if wantSameLines(t, slices.Clone(got), slices.Clone(want)); !slices.Equal(got, want) {
			t.Errorf("%q differs in the copy", args)
		}
	}
}

func captureLines(t *testing.T, dir string) (lines []string) {
	t.Helper()
	for url, times := range capturesIn(t, dir) {
		lines = append(lines, slices.Repeat([]string{byChance.ReplaceAllString(url, "")}, times)...)
	}
	return lines
}

// It has a shared folder and no OpenSearch, which the other tests have not.
func (r *stage) takesInALocalArchive(t *testing.T) {
	local, shared := t.TempDir(), t.TempDir()
	web, args := startClusterNation(t, clusterNation(), clusterCampaign)
	succeed(t, command(t, append(args, "--archive", local)...))
	c := newCluster(t, r.postgres, "--archive", shared, "--batches", "3")
	c.succeed(t, "cluster", "move-in", local)
	inCluster := func(args ...string) string { return c.succeed(t, args...) }
	wantSameLines(t, strings.Split(inCluster("report", "all", "--format", "json"), "\n"), strings.Split(onDisk(t, local)("report", "all", "--format", "json"), "\n"))
	wantSameLines(t, strings.Split(inCluster("search", "site:dk", "--json"), "},{"), strings.Split(onDisk(t, local)("search", "site:dk", "--json"), "},{"))
	if again := finish(t, c.command(t, "cluster", "move-in", local)); again.status != 1 {
		t.Errorf("moving into a cluster that is not empty: %+v", again)
	}

	files, err := filepath.Glob(shared + "/warcs/*/*.warc.gz")
	testkit.Must(t, err)
	testkit.Must(t, os.Chmod(files[0], 0o644))
	testkit.Must(t, os.Truncate(files[0], 2000))
	if damaged := finish(t, c.command(t, "verify")); damaged.status != 1 || !strings.Contains(damaged.stdout, filepath.Base(files[0])) {
		t.Errorf("verifying a damaged file: %.1000v", damaged)
	}
	if mended := inCluster("verify", "--repair-from", local); !strings.Contains(mended, "is repaired") {
		t.Errorf("the repair said:\n%.1000s", mended)
	}

	web.Advance()
	args = append(args, "--restart")
	c.worker(t)
	c.start(t, args...).succeeds(t)
	succeed(t, command(t, append(args, "--archive", local)...))
	copied := t.TempDir()
	succeed(t, command(t, "cluster", "copy-out", copied, "--archive", shared))
	wantSameRecord(t, copied, inCluster, searchArchive(t, local, "type:html site:dk").Hits[0].URL)
	second := outcome(t, inCluster)
	if wantSameLines(t, second, outcome(t, onDisk(t, local))); !slices.ContainsFunc(second, func(line string) bool { return strings.Contains(line, " unchanged ") }) {
		t.Error("the second round is not incremental")
	}
	c.succeed(t, "verify")
}

// Two workers with their default number of jobs would want more connections than PgBouncer's 20.
func (r *stage) worksBehindPgBouncer(t *testing.T) {
	c := &testCluster{bare: r.postgres.Database(t)}
	c.url = services.PgBouncer(t, r.postgres).Before(c.bare)
	said := c.succeed(t, "cluster", "setup", "--archive", t.TempDir(), "--batches", "12",
		"--opensearch", r.openSearch.URL()+"/"+r.openSearch.Name(), "--expected-captures", "6000000")
	if !strings.Contains(said, "shards:    2,") {
		t.Errorf("setup said:\n%s", said)
	}
	workers := []*member{c.start(t, "worker"), c.start(t, "worker")}
	c.await(t, "count(*) = 2 FROM workers")
	_, args := startClusterNation(t, clusterNation(), clusterCampaign)
	c.start(t, args...).succeeds(t)
	wantSameLines(t, outcome(t, func(args ...string) string { return c.succeed(t, args...) }), r.want)
	for _, worker := range workers {
		worker.signal(t, syscall.SIGTERM)
		worker.succeeds(t)
	}
}

func (r *stage) namesWhatIsWrong(t *testing.T) {
	nobody, place := testkit.FreeAddress(t), t.TempDir()
	fresh := &testCluster{url: r.postgres.Database(t)}
	want := func(c *testCluster, advice string, args ...string) {
		t.Helper()
		if got := finish(t, c.command(t, args...)); got.status == 0 || !strings.Contains(got.stderr, advice) || strings.Contains(got.stderr, "hunter2") {
			t.Errorf("%q: %+v, want %q", args, got, advice)
		}
	}
	var migrating []*member
	for range 4 {
		migrating = append(migrating, fresh.start(t, "cluster", "setup", "--archive", place))
	}
	for _, m := range migrating {
		m.succeeds(t)
	}
	want(&testCluster{url: "postgres://me:hunter2@" + nobody + "/db"}, nobody, "worker")
	want(&testCluster{url: "postgres://me:hunter2@[/db"}, "postgres://", "worker")
	want(&testCluster{url: r.postgres.Database(t)}, "sheaf cluster setup", "report", "--archive", t.TempDir())
	want(&testCluster{url: r.postgres.Database(t)}, nobody, "cluster", "setup", "--archive", "s3://sheaf/x", "--s3-endpoint", "http://"+nobody)
	want(&testCluster{url: r.postgres.Database(t)}, "belongs to another cluster", "cluster", "setup", "--archive", place)
	want(fresh, "OpenSearch at http://"+nobody, "cluster", "setup", "--opensearch", "http://"+nobody+"/sheaf")
	want(fresh, "OPENSEARCH_PASSWORD", "cluster", "setup", "--opensearch", "http://me:hunter2@"+nobody+"/sheaf")
	want(fresh, "add --opensearch", "cluster", "setup", "--expected-captures", "1000")
	want(fresh, "keeps its archive in "+place, "report", "--archive", t.TempDir())
	want(fresh, "stores no secret", "harvest", "a.test", "--login", "a.test=me:hunter2", "--connect-to", "*="+nobody)
	services.Query[string](t, fresh.url, "UPDATE versions SET version = version + 1")
	want(fresh, "newer", "worker")
}
