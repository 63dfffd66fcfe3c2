package caddymodule_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func numbered(n int) testkit.Files {
	files := testkit.Files{}
	for i := range n {
		files[fmt.Sprintf("%d.txt", i)] = fmt.Sprint("file ", i)
	}
	return files
}

func TestWhatCountsAsAChange(t *testing.T) {
	s := newSite(t, testkit.Files{"rebuilt.txt": "same", "sneaky.txt": "aaaa", "gone.txt": "x", "typed.txt": "x", "picture.png": "x"})
	s.LoadFolder("", "rescan 1h\nplugin file {\ntypes text/*\n}")
	if got := s.listed(changedSince()); got != "" {
		t.Fatalf("the first scan did not keep the files' dates: %s", got)
	}
	testkit.Files{"rebuilt.txt": "same", "sneaky.txt": "bbbb"}.Write(t, s.Root)
	testkit.Must(t, os.Chtimes(s.path("sneaky.txt"), longAgo, longAgo))
	s.writeOld(testkit.Files{"new/old-date.txt": "x"})
	testkit.Must(t, os.Remove(s.path("gone.txt")))
	s.awaitListed(changedSince(), "-gone.txt new/old-date.txt sneaky.txt")
	wantIn(t, s.get("verb=GetRecord&metadataPrefix=oai_crate&identifier="+url.QueryEscape(s.URL+"/gone.txt")), `<header status="deleted">`)

	s.LoadFolder("header /typed.txt Content-Type text/csv", "plugin file {\ntypes text/* image/png\n}")
	s.awaitListed(changedSince(), "-gone.txt new/old-date.txt picture.png sneaky.txt typed.txt")
}

func TestAFutureDateIsNotUsed(t *testing.T) {
	s := newSite(t, numbered(1))
	future := time.Now().AddDate(1, 0, 0)
	testkit.Must(t, os.Chtimes(s.path("0.txt"), future, future))
	s.LoadFolder("", "")
	if got := s.listed(oaipmh.Query{Until: oaipmh.NewDatestamp(time.Now(), oaipmh.Seconds)}); got != "0.txt" {
		t.Errorf("up to now: %q, want 0.txt", got)
	}
}

func TestRescanFindsWhatWatchingCannot(t *testing.T) {
	s := newSite(t, testkit.Files{"page.html": `{{include "/.part"}}`, ".part": "old", "clock.html": "{{now.UnixNano}}"})
	s.LoadFolder("templates", "rescan 50ms")
	testkit.Files{".part": "new"}.Write(t, s.Root)
	s.awaitListed(changedSince(), "page.html")
	// A page that is never the same is delivered, and is still no change.
	if _, contents := s.crates(crate.PrefixCrate); contents["clock.html"] == "" || s.listed(changedSince()) != "page.html" {
		t.Errorf("got %q, and the changes %q", contents, s.listed(changedSince()))
	}
}

func TestARestartKeepsEverything(t *testing.T) {
	s := newSite(t, numbered(5))
	s.LoadFolder("", "page_size 2")
	undated := func(query string) string {
		return regexp.MustCompile(`<responseDate>[^<]*`).ReplaceAllString(s.get(query), "")
	}
	info, err := s.client.ListIdentifiers(oaipmh.Query{Prefix: "oai_dc"}).NextPage(t.Context(), func(*oaipmh.Received) error { return nil })
	testkit.Must(t, err)
	second := "verb=ListIdentifiers&resumptionToken=" + info.Token
	identity, page := undated("verb=Identify"), undated(second)
	wantIn(t, identity, "<earliestDatestamp>2008-03-13T12:00:00Z<")

	s.Stop()
	s.LoadFolder("", "page_size 2")
	if got := undated(second); got != page {
		t.Errorf("the token gave\n%s\nand now gives\n%s", page, got)
	}
	s.Stop()
	testkit.Must(t, os.RemoveAll(s.Root))
	s.writeOld(testkit.Files{"0.txt": "edited while down", "1.txt": "file 1"})
	s.LoadFolder("", "page_size 2")
	s.awaitListed(changedSince(), "-2.txt -3.txt -4.txt 0.txt")
	if got := undated("verb=Identify"); got != identity {
		t.Errorf("Identify was\n%s\nand is now\n%s", identity, got)
	}

	s.Stop()
	testkit.Must(t, os.RemoveAll(s.State))
	s.LoadFolder("", "page_size 2")
	if wantIn(t, s.get(second), `code="badResumptionToken"`); undated("verb=Identify") == identity {
		t.Error("a lost state kept its id")
	}
}

func TestChangesBetweenPagesSkipAndRepeatNothingElse(t *testing.T) {
	s := newSite(t, numbered(8))
	s.LoadFolder("", "page_size 2")
	var sent []string
	collect := func(r *oaipmh.Received) error { sent = append(sent, s.nameOf(r.Header)); return nil }
	list := s.client.ListRecords(oaipmh.Query{Prefix: crate.PrefixDIDL})
	_, err := list.NextPage(t.Context(), collect)
	testkit.Must(t, err)

	unsent := slices.DeleteFunc(strings.Fields(s.listed(oaipmh.Query{})), func(name string) bool { return slices.Contains(sent, name) })
	changes := []string{"-" + sent[0], "-" + unsent[0], sent[1], unsent[1], "new.txt"}
	want := slices.Concat(sent, unsent[2:], changes)
	testkit.Must(t, os.Remove(s.path(sent[0])))
	testkit.Must(t, os.Remove(s.path(unsent[0])))
	s.writeOld(testkit.Files{sent[1]: "edited", unsent[1]: "edited", "new.txt": "new"})
	slices.Sort(changes)
	s.awaitListed(changedSince(), strings.Join(changes, " "))

	testkit.Must(t, list.Each(t.Context(), collect))
	slices.Sort(sent)
	if slices.Sort(want); !slices.Equal(sent, want) || list.Size() != len(want) {
		t.Errorf("sent %v with size %d, want %v", sent, list.Size(), want)
	}
}

func TestAFileThatKeepsChangingNeverGetsAWrongDigest(t *testing.T) {
	s := newSite(t, testkit.Files{"calm.txt": "calm", "hot1.bin": "a", "hot2.bin": "a"})
	s.LoadFolder("", "page_size 1")
	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	writer.Go(func() {
		for i := 0; !stop.Load(); i++ {
			if err := os.WriteFile(s.path(fmt.Sprintf("hot%d.bin", 1+i%2)), []byte(strings.Repeat(string(rune('a'+i%26)), 200_000+i%7*30_000)), 0o644); err != nil {
				t.Error(err)
			}
			time.Sleep(time.Millisecond)
		}
	})
	for range 10 {
		_, contents := s.crates(crate.PrefixDIDL) // which checks each digest, and must end
		for name, content := range contents {
			if name != "calm.txt" && content != "" && strings.Trim(content, content[:1]) != "" {
				t.Errorf("%s mixes two versions", name)
			}
		}
		if contents["calm.txt"] != "calm" {
			t.Errorf("calm.txt is missing")
		}
	}
}

// gate is a forward_auth backend that answers for one path as the test says.
func gate(t *testing.T, path string, answer func() int) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(answer()) }))
	t.Cleanup(server.Close)
	return "forward_auth " + path + " " + server.URL + " {\nuri /\n}"
}

func TestARecordThatCannotBeReadIsStampedAnewNotDeleted(t *testing.T) {
	s := newSite(t, numbered(2))
	var down atomic.Bool
	s.LoadFolder(gate(t, "/1.txt", func() int {
		if down.Load() {
			return http.StatusBadGateway
		}
		return http.StatusOK
	}), "")
	down.Store(true)
	s.wantContents(testkit.Files{"0.txt": "file 0"})
	if got := s.listed(changedSince()); got != "1.txt" {
		t.Errorf("changes: %q, want 1.txt", got)
	}
	if reply := testkit.Get(t, s.client.RecordURL(s.URL+"/1.txt", "oai_didl")); reply.Status != http.StatusServiceUnavailable {
		t.Errorf("GetRecord: status %d, want 503", reply.Status)
	}
}

func TestListsWaitForTheFirstScan(t *testing.T) {
	s := newSite(t, numbered(3))
	opened := make(chan struct{})
	open := sync.OnceFunc(func() { close(opened) })
	guard := gate(t, "/1.txt", func() int { <-opened; return http.StatusOK })
	defer open()
	s.Load("$URL {\nroot * $ROOT\nfile_server\n" + guard + "\noai_pmh {\nlist all\n}\n}")

	var asking sync.WaitGroup
	for query, want := range map[string]int{"Identify": 200, "ListSets": 503, "ListIdentifiers&metadataPrefix=oai_dc": 503, "ListRecords&metadataPrefix=oai_crate": 503} {
		asking.Go(func() {
			if reply := testkit.Get(t, s.URL+"/oai?verb="+query); reply.Status != want || want == 503 && reply.Header.Get("Retry-After") == "" {
				t.Errorf("%s during the scan: %+v, want %d", query, reply, want)
			}
		})
	}
	asking.Wait()
	open()
	s.wantContents(numbered(3))
}
