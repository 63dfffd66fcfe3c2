//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/papersite"
)

// runCaddy serves root from a process of its own, with options for oai_pmh.
func runCaddy(b *testing.B, root, options string) (url string, process *exec.Cmd) {
	b.Helper()
	url, process = startCaddy(b, root, "oai_pmh {\nlist all\n"+options+"\n}")
	testkit.AwaitEndpoint(b, url)
	return url, process
}

// startCaddy returns once the port is open.
func startCaddy(b *testing.B, root, directives string) (url string, process *exec.Cmd) {
	b.Helper()
	address := testkit.FreeAddress(b)
	dir := testkit.Files{"Caddyfile": fmt.Sprintf("{\nadmin off\nauto_https off\n}\nhttp://%s {\nbind 127.0.0.1\nroot * %s\nfile_server\n%s\n}", address, root, directives)}.Write(b, b.TempDir())
	process = command(b, "run", "--config", filepath.Join(dir, "Caddyfile"))
	background(b, process, "tcp", address)
	return "http://" + address, process
}

func papersSite(b *testing.B) string {
	b.Helper()
	dir := filepath.Join(b.TempDir(), "site")
	_, err := papersite.Write(b.Context(), dir, papersite.Options{Seed: 1})
	testkit.Must(b, err)
	return dir
}

// drain downloads url as fast as a client can, and keeps only its end.
func drain(b *testing.B, url string) (size int64, tail []byte) {
	b.Helper()
	req, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	testkit.Must(b, err)
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := http.DefaultClient.Do(req)
	testkit.Must(b, err)
	defer resp.Body.Close()
	for buffer := make([]byte, 1<<20); ; {
		n, err := resp.Body.Read(buffer)
		size, tail = size+int64(n), append(tail[max(0, len(tail)-1024):], buffer[max(0, n-1024):n]...)
		if errors.Is(err, io.EOF) {
			return size, tail
		}
		testkit.Must(b, err)
	}
}

func drainList(b *testing.B, endpoint, prefix string) (total int64) {
	b.Helper()
	for query := "metadataPrefix=" + prefix; ; {
		size, tail := drain(b, endpoint+"?verb=ListRecords&"+query)
		if total += size; !bytes.HasSuffix(tail, []byte("</ListRecords>\n</OAI-PMH>\n")) {
			b.Fatalf("the list ends with %s", tail)
		}
		token := regexp.MustCompile(`>([\w-]+)</resumptionToken>`).FindSubmatch(tail)
		if token == nil {
			return total
		}
		query = "resumptionToken=" + string(token[1])
	}
}

func timed(total *time.Duration, do func()) {
	start := time.Now()
	do()
	*total += time.Since(start)
}

func BenchmarkListRecordsAgainstAStaticFile(b *testing.B) {
	root := papersSite(b)
	url, _ := runCaddy(b, root, "plugin none\nexclude /static.bin")
	size := drainList(b, url+"/oai", "oai_crate")
	testkit.Files{"static.bin": testkit.Noise(0, int(size))}.Write(b, root)
	syscall.Sync()
	var list, static time.Duration
	for b.Loop() {
		timed(&list, func() { drainList(b, url+"/oai", "oai_crate") })
		timed(&static, func() { drain(b, url+"/static.bin") })
	}
	b.ReportMetric(float64(size)/1e6, "MB")
	b.ReportMetric(list.Seconds()*1000/float64(b.N), "list-ms")
	b.ReportMetric(static.Seconds()*1000/float64(b.N), "static-ms")
	b.ReportMetric(list.Seconds()/static.Seconds(), "list/static")
}

// peakMB reads a live process's peak resident memory. Its rusage would also
// count the memory of the process that started it.
func peakMB(pid int) (mb float64, alive bool) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	_, scanErr := fmt.Sscan(after, &mb)
	return mb * 1024 / 1e6, err == nil && scanErr == nil
}

func runForPeakMB(b *testing.B, cmd *exec.Cmd) (peak float64) {
	b.Helper()
	testkit.Must(b, cmd.Start())
	for mb, alive := peakMB(cmd.Process.Pid); alive; mb, alive = peakMB(cmd.Process.Pid) {
		peak = mb
		time.Sleep(5 * time.Millisecond)
	}
	testkit.Must(b, cmd.Wait())
	return peak
}

func BenchmarkMemoryForA2GBFile(b *testing.B) {
	const size = 2 << 30
	root := b.TempDir()
	file, err := os.Create(filepath.Join(root, "film.bin"))
	testkit.Must(b, err)
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
	testkit.Must(b, errors.Join(err, file.Close()))
	url, server := runCaddy(b, root, "max_inline_size 3GB")
	idle, _ := peakMB(server.Process.Pid)
	for b.Loop() {
		archive := b.TempDir()
		var summary bytes.Buffer
		harvest := command(b, harvestArgs(url, archive, "--max-file-size", "0")...)
		harvest.Stdout = &summary
		b.ReportMetric(runForPeakMB(b, harvest), "harvester-MB")
		// Five requests leave none for a fetch by reference.
		if got := summary.String(); !strings.Contains(got, fmt.Sprint(`"bytes":`, size)) || !strings.Contains(got, `"requests":5`) {
			b.Fatalf("the file did not come by value: %s", got)
		}
		b.ReportMetric(runForPeakMB(b, command(b, "verify", "--archive", archive)), "verify-MB")
	}
	peak, _ := peakMB(server.Process.Pid)
	b.ReportMetric(peak, "server-MB")
	b.ReportMetric(peak/idle, "server/idle")
}

func BenchmarkRequestsForAnUnchangedSite(b *testing.B) {
	url, _ := runCaddy(b, papersSite(b), "")
	archive := b.TempDir()
	time.Sleep(time.Second) // past the second in which the files were written
	harvestInto(b, url, archive)
	for b.Loop() {
		summary := harvestInto(b, url, archive)
		b.ReportMetric(float64(summary.Requests), "requests")
		b.ReportMetric(float64(summary.Received), "bytes-received")
	}
}
