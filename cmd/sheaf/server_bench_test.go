//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// cpuTime is in nanoseconds, where /proc/PID/stat counts in hundredths of a second.
func cpuTime(b *testing.B, pid int) (total time.Duration) {
	b.Helper()
	threads, err := procfs.AllThreads(pid)
	testkit.Must(b, err)
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		testkit.Must(b, err)
		total += time.Duration(stat.RunningNanoseconds)
	}
	return total
}

// The two servers take turns, so that the machine's moods fall on both alike.
func BenchmarkCPUForVisitorsAgainstPlainCaddy(b *testing.B) {
	root := papersSite(b)
	var paths []string // pages and GIFs are 95% of the requests in the paper's Table 2
	for name := range testkit.ReadFiles(b, root) {
		if strings.HasSuffix(name, ".gif") || strings.HasSuffix(name, ".html") && filepath.Base(name) != "index.html" {
			paths = append(paths, "/"+name)
		}
	}
	plainURL, plain := startCaddy(b, root, "")
	moduleURL, module := runCaddy(b, root, "")
	for _, visitors := range []int{1, 8} {
		b.Run(fmt.Sprint(visitors, "AtOnce"), func(b *testing.B) {
			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: visitors}}
			defer client.CloseIdleConnections()
			visitAll(b, client, visitors, plainURL, paths)
			visitAll(b, client, visitors, moduleURL, paths)
			plainBefore, moduleBefore := cpuTime(b, plain.Process.Pid), cpuTime(b, module.Process.Pid)
			for b.Loop() {
				visitAll(b, client, visitors, plainURL, paths)
				visitAll(b, client, visitors, moduleURL, paths)
			}
			without, with := cpuTime(b, plain.Process.Pid)-plainBefore, cpuTime(b, module.Process.Pid)-moduleBefore
			b.ReportMetric(without.Seconds()*1e6/float64(b.N*len(paths)), "plain-µs")
			b.ReportMetric(with.Seconds()*1e6/float64(b.N*len(paths)), "module-µs")
			b.ReportMetric(with.Seconds()/without.Seconds(), "module/plain")
		})
	}
}

func visitAll(b *testing.B, client *http.Client, visitors int, site string, paths []string) {
	b.Helper()
	var all errgroup.Group
	for share := range slices.Chunk(paths, (len(paths)+visitors-1)/visitors) {
		all.Go(func() (err error) {
			for _, path := range share {
				err = cmp.Or(err, visit(b.Context(), client, site+path))
			}
			return err
		})
	}
	testkit.Must(b, all.Wait())
}

func visit(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, response.Status)
	}
	return err
}

// manyFiles is a running site of tiny pages, a thousand in each folder.
type manyFiles struct {
	name, root, url string
	files, pid      int
	page, changes   time.Duration
}

func (s *manyFiles) write(b *testing.B, i int, version string) {
	b.Helper()
	dir := filepath.Join(s.root, fmt.Sprint(i/1000))
	if i%1000 == 0 {
		testkit.Must(b, os.MkdirAll(dir, 0o755))
	}
	testkit.Must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".html")), fmt.Append(nil, "<title>Page ", i, "</title>", version), 0o644))
}

func (s *manyFiles) start(b *testing.B) {
	b.Helper()
	s.root = b.TempDir()
	for i := range s.files {
		s.write(b, i, "")
	}
	syscall.Sync()
	began := time.Now()
	url, server := startCaddy(b, s.root, "oai_pmh {\nlist all\nrescan 1h\n}")
	for s.url, s.pid = url, server.Process.Pid; testkit.Get(b, url+"/oai?verb=ListSets").Status == http.StatusServiceUnavailable; {
		if time.Since(began) > 30*time.Minute {
			b.Fatal("the first scan does not end")
		}
	}
	b.Logf("%s files were scanned in %s", s.name, time.Since(began).Round(time.Second))
}

func (s *manyFiles) list(b *testing.B, total *time.Duration, arguments string, want int) {
	b.Helper()
	var body string
	timed(total, func() { body = testkit.Get(b, s.url+"/oai?verb=ListRecords&metadataPrefix=oai_crate"+arguments).Body })
	if got := strings.Count(body, "</record>"); got != want {
		b.Fatalf("%d records for %q, want %d", got, arguments, want)
	}
}

func BenchmarkAMillionFilesAgainstTenThousand(b *testing.B) {
	small, large := &manyFiles{name: "10k", files: 10_000}, &manyFiles{name: "1M", files: 1_000_000}
	small.start(b)
	large.start(b)
	for round := 0; b.Loop(); round++ {
		from := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(from))
		for _, s := range []*manyFiles{small, large} {
			for i := range 10 {
				s.write(b, i*s.files/10+round, "changed")
			}
			s.list(b, &s.changes, "&from="+from.UTC().Format(time.RFC3339), 10)
			s.list(b, &s.page, "", 1000)
		}
	}
	for _, s := range []*manyFiles{small, large} {
		peak, _ := peakMB(s.pid)
		b.ReportMetric(peak, s.name+"-MB")
		b.ReportMetric(s.page.Seconds()*1000/float64(b.N), s.name+"-page-ms")
		b.ReportMetric(s.changes.Seconds()*1000/float64(b.N), s.name+"-changes-ms")
	}
	b.ReportMetric(large.page.Seconds()/small.page.Seconds(), "page-1M/10k")
	b.ReportMetric(large.changes.Seconds()/small.changes.Seconds(), "changes-1M/10k")
}
