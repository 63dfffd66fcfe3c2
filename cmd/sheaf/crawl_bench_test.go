//go:build linux

package main

import (
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

func BenchmarkCrawlAgainstWget(b *testing.B) {
	url, _ := runCaddy(b, testkit.SQLiteDocs(b), "plugin none")
	crawl := func(connections string) {
		if got := harvestInto(b, url, b.TempDir(), "--mode", "crawl", "--connections", connections); got.New < 500 {
			b.Fatalf("the crawl is not whole: %+v", got)
		}
	}
	var one, four, wget time.Duration
	for b.Loop() {
		timed(&wget, func() { runWget(b, b.TempDir(), wgetArgs(url, "--warc-file=site")) })
		timed(&one, func() { crawl("1") })
		timed(&four, func() { crawl("4") })
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "one-connection-s")
	b.ReportMetric(four.Seconds()/float64(b.N), "four-connections-s")
	b.ReportMetric(wget.Seconds()/float64(b.N), "wget-s")
	b.ReportMetric(wget.Seconds()/one.Seconds(), "wget/one-connection")
	b.ReportMetric(wget.Seconds()/four.Seconds(), "wget/four-connections")
}

// A pull logs an unchanged URL. A crawl also stores its request, and the 304 that answered it.
func BenchmarkDiskForAnUnchangedURL(b *testing.B) {
	const repeats = 5
	url, _ := runCaddy(b, testkit.SQLiteDocs(b), "")
	for _, mode := range []string{"auto", "crawl"} {
		b.Run(mode, func(b *testing.B) {
			archive := b.TempDir()
			harvestInto(b, url, archive, "--mode", mode)
			warcsBefore, allBefore := folderSize(b, archive+"/warcs"), folderSize(b, archive)
			var unchanged float64
			for range repeats {
				got := harvestInto(b, url, archive, "--mode", mode)
				if got.New+got.Changed > 0 || got.Unchanged < 500 {
					b.Fatalf("the site is not found unchanged: %+v", got)
				}
				unchanged += float64(got.Unchanged)
			}
			b.ReportMetric((folderSize(b, archive+"/warcs")-warcsBefore)/unchanged, "WARC-bytes/URL")
			b.ReportMetric((folderSize(b, archive)-allBefore)/unchanged, "bytes/URL")
		})
	}
}

func folderSize(b *testing.B, dir string) (size float64) {
	b.Helper()
	for _, content := range testkit.ReadFiles(b, dir) {
		size += float64(len(content))
	}
	return size
}

func BenchmarkCrawlOfAMillionURLs(b *testing.B) {
	config := simweb.Config{Seed: 1, Hosts: 10_000, URLs: 1_000_000}
	for b.Loop() {
		web, args := startWeb(b, config, b.TempDir())
		// The first tenth begins with the first request, after the seeds are read.
		var tenths []time.Time
		watched := make(chan struct{})
		go func() {
			defer close(watched)
			for ; len(tenths) <= 10 && b.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				if web.Tally().Fetched >= max(1, len(tenths)*config.URLs/10) {
					tenths = append(tenths, time.Now())
				}
			}
		}()
		peak := runForPeakMB(b, command(b, args...))
		if tally := web.Tally(); tally.Fetched != config.URLs || tally.Repeats+tally.Breaches > 0 {
			b.Fatalf("the web saw %+v and %q", tally, web.Breaches())
		}
		<-watched
		rate := func(tenth int) float64 { return float64(config.URLs/10) / tenths[tenth].Sub(tenths[tenth-1]).Seconds() }
		for tenth := 1; tenth <= 10; tenth++ {
			b.Logf("tenth %d: %.0f URLs a second", tenth, rate(tenth))
		}
		b.ReportMetric(peak, "peak-MB")
		b.ReportMetric(float64(config.URLs)/tenths[10].Sub(tenths[0]).Seconds(), "URLs/s")
		b.ReportMetric(rate(10)/rate(1), "last/first")
	}
}
