//go:build linux

package caddymodule_test

import (
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// script returns a plugin block that runs a shell script, with a scratch folder as $1.
func script(t *testing.T, name, code string) (block, scratch string) {
	t.Helper()
	scratch = t.TempDir()
	file := testkit.Files{"plugin.sh": code}.Write(t, t.TempDir()) + "/plugin.sh"
	return fmt.Sprintf("plugin %s {\ncommand sh %s %s {file}\n}\n", name, file, scratch), scratch
}

func byName(record *crate.Record) map[string]crate.PluginResult {
	results := map[string]crate.PluginResult{}
	for _, r := range record.Plugins {
		results[r.Name] = r
	}
	return results
}

// The block is the one that docs/plugins.md gives for the paper's Figure 2.
func TestThePapersUtilitiesAsCommands(t *testing.T) {
	testkit.Program(t, "file", "Debian's file")
	testkit.Program(t, "exiftool", "Debian's libimage-exiftool-perl")
	documented := regexp.MustCompile("(?s)```caddyfile\n(plugin wc .*?)```").FindStringSubmatch(testkit.ReadFile(t, "..", "docs", "plugins.md"))[1]
	photo := testkit.ReadFile(t, testkit.Shared(t, "formats"), "pattern-exif.jpg")
	s := newSite(t, testkit.Files{"-n $(x).txt": "one two\n", "twin.txt": "one two\n", "photo.jpg": photo})
	s.LoadFolder("", documented)
	records, _ := s.crates(crate.PrefixCrate)
	for _, name := range []string{"-n $(x).txt", "twin.txt"} {
		text := byName(records[name])
		got := fmt.Sprintf("%d|%s|%s|%s", len(text), text["wc"].Text, text["file"].Text, text["md5sum"].Text)
		if want := fmt.Sprintf("3|1 2 8 resource.txt|resource.txt: ASCII text|%x  resource.txt", md5.Sum([]byte("one two\n"))); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		wantIn(t, text["wc"].Version, "wc (GNU coreutils)")
	}
	exif := byName(records["photo.jpg"])["exifTool"]
	if wantIn(t, exif.Text, "ExampleCam", ": resource.jpg"); strings.Contains(exif.Text, os.TempDir()) || exif.Generated.IsZero() || !strings.Contains(exif.Text, exif.Version) {
		t.Errorf("exifTool: %+v", exif)
	}
}

func TestBadPluginsAndTitlesLeaveTheListWellFormed(t *testing.T) {
	s := newSite(t, testkit.Files{"a.html": "<title>a\uFFFE\x03\xff]]></title>", "b.pdf": "%PDF-1.4 cut", "c.png": "not a picture"})
	odd, _ := script(t, "odd", `printf 'x\357\277\276\003\377]]>'`)
	fails, _ := script(t, "fails", `printf '\003]]>' >&2; exit 1`)
	s.LoadFolder("", "plugin all\n"+odd+fails)
	records, _ := s.crates(crate.PrefixCrate)
	for name, record := range records {
		if got := byName(record); got["odd"].Text != "x\uFFFD\uFFFD\uFFFD]]>" || got["fails"].Error != "exit status 1: \uFFFD]]>" || len(got["md5"].Text) != 32 {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if len(records) != 3 || byName(records["b.pdf"])["properties"].Error == "" || byName(records["c.png"])["exif"].Error == "" {
		t.Errorf("want three records, with errors for the broken two: %+v", records)
	}
	testkit.ValidateXML(t, s.everything())
}

func TestDublinCoreAndPREMISDrawOnPlugins(t *testing.T) {
	pdf := testkit.ReadFile(t, testkit.Shared(t, "formats"), "lorem-lo.pdf")
	s := newSite(t, testkit.Files{"a.pdf": pdf, "b.html": "<title>Hello</title><meta name=author content=Us>", "c.bin": "\x00"})
	s.LoadFolder("", "plugin default\nplugin md5\nplugin pronom {\nsignatures "+testkit.Shared(t, "pronom")+"\n}")
	get := func(name, prefix string) (metadata []byte) {
		testkit.Must(t, s.client.GetRecord(t.Context(), s.URL+"/"+name, prefix, func(r *oaipmh.Received) (err error) {
			metadata, err = io.ReadAll(r.Metadata)
			return err
		}))
		return metadata
	}
	for name, want := range map[string]string{"a.pdf": "[Sample Document] []", "b.html": "[Hello] [Us]", "c.bin": "[c.bin] []"} {
		if dc, err := crate.ParseDublinCore(get(name, crate.PrefixDC)); err != nil || fmt.Sprint(dc.Title, dc.Creator) != want || dc.Identifier[0] != s.URL+"/"+name {
			t.Errorf("%s: %+v, %v; want %s", name, dc, err, want)
		}
	}
	p, err := crate.ParsePREMIS(get("a.pdf", crate.PrefixPREMIS))
	if err != nil || p.Size != int64(len(pdf)) || len(p.Digests) != 2 || p.Digests[1].Value != fmt.Sprintf("%x", md5.Sum([]byte(pdf))) ||
		p.Formats[0].PUID != "fmt/20" || len(p.Applications) != 2 || p.Applications[0].Name != "Writer" {
		t.Errorf("premis: %+v, %v", p, err)
	}
	wantIn(t, string(get("a.pdf", crate.PrefixCrateRef)), "signatures: DROID V")
	testkit.ValidateXML(t, s.everything())
}

func TestTheCacheOutlivesARestartUnlessItIsOff(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "same", "b.txt": "same", "c.md": "same"})
	counts, scratch := script(t, "counts", `echo >>"$1/runs"`)
	for _, step := range []struct {
		options string
		runs    int
	}{{"", 2}, {"", 2}, {"cache off", 5}} {
		s.Stop()
		s.LoadFolder("", counts+step.options)
		s.crates(crate.PrefixCrateRef)
		if got := len(testkit.ReadFile(t, scratch, "runs")); got != step.runs {
			t.Errorf("with %q: %d runs so far, want %d", step.options, got, step.runs)
		}
	}
}

func TestSeveralHarvestsOfTwoSitesReachTheSmallestBudgetAndNeverExceedIt(t *testing.T) {
	s := newSite(t, numbered(8))
	// The first runs wait for each other, so reaching the budget needs no luck.
	block, scratch := script(t, "logs", `echo + >>"$1/log"; while [ "$(grep -c + "$1/log")" -lt 3 ]; do sleep 0.01; done; sleep 0.02; echo - >>"$1/log"`)
	site := "http://%s.test:$PORT {\nroot * $ROOT\nfile_server\noai_pmh {\nlist all\ncache off\nbudget %d\n" + block + "}\n}\n"
	s.Load(fmt.Sprintf(site, "a", 5) + fmt.Sprintf(site, "b", 3))
	var harvests sync.WaitGroup
	for _, host := range []string{"a.test", "a.test", "b.test", "b.test"} {
		harvests.Go(func() {
			reply := testkit.Get(t, s.URL+"/oai?verb=ListRecords&metadataPrefix=oai_crate", "Host", host).Body
			headers := testkit.Get(t, s.URL+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc", "Host", host).Body
			order := regexp.MustCompile(`<identifier>[^<]*`)
			if strings.Count(reply, "<content") != 8 || fmt.Sprint(order.FindAllString(reply, -1)) != fmt.Sprint(order.FindAllString(headers, -1)) {
				t.Errorf("want 8 results in the list's order:\n%s", reply)
			}
		})
	}
	harvests.Wait()
	running, most := 0, 0
	for event := range strings.FieldsSeq(testkit.ReadFile(t, scratch, "log")) {
		if running++; event == "-" {
			running -= 2
		}
		most = max(most, running)
	}
	if most != 3 {
		t.Errorf("at most %d ran at once, want 3", most)
	}
}

func TestAClientThatLeavesCancelsItsWork(t *testing.T) {
	s := newSite(t, numbered(3))
	block, scratch := script(t, "slow", `echo $$ >"$1/new"; mv "$1/new" "$1/pid"; sleep 300`)
	s.LoadFolder("", "budget 1\n"+strings.Replace(block, "\n}", "\ntimeout 5m\n}", 1))
	ctx, leave := context.WithCancel(t.Context())
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/oai?verb=ListRecords&metadataPrefix=oai_crate", nil)
	testkit.Must(t, err)
	go func() {
		if resp, err := http.DefaultClient.Do(req); err == nil {
			resp.Body.Close()
		}
	}()
	await := func(path string, exists bool) {
		testkit.Eventually(t, func() string {
			if _, err := os.Stat(path); (err == nil) != exists {
				return fmt.Sprint(path, " exists: ", !exists)
			}
			return ""
		})
	}
	await(scratch+"/pid", true)
	leave()
	await("/proc/"+strings.TrimSpace(testkit.ReadFile(t, scratch, "pid")), false)
}
