//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// under makes cmd the last arguments of another program.
func under(t *testing.T, cmd *exec.Cmd, program, from string, args ...string) *exec.Cmd {
	t.Helper()
	cmd.Path, cmd.Args = testkit.Program(t, program, from), append(append([]string{program}, args...), cmd.Args...)
	return cmd
}

func noiseSite(files byte, size int) testkit.Files {
	site := testkit.Files{}
	for i := range files {
		site[fmt.Sprint(i)] = testkit.Noise(i, size)
	}
	return site
}

// storedURLs are those that the log reports as held.
func storedURLs(t *testing.T, archive string) (urls []string) {
	t.Helper()
	var log []struct{ URL, Fate string }
	// Before its first commit, a harvest has no log to show.
	if said := finish(t, command(t, "report", "log", "--archive", archive, "--format", "json")); said.status == 0 {
		testkit.Must(t, json.Unmarshal([]byte(said.stdout), &log))
	}
	for _, line := range log {
		if line.Fate == "new" {
			urls = append(urls, line.URL)
		}
	}
	return urls
}

// wantRecovery holds that an archive is sound after a fault, has what its log says, and becomes whole by the same harvest.
func wantRecovery(t *testing.T, archive, url string, site testkit.Files, flags ...string) {
	t.Helper()
	if said := finish(t, command(t, "verify", "--archive", archive)); said.status != 0 && !strings.Contains(said.stderr, "is not an archive") {
		t.Errorf("verify: %+v", said)
	}
	stored := storedURLs(t, archive)
	if again := harvestInto(t, url, archive, flags...); again.New > len(site)-len(stored) {
		t.Errorf("%q were reported as stored, and yet %d of %d were new afterwards", stored, again.New, len(site))
	}
	wantArchived(t, archive, url, site)
}

var tracedCall = regexp.MustCompile(`^(\d+) +(write|f\w*sync|rename\w*|unlink\w*|ftruncate)\((?:\d+<([^>]*)>)?(?:.*, (\d+)(?:\)| <unf))?`)

// killAtStage kills a harvest just after its Nth sync, rename, removal or cut. It returns that call, or "" if there
// was none, and how much of each unfinished WARC file had been synced.
func killAtStage(t *testing.T, harvest *exec.Cmd, stage int) (call string, synced map[string]int64) {
	t.Helper()
	const stages = "fsync,fdatasync,renameat,renameat2,unlinkat,ftruncate"
	trace, sink, err := os.Pipe()
	testkit.Must(t, err)
	defer trace.Close()
	harvest = under(t, harvest, "strace", "Debian's strace", "-fyqq", "--seccomp-bpf", "-s0", "-o/dev/fd/3", "-esignal=none", "-etrace=write,"+stages, "-einject="+stages+":delay_exit=3000")
	harvest.ExtraFiles = []*os.File{sink}
	testkit.Must(t, harvest.Start())
	testkit.Must(t, sink.Close())
	written, synced := map[string]int64{}, map[string]int64{}
	for lines := bufio.NewScanner(trace); lines.Scan(); {
		found := tracedCall.FindStringSubmatch(lines.Text())
		if found == nil {
			continue
		}
		thread, _ := strconv.Atoi(found[1]) // they are digits
		length, _ := strconv.ParseInt(found[4], 10, 64)
		if found[2] == "write" {
			written[found[3]] += length
			continue
		} else if strings.HasSuffix(found[2], "sync") {
			synced[found[3]] = written[found[3]]
		}
		if stage--; stage == 0 {
			call = lines.Text()
			_ = syscall.Kill(thread, syscall.SIGKILL) // it may just have ended
		}
	}
	if err := harvest.Wait(); call == "" {
		testkit.Must(t, err)
	}
	return call, synced
}

func TestAKillOrAPowerCutAtEveryStageOfWritingLosesNothing(t *testing.T) {
	testkit.Slow(t)
	site, flags := noiseSite(3, 300_000), []string{"--max-warc-size", "500kB"}
	server := serveFolder(t, site.Write(t, t.TempDir()), "--plugins", "none")
	var calls string
	for stage := 1; !t.Failed(); stage++ {
		archive := t.TempDir()
		call, synced := killAtStage(t, command(t, harvestArgs(server.url, archive, flags...)...), stage)
		if calls += call + "\n"; call == "" {
			break
		}
		// What was not synced is kept, is lost, or has its length but not its bytes.
		unfinished, err := filepath.Glob(archive + "/warcs/*/*.open")
		for _, file := range unfinished {
			whole := int64(len(testkit.ReadFile(t, file)))
			if stage%3 > 0 {
				testkit.Must(t, os.Truncate(file, min(whole, synced[file])))
			}
			if stage%3 == 2 {
				testkit.Must(t, os.Truncate(file, whole))
			}
		}
		testkit.Must(t, err)
		if wantRecovery(t, archive, server.url, site, flags...); t.Failed() {
			t.Logf("it was killed at %s", call)
		}
	}
	for _, stage := range []string{`fsync\(.*\.open>`, `sync\(.*index.sqlite-wal>`, `rename.*\.open`, `fsync\(.*warcs/default>`, `queues/`} {
		if !regexp.MustCompile(stage).MatchString(calls) {
			t.Errorf("it was never killed at %s, only at:\n%s", stage, calls)
		}
	}
}

func TestTwoHarvestsAndAReaderShareAnArchiveThoughOneIsKilled(t *testing.T) {
	testkit.Slow(t)
	archive, site := t.TempDir(), noiseSite(60, 50_000)
	var servers []served
	var harvests []*exec.Cmd
	for _, collection := range []string{"killed", "spared"} {
		server := serveFolder(t, site.Write(t, t.TempDir()), "--max-bandwidth", "1MB")
		servers, harvests = append(servers, server), append(harvests, command(t, harvestArgs(server.url, archive, "--collection", collection)...))
	}
	for _, harvest := range harvests {
		testkit.Must(t, harvest.Start())
	}
	testkit.Eventually(t, func() string {
		if listed := finish(t, command(t, "export", "-", "--format", "cdxj", "--archive", archive)).stdout; !strings.Contains(listed, servers[0].url) || !strings.Contains(listed, servers[1].url) {
			return "the reader never sees both harvests"
		}
		return ""
	})
	succeed(t, command(t, "verify", "--archive", archive))
	testkit.Must(t, harvests[0].Process.Kill())
	_ = harvests[0].Wait() // it was killed
	// This finishes the killed harvest's file, and must leave the other's alone.
	seen := searchArchive(t, archive, "url:0").Captures
	succeed(t, command(t, "verify", "--archive", archive))
	testkit.Must(t, harvests[1].Wait())
	harvestInto(t, servers[0].url, archive, "--collection", "killed")
	succeed(t, command(t, "verify", "--archive", archive))
	if counts := testkit.CountTypes(t, archive); counts["resource"] != 2*len(site) || counts["revisit"] > 0 || seen == 0 {
		t.Errorf("records: %v, want each of %d files twice; %d were found meanwhile", counts, len(site), seen)
	}
}
