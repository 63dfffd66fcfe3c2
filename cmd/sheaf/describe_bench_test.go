//go:build linux

package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// largeVideo writes a sparse MP4 whose movie header comes after 2 GB of samples.
func largeVideo(b *testing.B) string {
	b.Helper()
	const zeros = 2_000_000_000
	film := todaysFormats(b)["film.mp4"]
	samples, header := strings.Index(film, "mdat")-4, strings.LastIndex(film, "moov")-4
	head := []byte(film[:header])
	binary.BigEndian.PutUint32(head[samples:], uint32(header-samples+zeros))
	file, err := os.Create(filepath.Join(b.TempDir(), "large.mp4"))
	testkit.Must(b, err)
	defer file.Close()
	_, err = file.Write(head)
	testkit.Must(b, err)
	_, err = file.WriteAt([]byte(film[header:]), int64(header)+zeros)
	testkit.Must(b, err)
	return file.Name()
}

func BenchmarkDescribeALargeVideo(b *testing.B) {
	video := largeVideo(b)
	for _, names := range []string{"properties", "default,properties,validate"} {
		b.Run(names, func(b *testing.B) {
			for b.Loop() {
				cmd := command(b, "describe", video, "--plugins", names)
				if out := succeed(b, cmd); !strings.Contains(out, "<codec>h264") {
					b.Fatalf("no codec in: %s", out)
				}
				if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
					b.ReportMetric(float64(usage.Maxrss)*1024/1e6, "peak-MB")
				}
			}
		})
	}
}

// Each round describes a fresh copy, and verifies it first so that both read the same files.
func BenchmarkDescribeAgainstVerify(b *testing.B) {
	sites := map[string]func(*testing.B) string{
		"paper":  papersSite,
		"python": func(b *testing.B) string { b.Helper(); return testkit.PythonDocs(b) },
	}
	for name, site := range sites {
		b.Run(name, func(b *testing.B) {
			url, _ := runCaddy(b, site(b), "plugin none")
			crawled := b.TempDir()
			harvestInto(b, url, crawled, "--mode", "crawl")
			var verify, describe time.Duration
			for b.Loop() {
				dir := b.TempDir()
				testkit.Must(b, os.CopyFS(dir, os.DirFS(crawled)))
				syscall.Sync()
				timed(&verify, func() { succeed(b, command(b, "verify", "--archive", dir)) })
				timed(&describe, func() { succeed(b, command(b, "describe", "--archive", dir, "--plugins", "default")) })
			}
			b.ReportMetric(verify.Seconds()/float64(b.N), "verify-s")
			b.ReportMetric(describe.Seconds()/float64(b.N), "describe-s")
			b.ReportMetric(describe.Seconds()/verify.Seconds(), "describe/verify")
		})
	}
}
