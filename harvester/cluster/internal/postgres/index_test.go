package postgres

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
)

// The suite lives here because only this package can reach both implementations.
func suite() map[string]func(*subject) {
	return map[string]func(*subject){
		"captures and revisits": capturesAndRevisits,
		"methods and bodies":    methodsAndBodies,
		"answers":               answers,
		"imports":               imports,
		"listings":              listings,
		"log entries":           logEntries,
		"log statistics":        logStatistics,
		"hosts and stops":       hostsAndStops,
		"pull state":            pullState,
		"lost items":            lostItems,
		"orders and campaigns":  ordersAndCampaigns,
	}
}

func TestTheSQLiteIndex(t *testing.T) {
	for name, test := range suite() {
		t.Run(name, func(t *testing.T) { test(sqliteSubject(t)) })
	}
}

func TestThePostgreSQLIndex(t *testing.T) {
	server := services.Postgres(t)
	for name, test := range suite() {
		t.Run(name, func(t *testing.T) { test(postgresSubject(t, server.Database(t), t.TempDir())) })
	}
	t.Run("migrates the first release's schema", func(t *testing.T) { migratesARelease(t, server.Database(t)) })
	t.Run("behind PgBouncer", func(t *testing.T) { behindPgBouncer(t, server) })
	t.Run("takes in the first release's archive", func(t *testing.T) {
		stored, url := t.TempDir(), server.Database(t)
		testkit.Must(t, os.CopyFS(stored, os.DirFS(testkit.Root(t)+"/testdata/stored/1/archive")))
		s := postgresSubject(t, url, t.TempDir())
		testkit.Must(t, s.publish(t.Context(), stored))
		wantTheReleasedPullState(s, url)
	})
}

func capturesAndRevisits(s *subject) {
	t, ctx := s.t, s.t.Context()
	s.run(func(w *archivestore.Writer) { s.add(w, s.fetched("a", "", 200, "one"), crawllog.FateNew) })
	s.run(func(w *archivestore.Writer) {
		s.want("true <nil>")(w.Captures.HasPayload(ctx, site+"a", sha256.Sum256([]byte("one"))))
		s.add(w, s.fetched("a", "", 304, "one"), crawllog.FateUnchanged)
		s.add(w, s.fetched("b", "", 200, "one"), crawllog.FateNew)
	})
	s.run(func(w *archivestore.Writer) {
		for path, fate := range map[string]string{"a": "unchanged", "b": "new"} {
			latest, err := w.Captures.LatestCapture(ctx, site+path)
			testkit.Must(t, err)
			s.want("200")(latest.Status)
			s.want(fate + " <nil>")(latest.Fate(ctx))
			payload, err := latest.Open(ctx)
			testkit.Must(t, err)
			content, err := io.ReadAll(payload)
			s.want("one <nil> <nil>")(string(content), err, payload.Close())
		}
		s.add(w, s.fetched("a", "", 200, "two"), crawllog.FateChanged)
	})
	s.want("[GET a content 200 one GET a revisit 200 one GET a content 200 two GET b revisit 200 one]")(s.captured(captures.Selection{}))
	s.want("[GET a revisit 200 one GET a content 200 one]")(s.captured(captures.Selection{URL: site + "a", Reverse: true, Until: s.clock.Add(-time.Second)}))
	s.want("[]")(s.captured(captures.Selection{Collection: "other"}))
	s.wantSound()

	files, err := s.archive.Captures.Files(ctx)
	testkit.Must(t, err)
	entries, err := s.archive.Captures.EntriesIn(ctx, files[1].Name, 0)
	s.want("3 2 2 <nil>")(len(files), files[1].Captures, len(entries), err)
	second, err := s.archive.Captures.EntryAt(ctx, files[1].Name, entries[1].Offset)
	testkit.Must(t, err)
	records, err := s.archive.Captures.Records(ctx, *second)
	s.want(site+"b 2 <nil> <nil>")(second.URL, len(records), err, s.archive.Captures.CopyRecord(ctx, io.Discard, *second))
}

func methodsAndBodies(s *subject) {
	t, ctx := s.t, s.t.Context()
	s.run(func(w *archivestore.Writer) {
		s.add(w, s.fetched("a", "", 200, "form"), crawllog.FateNew)
		s.add(w, s.fetched("a", "q=1", 200, "form"), crawllog.FateNew)
		s.add(w, s.fetched("a", "q=2", 200, "result"), crawllog.FateNew)
	})
	s.run(func(w *archivestore.Writer) {
		latest, err := w.Captures.LatestCapture(ctx, site+"a")
		s.want("true <nil>")(latest.SHA256 == sha256.Sum256([]byte("form")), err)
		s.want("false <nil>")(w.Captures.HasPayload(ctx, site+"a", sha256.Sum256([]byte("result"))))
		s.add(w, s.fetched("a", "q=1", 200, "other"), crawllog.FateChanged)
		s.add(w, s.fetched("a", "", 200, "result"), crawllog.FateChanged)
	})
	s.want("[GET a content 200 form POST a content 200 form POST a content 200 result POST a content 200 other GET a content 200 result]")(s.captured(captures.Selection{}))

	post := collect(t, s.archive.Captures.Entries(ctx, captures.Selection{}))[2]
	request, err := s.archive.Captures.Request(ctx, post)
	testkit.Must(t, err)
	defer request.Close()
	body, err := io.ReadAll(request.Body)
	s.want(fmt.Sprintf("POST /a q=2 <nil> sha256:%x", sha256.Sum256([]byte("q=2"))))(request.Method, request.Target, string(body), err, post.BodyDigest)
}

// Each revisit gives its original in another of the ways that programs use.
func imports(s *subject) {
	t := s.t
	digest := "WARC-Payload-Digest: " + warc.Digest(sha256.Sum256([]byte("one"))) + "\r\n"
	const identical = "WARC-Profile: http://netpreserve.org/warc/1.0/revisit/identical-payload-digest\r\n"
	var file strings.Builder
	for i, r := range []struct{ kind, path, fields, block string }{
		{"response", "a", digest, "200 OK\r\n\r\none"},
		{"revisit", "a", identical + "WARC-Refers-To: <urn:test:0>\r\n", "200 OK\r\n\r\n"},
		{"revisit", "a", identical + "WARC-Refers-To-Date: 2005-01-01T00:00:00Z\r\n", "200 OK\r\n\r\n"},
		{"revisit", "a", identical + digest, "200 OK\r\n\r\n"},
		{"revisit", "a", "WARC-Profile: http://netpreserve.org/warc/1.0/revisit/server-not-modified\r\n", "304 Not Modified\r\n\r\n"},
		{"revisit", "b", identical + digest, "200 OK\r\n\r\n"},
		{"revisit", "a", identical + "WARC-Payload-Digest: " + warc.SHA1Of(strings.NewReader("one")) + "\r\nWARC-Refers-To-Date: 2005-01-01T00:00:00Z\r\n", "200 OK\r\n\r\n"},
	} {
		block := "HTTP/1.1 " + r.block
		fmt.Fprintf(&file, "WARC/1.0\r\nWARC-Type: %s\r\nWARC-Record-ID: <urn:test:%d>\r\nWARC-Date: 2005-01-01T00:00:0%dZ\r\nWARC-Target-URI: %s\r\n%s"+
			"Content-Type: application/http; msgtype=response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", r.kind, i, i, site+r.path, r.fields, len(block), block)
	}
	name := testkit.Files{"a.warc": file.String()}.Write(t, t.TempDir()) + "/a.warc"
	s.want("{7 7 0 0 [default/imported/a.warc.gz]} <nil>")(s.archive.Import(t.Context(), name, captures.ImportOptions{}))
	s.want("{0 0 7 0 []} <nil>")(s.archive.Import(t.Context(), name, captures.ImportOptions{}))
	s.want("[GET a content 200 one" + strings.Repeat(" GET a revisit 200 one", 5) + " GET b revisit 200 one]")(s.captured(captures.Selection{}))
	s.wantSound()
}

func logEntries(s *subject) {
	t, ctx := s.t, s.t.Context()
	const failures = index.PageSize + 2
	missed := time.Unix(1e9, 0)
	first := s.run(func(w *archivestore.Writer) {
		// A capture ends the misses before it.
		for _, path := range []string{"dead", "dead", "a"} {
			w.Log.Add(crawllog.Entry{Time: missed, URL: site + path, Fate: crawllog.FateConsulted, Status: 404, Server: crawllog.ServerUnknown})
		}
		seed := s.fetched("a", "", 200, "one")
		seed.Log.Rule = crawllog.RuleSeed
		s.add(w, seed, crawllog.FateNew)
		for i := range failures {
			w.Log.Add(crawllog.Entry{URL: fmt.Sprint(site, i), Fate: crawllog.FateFailed})
		}
	})
	s.resume(first, func(w *archivestore.Writer) {
		s.want("true <nil>")(w.Log.HasCapture(ctx, site+"a"))
		s.want("false <nil>")(w.Log.HasCapture(ctx, site+"0"))
		s.want(warc.Digest(sha256.Sum256([]byte("one"))) + " <nil>")(w.Log.CapturedDigest(ctx, site+"a"))
		w.Log.Retract(site + "0")
		w.Log.Retract(site + "a")
	})
	second := s.run(func(w *archivestore.Writer) {
		s.want("3 <nil>")(w.Log.LatestSize(ctx, site+"a"))
		s.want("true <nil>")(w.Log.LatestHops(ctx, site+"a"))
		s.want("false <nil>")(w.Log.LatestHops(ctx, site+"2"))
		for path, want := range map[string]string{"dead": "2 true <nil>", "a": "0 false <nil>"} {
			misses, err := w.Log.Misses(ctx, site+path)
			s.want(want)(misses.Count, misses.Last.Equal(missed), err)
		}
		s.want("true false <nil>")(w.Log.History(ctx, first, site+"1"))
		s.add(w, s.fetched("1", "", 200, "late"), crawllog.FateNew)
		s.want("true true <nil>")(w.Log.History(ctx, first, site+"1"))
		s.want("false false <nil>")(w.Log.History(ctx, first, site+"0"))
	})
	log := s.archive.Log
	s.want(fmt.Sprint(failures - 1))(len(collect(t, log.Entries(ctx, first, crawllog.ViewFailed))))
	s.want(fmt.Sprint([]int64{second, first}, nil))(log.HarvestsOf(ctx, site+"1"))
	s.want("[] <nil>")(log.HarvestsOf(ctx, site+"\xff\x00"))
	s.want("[" + site + "a] <nil>")(log.FirstSeeds(ctx, first, 5))
	entries, err := log.EntriesOf(ctx, first, site+"a")
	s.want("2 new <nil>")(len(entries), entries[1].Fate, err)
	runs, err := s.archive.Runs.All(ctx)
	s.want("3 true done 1s <nil>")(len(runs), runs[1].Harvest == first, runs[1].Outcome, runs[1].Setting("delay"), err)
}

func logStatistics(s *subject) {
	t, ctx := s.t, s.t.Context()
	first := s.run(func(w *archivestore.Writer) {
		for _, path := range []string{"same", "changes", "goes"} {
			s.add(w, s.fetched(path, "", 200, path), crawllog.FateNew)
		}
	})
	second := s.run(func(w *archivestore.Writer) {
		w.Log.Add(crawllog.Entry{URL: site + "same", Fate: crawllog.FateUnchanged})
		s.add(w, s.fetched("changes", "", 200, "12"), crawllog.FateChanged)
		s.add(w, s.fetched("copy", "", 200, "12"), crawllog.FateNew)
		w.Log.Add(crawllog.Entry{URL: site + "down", Fate: crawllog.FateFailed, Reason: "refused", Server: "192.0.2.1"})
	})
	stats := s.archive.Stats
	s.want("[{a.test 1 1 1 1}]")(collect(t, stats.Differences(ctx, crawllog.Comparison{Earlier: []int64{first}, Later: []int64{second}})))
	s.want("[{other-url 1 2} {vouched 1 4}]")(collect(t, stats.Savings(ctx, second)))
	s.want("[{192.0.2.1 1 1 0 a.test}]")(collect(t, stats.Servers(ctx, second, 1)))
	s.want("[{a.test 3 4 {1 1 1 0 0 0 0 1 0 0 4} 0 0 3 false refused}]")(collect(t, stats.HostTotals(ctx, second)))
	s.want("[{a.test 1 1 2 0}]")(collect(t, stats.Differences(ctx, crawllog.Comparison{Earlier: []int64{first}, Later: []int64{second}, OnlyChanges: true})))
	s.want("{1 1 1 0 0 0 0 1 0 0 4} [{1 1 1 0 0 0 0 1 0 0 4}] <nil>")(stats.Steps(ctx, second))
	s.want("{0 0 0} <nil>")(stats.Seeds(ctx, second, crawllog.ViewSeeds))
	s.want("1 <nil>")(stats.DistinctPayloads(ctx, second))
	s.want("[{a.test {1 1 1 0 0 0 0 1 0 0 4} 4 " + site + "same }]")(collect(t, stats.Totals(ctx, second, crawllog.ViewAll, crawllog.ByHost)))
	for by := crawllog.ByNothing; by <= crawllog.ByStep; by++ {
		s.want("4")(collect(t, stats.Totals(ctx, second, crawllog.ViewAll, by))[0].AllURLs)
	}
	var sizes []int
	for view := crawllog.ViewAll; view <= crawllog.ViewSuspects; view++ {
		sizes = append(sizes, len(collect(t, s.archive.Log.Entries(ctx, second, view))))
	}
	s.want("[4 4 2 3 1 0 0 0 0 0 0 0 0 0 1 1 0 1 0]")(sizes)
}

func hostsAndStops(s *subject) {
	t, ctx := s.t, s.t.Context()
	first := s.run(func(w *archivestore.Writer) {
		w.Log.NoteHost(crawllog.HostNote{Host: "b.test", Standing: crawllog.StandingAlias, AliasOf: "http://a.test"})
		w.Log.NoteStop(crawllog.Stop{Domain: "a.test", Step: 1, Limit: "10", URLs: 9})
	})
	s.resume(first, func(w *archivestore.Writer) {
		w.Log.NoteHost(crawllog.HostNote{Host: "b.test", Standing: crawllog.StandingCandidate, Links: 4})
		w.Log.NoteStop(crawllog.Stop{Domain: "a.test", Step: 1, Limit: "10", Final: true, URLs: 10})
	})
	s.want("[{b.test alias    4 http://a.test}]")(collect(t, s.archive.Log.HostNotes(ctx, first, crawllog.StandingAlias)))
	s.want("[{a.test 1 10 true 10 0}]")(collect(t, s.archive.Log.Stops(ctx, first)))
	s.run(func(w *archivestore.Writer) {
		s.want("http://a.test <nil>")(w.Log.FormerOriginal(ctx, "b.test"))
		w.Log.NoteHost(crawllog.HostNote{Host: "a.test", Standing: crawllog.StandingAlias, AliasOf: "http://c.test"})
	})
	s.run(func(w *archivestore.Writer) { s.want("<nil>")(w.Log.FormerOriginal(ctx, "b.test")) })
}

func pullState(s *subject) {
	t, ctx := s.t, s.t.Context()
	s.run(func(w *archivestore.Writer) {
		s.add(w, s.pulled("a"), crawllog.FateNew)
		s.add(w, s.pulled("b"), crawllog.FateNew)
		w.Pulls.MarkPending(endpoint, "c", []string{"maps"})
		w.Pulls.SaveAnnouncement(site, pulls.Announcement{Endpoint: endpoint})
		testkit.Must(t, w.Pulls.SaveProgress(ctx, endpoint, "maps", pulls.Progress{Withdrawals: "7"}))
	})
	s.run(func(w *archivestore.Writer) {
		progress, err := w.Pulls.Progress(ctx, endpoint, "maps")
		s.want("7 <nil>")(progress.Withdrawals, err)
		s.want("{" + endpoint + " } <nil>")(w.Pulls.Announcement(ctx, site))
		s.want("[c] <nil>")(w.Pulls.Pending(ctx, endpoint, "maps", ""))
		s.add(w, s.pulled("c"), crawllog.FateNew)
		w.Pulls.MarkSeen(endpoint, "a")
		w.Pulls.MarkUnseenPending(endpoint, "maps", w.RunID())
	})
	s.run(func(w *archivestore.Writer) {
		s.want("[b] <nil>")(w.Pulls.Pending(ctx, endpoint, "", ""))
		s.want("[{a " + site + "a 2} {c " + site + "c 2}] <nil>")(w.Pulls.LiveItems(ctx, endpoint, ""))
		item, err := w.Pulls.StoredItem(ctx, endpoint, "b")
		s.want(site+"b 1 <nil>")(item.URL, item.SeenBy, err)
	})
	first := collect(t, s.archive.Captures.Entries(ctx, captures.Selection{}))[0]
	metadata, err := s.archive.Captures.Metadata(ctx, first)
	s.want("<record>a</record> <nil>")(string(metadata.XML), err)
}

func lostItems(s *subject) {
	t, ctx := s.t, s.t.Context()
	s.run(func(w *archivestore.Writer) { s.add(w, s.pulled("a"), crawllog.FateNew) })
	s.run(func(w *archivestore.Writer) { s.add(w, s.pulled("b"), crawllog.FateNew) })
	testkit.Must(t, os.Remove(testkit.WARCFiles(t, s.store)[0]))
	s.run(func(w *archivestore.Writer) {
		_, err := w.Pulls.Progress(ctx, endpoint, "")
		testkit.Must(t, err)
		s.want("[a] <nil>")(w.Pulls.Pending(ctx, endpoint, "", ""))
		s.add(w, s.pulled("a"), crawllog.FateUnchanged)
	})
	s.want("content")(collect(t, s.archive.Captures.Entries(ctx, captures.Selection{URL: site + "a"}))[1].Kind)
}

func ordersAndCampaigns(s *subject) {
	t, ctx := s.t, s.t.Context()
	orders, campaigns := s.archive.Orders, s.archive.Campaigns
	testkit.Must(t, orders.Add(ctx, []control.Order{{Kind: control.OrderBlock, Site: "a.test"}, {Kind: control.OrderPause, Campaign: "dk"}}))
	testkit.Must(t, orders.Add(ctx, []control.Order{{Kind: control.OrderUndo, Value: "1"}}))
	s.want("[pause dk undo order 1]")(collect(t, orders.After(ctx, 1)))
	s.want("[undo order 1 pause dk]")(collect(t, orders.Latest(ctx, 2)))

	wantState := func(want string) {
		t.Helper()
		all, err := campaigns.All(ctx)
		s.want("1 "+want+" <nil>")(len(all), all[0].State, err)
	}
	testkit.Must(t, campaigns.Save(ctx, control.Campaign{Name: "dk", State: control.CampaignRunning}))
	wantState("killed")
	claim, err := campaigns.Claim(ctx, "dk")
	testkit.Must(t, err)
	defer claim.Close()
	testkit.Must(t, campaigns.Save(ctx, control.Campaign{Name: "dk", State: control.CampaignPaused}))
	wantState("paused")
}

func answers(s *subject) {
	t, ctx, reader := s.t, s.t.Context(), s.archive.Captures
	s.run(func(w *archivestore.Writer) {
		s.add(w, s.fetched("a", "", 200, "one"), crawllog.FateNew)
		s.add(w, s.fetched("a", "q=1", 200, "result"), crawllog.FateNew)
		s.add(w, s.fetched("a?_=1", "", 200, "busted"), crawllog.FateNew)
	})
	s.run(func(w *archivestore.Writer) { s.add(w, s.fetched("a", "", 200, "two"), crawllog.FateChanged) })
	s.run(func(w *archivestore.Writer) { s.add(w, s.fetched("a", "", 404, "gone"), crawllog.FateChanged) })
	address, err := url.Parse(site + "a")
	testkit.Must(t, err)
	key, forward := surt.Key(site+"a"), captures.Walk{}
	all := collect(t, reader.Answers(ctx, captures.Lookup{Key: key}, forward))
	if len(all) != 3 {
		t.Fatalf("the answers are %v, want the three GETs", all)
	}
	first := captures.Version{Status: 200, Digest: all[0].Digest}
	busted := captures.Lookup{Loose: requestkey.Loose("GET", address, "")}
	s.want("1")(len(collect(t, reader.Answers(ctx, busted, captures.Walk{Start: all[2].Time, Backward: true}))))
	s.want("2")(len(collect(t, reader.Successes(ctx, key, forward))))
	s.want(fmt.Sprint(all[:1]))(collect(t, reader.Confirmations(ctx, key, first, forward)))
	s.want(fmt.Sprint(all[1:2]))(collect(t, reader.Changes(ctx, key, first, forward)))
	s.want(fmt.Sprint(all[2:]))(collect(t, reader.Departures(ctx, key, forward)))
	running := reader.RunningAt(all[0].Time)
	s.want("true <nil>")(running.MadeEntry(ctx, all[0].Entry))
	s.want("false <nil>")(running.MadeEntry(ctx, all[1].Entry))

	mark := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	s.run(func(w *archivestore.Writer) {
		s.add(w, s.pulled("item"), crawllog.FateNew)
		testkit.Must(t, w.Pulls.SaveProgress(ctx, endpoint, "maps", pulls.Progress{Mark: mark, Basis: pulls.Basis{StateID: "state"}}))
	})
	item := collect(t, reader.Entries(ctx, captures.Selection{URL: site + "item"}))[0]
	s.want(mark.String() + " <nil>")(reader.PulledUntil(ctx, item))
}

func wantTheReleasedPullState(s *subject, url string) {
	s.t.Helper()
	s.want("[pulled]")(services.Query[string](s.t, url, "SELECT collection FROM sheaf.items UNION SELECT collection FROM sheaf.progress"))
	s.want("[1]")(services.Query[int](s.t, url, "SELECT count(*) FROM sheaf.progress WHERE set_spec = ''"))
	s.want("[0]")(services.Query[int](s.t, url, "SELECT count(*) FROM sheaf.owed"))
}

func migratesARelease(t *testing.T, url string) {
	t.Helper()
	ctx := t.Context()
	stored := t.TempDir()
	testkit.Must(t, os.CopyFS(stored, os.DirFS(testkit.Root(t)+"/testdata/stored/1")))
	conn, err := pgx.Connect(ctx, url)
	testkit.Must(t, err)
	_, err = conn.Exec(ctx, "CREATE SCHEMA sheaf;\n"+testkit.ReadFile(t, stored, "cluster.sql"))
	testkit.Must(t, errors.Join(err, conn.Close(ctx)))

	s := postgresSubject(t, url, stored+"/archive")
	s.want("[8]")(services.Query[int](t, url, "SELECT version FROM sheaf.versions WHERE part = 'archive'"))
	// The dump is of a cluster into which the archive beside it was moved.
	local, err := archivestore.OpenToRead(ctx, stored+"/archive")
	testkit.Must(t, err)
	defer local.Close()
	want := collect(t, local.Captures.Entries(ctx, captures.Selection{}))
	if got := collect(t, s.archive.Captures.Entries(ctx, captures.Selection{})); len(got) == 0 || !slices.Equal(got, want) {
		t.Errorf("the entries are\n%v, want\n%v", got, want)
	}
	testkit.Must(t, s.archive.Captures.CompleteKeys(ctx))
	s.want("[0]")(services.Query[int](t, url, "SELECT count(*) FROM sheaf.warcs WHERE lacks_keys"))
	wantTheReleasedPullState(s, url)
	s.run(func(w *archivestore.Writer) { s.add(w, s.fetched("a", "q=1", 200, "result"), crawllog.FateNew) })
	s.want("[POST a content 200 result]")(s.captured(captures.Selection{URL: site + "a"}))
	s.wantSound()
}
