//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestTheDryRunTellsWhatWouldBeGivenAway(t *testing.T) {
	t.Parallel()
	var photo strings.Builder
	testkit.Must(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
	dir := testkit.Files{
		"index.html": `<a href="docs/">docs</a><img src="/photo.jpg?v=2">`, "docs/index.html": `<a href="https://example.org/memo.rtf"></a>`, "photo.jpg": photo.String(),
		"memo.rtf": `{\rtf1{\info{\author The clerk}}text}`, "orphan\x1b[2J.txt": "x", "film.bin": testkit.Noise(1, 100_000), ".git/config": "x", "dump.sql": "x", "drafts/a.html": "x",
	}.Write(t, t.TempDir())
	succeed(t, exec.CommandContext(t.Context(), testkit.Program(t, "exiftool", "Debian's libimage-exiftool-perl"), "-overwrite_original",
		"-GPSLatitude=55.5", "-GPSLatitudeRef=N", "-GPSLongitude=12.25", "-GPSLongitudeRef=E", dir+"/photo.jpg"))
	testkit.Must(t, os.Symlink("/etc/hostname", dir+"/out.txt"))
	flags := []string{"--exclude", "/drafts/**", "--exclude", "/draft/*", "--state", dir + "/state"}
	got := strings.Join(strings.Fields(succeed(t, command(t, append([]string{"check", dir}, flags...)...))), " ")
	for _, want := range []string{
		"Listed: 6", "/.git a dotfile /drafts exclude /drafts/** /dump.sql a database /out.txt a symlink that leads out of the root",
		`nothing links to them: 2 /film.bin 100 kB /orphan\x1b[2J.txt`, "GPS positions: 1 /photo.jpg 55.5 N, 12.25 E", "authors: 1 /memo.rtf The clerk",
		"exclude /draft/* matches nothing", "set admin_email", "No secrets or configuration errors",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in: %s", want, got)
		}
	}
	if _, err := os.Stat(dir + "/state"); err == nil {
		t.Error("the dry run made a state")
	}
	var survey caddymodule.Survey
	testkit.Must(t, json.Unmarshal([]byte(succeed(t, command(t, append([]string{"check", dir, "--json"}, flags...)...))), &survey))
	actual := len(testkit.Get(t, serveFolder(t, dir, flags...).url+"/oai?verb=ListRecords&metadataPrefix=oai_crate").Body)
	if off := actual - int(survey.HarvestBytes); off < -1000 || off > 1000 {
		t.Errorf("a harvest took %d bytes, and was said to take %d", actual, survey.HarvestBytes)
	}
}

func TestTheDryRunFindsMistakesInACaddyfile(t *testing.T) {
	t.Parallel()
	const site = "root * $DIR/www\nfile_server\n"
	for _, tt := range []struct{ block, want string }{
		{site, "no site has oai_pmh"},
		{"file_server\noai_pmh", "has no root directive"},
		{"root * $DIR/wwww\nfile_server\noai_pmh", "wwww is not a folder that can be read"},
		{"root * $DIR/www\noai_pmh", "nothing would be listed"},
		{site + "try_files {path} /index.html\noai_pmh", "requests for /oai get 200 without reaching oai_pmh"},
		{site + "@out {\npath /oai*\nnot remote_ip 198.51.100.0/24\n}\nrespond @out 403\noai_pmh", "the access rule for /oai runs after oai_pmh"},
		{site + "abort /oai*\noai_pmh", "the access rule for /oai runs after oai_pmh"},
		{site + "route {\nrespond /oai 403\noai_pmh\n}", "/oai is restricted, but /oai/status would be open"},
		{site + "oai_pmh {\nstate $DIR/bad.xml/state\n}", "a file is in its way"},
		{site + "oai_pmh {\nsitemap_file $DIR/bad.xml\n}", "bad.xml, error: line 2:"},
		{site + "oai_pmh {\nstate $DIR/s\n}\n}\nother.test {\n" + site + "oai_pmh {\nstate $DIR/s\n}", "give each site its own state folder"},
	} {
		dir := testkit.Files{"www/index.html": "home", "bad.xml": "<urlset>\n<url></urlset>"}.Write(t, t.TempDir())
		testkit.Files{"Caddyfile": strings.ReplaceAll("example.org {\nlog {\noutput file $DIR/log\n}\ntls $DIR/none.pem $DIR/none.key\n"+tt.block+"\n}", "$DIR", dir)}.Write(t, dir)
		before := testkit.ReadFiles(t, dir)
		if got := finish(t, command(t, "check", "--config", dir+"/Caddyfile")); got.status != 1 || !strings.Contains(got.stdout+got.stderr, tt.want) || testkit.ReadFiles(t, dir).Diff(before) != nil {
			t.Errorf("%q: %+v, want %q and no file changed", tt.block, got, tt.want)
		}
	}
}

func TestForgetReachesARunningServer(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	dir, state := testkit.Files{"a.txt": "a", "b.txt": "b"}.Write(t, t.TempDir()), t.TempDir()
	usual, elsewhere := serveFolder(t, dir), serveFolder(t, dir, "--state", state)
	asItsUser := command(t, "forget", usual.url+"/a.txt")
	asItsUser.Env = usual.process.Env
	config := testkit.Files{"Caddyfile": "a.test {\nroute {\noai_pmh {\nstate " + state + "\n}\n}\n}"}.Write(t, t.TempDir()) + "/Caddyfile"
	for url, forget := range map[string]*exec.Cmd{usual.url: asItsUser, elsewhere.url: command(t, "forget", elsewhere.url+"/a.txt", "--config", config)} {
		said, listed := succeed(t, forget), testkit.Get(t, url+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc").Body
		if !strings.Contains(said, "remove it there too") || strings.Contains(listed, "a.txt") || !strings.Contains(listed, "b.txt") {
			t.Errorf("it said %q, and then the list was:\n%s", said, listed)
		}
	}
}

// The limit is lowered only in a user namespace of the server's own.
func TestWithoutWatchesRescansFindTheChanges(t *testing.T) {
	t.Parallel()
	const lower = "echo 1 >/proc/sys/user/max_inotify_watches"
	if err := exec.CommandContext(t.Context(), "unshare", "-Ur", "sh", "-c", lower).Run(); err != nil {
		t.Skip("this system gives no user namespace: ", err)
	}
	address, dir := testkit.FreeAddress(t), testkit.Files{"www/a/1.txt": "1", "www/b/2.txt": "2"}.Write(t, t.TempDir())
	testkit.Files{"Caddyfile": fmt.Sprintf("{\nadmin off\nlog {\noutput file %[1]s/log\n}\n}\nhttp://%[2]s {\nbind 127.0.0.1\nroot * %[1]s/www\nfile_server\noai_pmh {\nlist all\nrescan 200ms\n}\n}", dir, address)}.Write(t, dir)
	server := exec.CommandContext(t.Context(), "unshare", "-Ur", "sh", "-c", lower+` && exec "$0" "$@"`, os.Args[0], "run", "--config", dir+"/Caddyfile")
	server.Env = command(t).Env
	background(t, server, "tcp", address)
	testkit.AwaitEndpoint(t, "http://"+address)
	testkit.Files{"www/b/3.txt": "3"}.Write(t, dir)
	testkit.Eventually(t, func() string {
		if !strings.Contains(testkit.Get(t, "http://"+address+"/oai/sitemap.xml").Body, "b/3.txt") {
			return "the new file is not listed"
		}
		return ""
	})
	if log := testkit.ReadFile(t, dir, "log"); strings.Count(log, "fs.inotify.max_user_watches") != 1 {
		t.Errorf("want one warning that names the limit:\n%s", log)
	}
}

func TestServeGoesOnWithoutAStateFolder(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	dir, address := testkit.Files{"index.html": "home"}.Write(t, t.TempDir()), testkit.FreeAddress(t)
	testkit.Must(t, syscall.Mkfifo(dir+"/in-the-way", 0o600))
	background(t, command(t, "serve", dir, "--listen", address, "--state", dir+"/in-the-way/state"), "tcp", address)
	if site, endpoint := testkit.Get(t, "http://"+address), testkit.Get(t, "http://"+address+"/oai?verb=Identify"); site.Body != "home" || endpoint.Status != http.StatusServiceUnavailable {
		t.Errorf("the site answers %+v, and the endpoint %+v", site, endpoint)
	}
	testkit.Must(t, os.Remove(dir+"/in-the-way"))
	testkit.AwaitEndpoint(t, "http://"+address)
}

func TestTheDryRunPutsLikelySecretsFirstAndFails(t *testing.T) {
	t.Parallel()
	dir := testkit.Files{
		"index.html": linksTo("settings.txt", "gone.pdf", "http://other.test/gone.pdf", "manual.html"), "unlinked.pdf": "x",
		"settings.txt": "<?php define('DB_PASSWORD', 'hunter2');", "export-Qw3rTy7uIo9pAs2dFg5hJk8l.zip": "x",
		"key.txt":     "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("MIIE", 16),
		"manual.html": "<pre>-----BEGIN PRIVATE KEY-----\n...\nDB_PASSWORD=example</pre>",
	}.Write(t, t.TempDir())
	for _, tt := range []struct {
		flags  string
		status int
		want   []string // in this order
	}{
		{"", 1, []string{"Likely secrets that would be listed: 3", "random name", "/key.txt it contains a private key", "/settings.txt it contains PHP source", "nothing links to them: 3", "Dead links: 1 /gone.pdf linked from /index.html", "Listed: 6"}},
		{"--list linked", 1, []string{"would be listed: 1 /settings.txt", "nothing listed links to them: 3", "/unlinked.pdf 1 B", "publish GLOB", "Listed: 3"}},
		{"--list linked --exclude settings.txt --publish *.pdf --publish /tiles/**", 0, []string{"Listed, although nothing links to them: 1 /unlinked.pdf", "publish /tiles/** matches nothing", "No secrets or configuration errors"}},
		{"--list linked --exclude index.html", 1, []string{"publish GLOB for some files, or list all"}},
		{"--change-marker nowhere --exclude *.txt --exclude *.zip", 1, []string{"a change marker cannot be read", "change_marker nowhere"}},
	} {
		got := finish(t, command(t, append([]string{"check", dir}, strings.Fields(tt.flags)...)...))
		rest := strings.Join(strings.Fields(got.stdout), " ")
		for _, want := range tt.want {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found || got.status != tt.status {
				t.Errorf("check %s: status %d, want %d and then %q in:\n%s", tt.flags, got.status, tt.status, want, got.stdout)
				break
			}
		}
	}
}
