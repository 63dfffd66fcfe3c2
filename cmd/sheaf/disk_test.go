//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// withMounts runs cmd after a script that mounts, which no other process sees.
func withMounts(t *testing.T, cmd *exec.Cmd, script string) *exec.Cmd {
	t.Helper()
	if exec.CommandContext(t.Context(), "unshare", "-rm", "true").Run() != nil {
		testkit.SkipOrFail(t, "needs unshare, and user namespaces")
	}
	return under(t, cmd, "unshare", "util-linux", "-rm", "sh", "-c", script, "sh")
}

func TestAFullDiskIsNamedAndTheSameCommandGoesOnWithMoreRoom(t *testing.T) {
	testkit.Slow(t)
	site, flags := noiseSite(30, 100_000), []string{"--max-warc-size", "400kB"}
	server := serveFolder(t, site.Write(t, t.TempDir()), "--plugins", "none")
	for _, room := range []string{"16k", "100k", "200k", "400k", "900k", "1700k", "2900k"} {
		small, large := t.TempDir(), t.TempDir()
		script := fmt.Sprintf(`mount -t tmpfs -o size=%s small '%s' && "$@"; status=$?; cp -a '%[2]s/.' '%s' && exit $status`, room, small, large)
		said := finish(t, withMounts(t, command(t, harvestArgs(server.url, small, flags...)...), script))
		if said.status != 1 || !regexp.MustCompile(`no space left|disk is full`).MatchString(said.stderr) || !strings.Contains(said.stderr, "run the same command to resume") {
			t.Errorf("with %s: %+v", room, said)
		}
		var reported harvester.Summary
		if json.Unmarshal([]byte(said.stdout), &reported) == nil && reported.New > len(storedURLs(t, large)) {
			t.Errorf("with %s, %d were reported as new, but the log has fewer", room, reported.New)
		}
		wantRecovery(t, large, server.url, site, flags...)
	}
}

func TestAReadOnlyArchiveIsReadAndNotWritten(t *testing.T) {
	site, archive := testkit.Files{"a.txt": "the levee"}, t.TempDir()
	server := serveFolder(t, site.Write(t, t.TempDir()))
	harvestInto(t, server.url, archive)
	succeed(t, command(t, "index", "--archive", archive))
	for _, tt := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"verify"}, 0, "0 problems"},
		{[]string{"search", "levee"}, 0, "/a.txt"},
		{[]string{"report", "log"}, 0, "/a.txt"},
		{[]string{"export", "-", "--format", "cdxj"}, 0, "/a.txt"},
		{harvestArgs(server.url, archive), 1, "read-only file system"},
		{[]string{"index", "--rebuild"}, 1, "read-only file system"},
		{[]string{"campaign", "block", "a.test", "--reason", "asked"}, 1, "cannot write to the archive"},
	} {
		cmd := command(t, append(tt.args, "--archive", archive)...)
		if said := finish(t, withMounts(t, cmd, fmt.Sprintf(`mount --bind -o ro '%s' '%[1]s' && exec "$@"`, archive))); said.status != tt.status || !strings.Contains(said.stdout+said.stderr, tt.want) {
			t.Errorf("%q: %+v, want %d with %q", tt.args, said, tt.status, tt.want)
		}
	}
}

func TestABrowseThatCannotWriteSeesLaterClosuresAndHarvests(t *testing.T) {
	root, archive, address := testkit.Files{"a.txt": "the levee"}.Write(t, t.TempDir()), t.TempDir(), testkit.FreeAddress(t)
	site := httptest.NewServer(http.FileServer(http.Dir(root)))
	defer site.Close()
	harvest := func(path string) {
		onDisk(t, archive)("harvest", site.URL+path, "--mode", "crawl", "--browser", "never", "--delay", "0")
		onDisk(t, archive)("index")
	}
	harvest("/a.txt")
	browse := command(t, "browse", "--archive", archive, "--listen", address)
	background(t, withMounts(t, browse, fmt.Sprintf(`mount --bind -o ro '%s' '%[1]s' && exec "$@"`, archive)), "tcp", address)
	replay := "http://" + address + "/web/2999id_/" + site.URL
	wantPage(t, replay+"/a.txt", http.StatusOK, "the levee")

	onDisk(t, archive)("close", site.URL+"/a.txt", "--reason", "asked")
	wantPage(t, replay+"/a.txt", http.StatusUnavailableForLegalReasons, "")

	testkit.Files{"b.txt": "the ferry"}.Write(t, root)
	harvest("/b.txt")
	wantPage(t, replay+"/b.txt", http.StatusOK, "the ferry")
	wantPage(t, "http://"+address+"/search?q=ferry", http.StatusOK, "/b.txt")
}

func TestAServerWhoseDiskFillsGoesOnServingAndMissesNoChange(t *testing.T) {
	testkit.Slow(t)
	site, state, archive, address := testkit.Files{"a": "1", "b": "1"}, t.TempDir(), t.TempDir(), testkit.FreeAddress(t)
	root, url := site.Write(t, t.TempDir()), "http://"+address
	// Only a process beside the server sees its disk. This one fills it at a line of input, and empties it at the end of input.
	signs := t.TempDir()
	script := fmt.Sprintf(`mount -t tmpfs -o size=1m small '%s' || exit
		{ read -r line; head -c 1M /dev/zero >'%[1]s/ballast' || touch '%[2]s/full'; read -r line; rm '%[1]s/ballast'; } <&3 &
		exec "$@"`, state, signs)
	server := withMounts(t, command(t, "serve", root, "--state", state, "--listen", address, "--rescan", "200ms"), script)
	input, filler, err := os.Pipe()
	testkit.Must(t, err)
	defer input.Close()
	defer filler.Close()
	server.ExtraFiles = []*os.File{input}
	background(t, server, "tcp", address)
	testkit.AwaitEndpoint(t, url)
	harvestInto(t, url, archive)

	_, err = fmt.Fprintln(filler)
	testkit.Must(t, err)
	testkit.Eventually(t, func() string {
		if _, err := os.Stat(signs + "/full"); err != nil {
			return "the disk is not full"
		}
		return ""
	})
	site["a"] = "2"
	maps.Copy(site, noiseSite(250, 10)) // more than the state has room for
	site.Write(t, root)
	finish(t, command(t, harvestArgs(url, archive, "--max-time", "3s")...)) // it may fail, as long as the next makes up for it
	wantPage(t, url+"/a", 200, "2")

	testkit.Must(t, filler.Close())
	testkit.Eventually(t, func() string {
		harvestInto(t, url, archive)
		return strings.Join(testkit.Archived(t, archive, url).Diff(site), ", ")
	})
	succeed(t, command(t, "verify", "--archive", archive))
}
