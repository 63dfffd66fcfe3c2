//go:build linux

package main

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest/modernweb"
	"github.com/sheaf-archive/sheaf/internal/testkit/cms"
)

// A mixedHarvest is one of Python's documentation, WordPress and the modern sites together.
type mixedHarvest struct {
	summary harvester.Summary
	took    time.Duration
	pages   int
	// held has the captured URLs, less the cache busters that differ with each visit.
	held map[string]bool
}

func BenchmarkBrowserOnAMixedSite(b *testing.B) {
	args := serveMixedSite(b)
	for b.Loop() {
		never := harvestMixedSite(b, args, "never")
		auto := harvestMixedSite(b, args, "auto")
		always := harvestMixedSite(b, args, "always")

		shareHeldBy := func(h mixedHarvest) (percent float64, lacking []string) {
			for address := range always.held {
				if !h.held[address] {
					lacking = append(lacking, address)
				}
			}
			slices.Sort(lacking)
			return 100 - 100*float64(len(lacking))/float64(len(always.held)), lacking
		}
		heldByAuto, lacking := shareHeldBy(auto)
		heldByNever, _ := shareHeldBy(never)
		b.Logf("auto opened %d of %d pages, and of the %d URLs of always it lacks %q", auto.summary.Rendered, auto.pages, len(always.held), lacking)
		b.ReportMetric(100*float64(auto.summary.Rendered)/float64(auto.pages), "%-opened")
		b.ReportMetric(heldByAuto, "%-held")
		b.ReportMetric(heldByNever, "%-held-by-never")
		b.ReportMetric(auto.took.Seconds()/always.took.Seconds(), "auto/always")
		b.ReportMetric(never.took.Seconds(), "never-s")
		b.ReportMetric(auto.took.Seconds(), "auto-s")
		b.ReportMetric(always.took.Seconds(), "always-s")
	}
}

// serveMixedSite returns the arguments that harvest it.
func serveMixedSite(b *testing.B) []string {
	b.Helper()
	docs := testkit.PythonDocs(b)
	docsURL, _ := startCaddy(b, docs, "")

	blogAddress := testkit.FreeAddress(b)
	blogURL := "http://" + strings.Replace(blogAddress, "127.0.0.1", "blog.test", 1)
	wordPress := cms.StartWordPress(b, blogURL)
	caddyfile := "{\nadmin off\nauto_https off\n}\n" + blogURL + " {\nbind 127.0.0.1\nroot * " + wordPress.Root +
		"\nphp_fastcgi unix/" + wordPress.PHP.Socket + "\nfile_server\n}"
	dir := testkit.Files{"Caddyfile": caddyfile}.Write(b, b.TempDir())
	background(b, command(b, "run", "--config", dir+"/Caddyfile"), "tcp", blogAddress)

	args := []string{
		"harvest", docsURL, blogURL, "--delay", "0", "--json",
		"--connect-to", "blog.test=" + blogAddress, "--connect-to", "127.0.0.1=" + strings.TrimPrefix(docsURL, "http://"),
		"--connect-to", "*=" + modernweb.Serve(b, modernweb.Build(b, modernweb.CachedPackages)),
	}
	for _, site := range modernweb.Sites(b) {
		args = append(args, site.URL)
	}
	return args
}

func harvestMixedSite(b *testing.B, args []string, browser string) mixedHarvest {
	b.Helper()
	h := mixedHarvest{held: map[string]bool{}}
	dir := b.ArtifactDir() + "/" + browser
	timed(&h.took, func() {
		h.summary = summaryOf(b, slices.Concat(args, []string{"--archive", dir, "--browser", browser})...)
	})

	store, err := archivestore.OpenToRead(b.Context(), dir)
	testkit.Must(b, err)
	defer store.Close()
	for line, err := range store.Log.Entries(b.Context(), h.summary.Harvest, crawllog.ViewCaptured) {
		testkit.Must(b, err)
		u, err := url.Parse(line.URL)
		testkit.Must(b, err)
		h.held[requestkey.LooseURL(u).String()] = true
		if line.MIME == "text/html" && line.Status == 200 {
			h.pages++
		}
	}
	return h
}
