//go:build linux

package main

import (
	"bufio"
	"flag"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

var soakRounds = flag.Int("soak", 12, "rounds of TestASoakLeavesNothingBehind")

// A liveCaddy is "sheaf run", with its admin API on loopback.
type liveCaddy struct {
	t                                 *testing.T
	url, admin, root, state, settings string
	process                           *exec.Cmd
}

func startLiveCaddy(t *testing.T, site testkit.Files, options string) *liveCaddy {
	t.Helper()
	c := &liveCaddy{t: t, url: "http://" + testkit.FreeAddress(t), admin: testkit.FreeAddress(t), root: site.Write(t, t.TempDir()), state: t.TempDir()}
	c.settings = testkit.Files{"Caddyfile": fmt.Sprintf(`{
		admin %s
		auto_https off
		default_bind 127.0.0.1
		servers {
			timeouts {
				write_idle 3s
			}
		}
	}
	%s {
		root * %s
		file_server
		oai_pmh {
			list all
			state %s
			%s
		}
	}`, c.admin, c.url, c.root, c.state, options)}.Write(t, t.TempDir()) + "/Caddyfile"
	c.start()
	return c
}

func (c *liveCaddy) start() {
	c.t.Helper()
	c.process = command(c.t, "run", "--config", c.settings)
	background(c.t, c.process, "tcp", strings.TrimPrefix(c.url, "http://"))
	testkit.AwaitEndpoint(c.t, c.url)
}

func (c *liveCaddy) kill() {
	c.t.Helper()
	testkit.Must(c.t, c.process.Process.Signal(syscall.SIGKILL))
	_ = c.process.Wait() // it was killed
}

func (c *liveCaddy) reload() {
	c.t.Helper()
	succeed(c.t, command(c.t, "reload", "--force", "--config", c.settings))
}

// stall asks for every record, and reads no more than the status.
func (c *liveCaddy) stall() (_ net.Conn, status int) {
	c.t.Helper()
	address := strings.TrimPrefix(c.url, "http://")
	connection, err := new(net.Dialer).DialContext(c.t.Context(), "tcp", address)
	testkit.Must(c.t, err)
	c.t.Cleanup(func() { connection.Close() })
	fmt.Fprintf(connection, "GET /oai?verb=ListRecords&metadataPrefix=oai_crate HTTP/1.1\r\nHost: %s\r\n\r\n", address)
	_, err = fmt.Fscanf(bufio.NewReader(connection), "HTTP/1.1 %d", &status)
	testkit.Must(c.t, err)
	return connection, status
}

// A footprint is what a server holds while nobody asks it anything.
type footprint struct{ goroutines, openFiles, temporaryFiles, heapKB int }

func (c *liveCaddy) footprint() (f footprint) {
	c.t.Helper()
	figure := func(profile, pattern string) int {
		n, err := strconv.Atoi(regexp.MustCompile(pattern).FindStringSubmatch(testkit.Get(c.t, "http://"+c.admin+"/debug/pprof/"+profile).Body)[1])
		testkit.Must(c.t, err)
		return n
	}
	testkit.Get(c.t, "http://"+c.admin+"/debug/pprof/heap?gc=1") // pools last through one collection
	f.heapKB, f.goroutines = figure("heap?gc=1&debug=1", `# HeapAlloc = (\d+)`)>>10, figure("goroutine?debug=1", `total (\d+)`)
	open, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", c.process.Process.Pid))
	testkit.Must(c.t, err)
	for _, descriptor := range open {
		if target, _ := os.Readlink(descriptor); strings.HasSuffix(target, "(deleted)") { // it may just have been closed
			f.temporaryFiles++
		}
	}
	f.openFiles, f.temporaryFiles = len(open), f.temporaryFiles+len(testkit.ReadFiles(c.t, c.state))
	return f
}

// Each round has edits, a harvest with a reload in its middle, and a client that leaves.
func TestASoakLeavesNothingBehind(t *testing.T) {
	testkit.Slow(t)
	site, archive := noiseSite(40, 30_000), t.TempDir()
	site["large"] = strings.Repeat("too large for a spool's memory ", 300_000)
	c := startLiveCaddy(t, site, "page_size 4")
	round := func(n int) {
		// Not the large file, for which each list would wait until it has settled.
		edits := testkit.Files{}
		for i := range 20 {
			edits[fmt.Sprint(i)] = testkit.Noise(byte(i), 30_000) + fmt.Sprint(n)
		}
		edits.Write(t, c.root)
		maps.Copy(site, edits)
		harvest := command(t, harvestArgs(c.url, archive, "--full", "--delay", "20ms")...)
		testkit.Must(t, harvest.Start())
		time.Sleep(time.Duration(n%6) * 40 * time.Millisecond)
		c.reload()
		testkit.Must(t, harvest.Wait())
		leaving, _ := c.stall()
		testkit.Must(t, leaving.Close())
	}
	const warmUp = 3
	for n := range warmUp {
		round(n)
	}
	otherFiles := func() int {
		files := testkit.ReadFiles(t, archive)
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, ".warc.gz") })
		return len(files)
	}
	before, filesBefore := c.footprint(), otherFiles()
	for n := range *soakRounds {
		round(warmUp + n)
	}
	// A leak of one goroutine, one file or 200 KB a round passes these margins.
	testkit.Eventually(t, func() string {
		after := c.footprint()
		if after.goroutines > before.goroutines+3 || after.openFiles > before.openFiles+2 || after.temporaryFiles > before.temporaryFiles || after.heapKB > before.heapKB+2000 {
			return fmt.Sprintf("the server has grown from %+v to %+v", before, after)
		}
		t.Logf("from %+v to %+v", before, after)
		return ""
	})
	if files := otherFiles(); files > filesBefore {
		t.Errorf("beside WARC files, the archive has grown from %d files to %d", filesBefore, files)
	}
	harvestInto(t, c.url, archive)
	wantArchived(t, archive, c.url, site)
}

func TestAClientThatStallsLosesItsPlaceAndHoldsUpNoVisitor(t *testing.T) {
	testkit.Slow(t)
	site, archive := noiseSite(8, 4<<20), t.TempDir()
	c := startLiveCaddy(t, site, "max_harvests 1\nplugin none")
	_, first := c.stall()
	if _, second := c.stall(); first != http.StatusOK || second != http.StatusServiceUnavailable || testkit.Get(t, c.url+"/0").Body != site["0"] {
		t.Errorf("the first got %d and the second %d, or a visitor got no file", first, second)
	}
	harvestInto(t, c.url, archive)
	wantArchived(t, archive, c.url, site)
}
