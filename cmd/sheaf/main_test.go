package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// The test binary doubles as the program, so that each command is a real process.
func TestMain(m *testing.M) {
	if os.Getenv("SHEAF_TEST_AS_PROGRAM") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func command(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), os.Args[0], args...)
	home := tb.TempDir()
	cmd.Env = append(os.Environ(), "SHEAF_TEST_AS_PROGRAM=1", "XDG_DATA_HOME="+home, "XDG_CONFIG_HOME="+home, "TMPDIR="+home, "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, "AWS_EC2_METADATA_DISABLED=true") // no test asks for this machine's role
	return cmd
}

type result struct {
	stdout, stderr string
	status         int
}

func finish(tb testing.TB, cmd *exec.Cmd) result {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		tb.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func succeed(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	r := finish(tb, cmd)
	if r.status != 0 {
		tb.Fatalf("%q: exit status %d\n%.2000s\n%.2000s", cmd.Args, r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// served is a running "sheaf serve".
type served struct {
	url     string
	process *exec.Cmd
	stop    func()
}

func serveFolder(tb testing.TB, dir string, flags ...string) served {
	tb.Helper()
	cmd := command(tb, append([]string{"serve", dir, "--listen", "127.0.0.1:0"}, flags...)...)
	// Only once: a second interrupt ends the server without a clean stop.
	cmd.Cancel = sync.OnceValue(func() error { return cmd.Process.Signal(os.Interrupt) })
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	testkit.Must(tb, err)
	testkit.Must(tb, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Cancel() // it may have been told already
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 0 {
			tb.Errorf("sheaf serve ended with %s:\n%s", cmd.ProcessState, &log)
		}
	})
	tb.Cleanup(stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	testkit.Must(tb, err)
	s := served{url: regexp.MustCompile(`http://[\d.:]+`).FindString(line), process: cmd, stop: stop}
	testkit.AwaitEndpoint(tb, s.url)
	return s
}

func harvestArgs(url, archive string, flags ...string) []string {
	args := []string{"harvest", url, "--archive", archive, "--delay", "0", "--json", "--mode", "oai", "--browser", "never"}
	return append(append(args, "--connect-to", "*="+strings.TrimPrefix(url, "http://")), flags...)
}

func harvestInto(tb testing.TB, url, archive string, flags ...string) (summary harvester.Summary) {
	tb.Helper()
	testkit.Must(tb, json.Unmarshal([]byte(succeed(tb, command(tb, harvestArgs(url, archive, flags...)...))), &summary))
	return summary
}

func wantArchived(t *testing.T, archive, url string, want testkit.Files) {
	t.Helper()
	if differences := testkit.Archived(t, archive, url).Diff(want); differences != nil {
		t.Errorf("the archive differs from the site in %d ways: %.500s", len(differences), fmt.Sprint(differences))
	}
	succeed(t, command(t, "verify", "--archive", archive))
}

func TestDemo(t *testing.T) {
	out := succeed(t, command(t, "demo"))
	for _, want := range []string{"6 new, 0 changed, 0 unchanged, 0 deleted", "1 new, 1 changed, 0 unchanged, 1 deleted", "0 problems"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
	_, archive, _ := strings.Cut(strings.TrimSpace(out), "The archive is in ")
	if got := testkit.CountTypes(t, archive)["resource"]; got != 8 {
		t.Errorf("%d resources in %s, want 8", got, archive)
	}
}

func TestASmallSiteArrivesWithItsMetadata(t *testing.T) {
	dir := testkit.Root(t) + "/testdata/site"
	want, s := testkit.ReadFiles(t, dir), serveFolder(t, dir, "--plugins", "all", "--cache=false", "--budget", "2")
	delete(want, ".private")
	delete(want, "index.html.bak")
	for _, flags := range [][]string{nil, {"--by-reference"}} {
		archive := t.TempDir()
		harvestInto(t, s.url, archive, flags...)
		wantArchived(t, archive, s.url, want)
		described := slices.ContainsFunc(testkit.Records(t, archive), func(r testkit.Record) bool {
			return r.Type() == "metadata" && r.URL() == s.url+"/index.html" && strings.Contains(r.Block, "<dc:creator>The town office<") && strings.Contains(r.Block, "fmt/471")
		})
		if !described {
			t.Errorf("%v: no metadata record has the plugins' output for index.html", flags)
		}
	}
}

func TestMistakesGetAStatusAndAdvice(t *testing.T) {
	testkit.Slow(t)
	dir, nobody := t.TempDir(), "http://"+testkit.FreeAddress(t)
	testkit.Files{"Caddyfile": "example.org {\n\toai_pmh {\n\t\tpagesize 1\n\t}\n}\n", "wide": "\xFF\xFE#\x00", "mac": "# a\rexample.org\r"}.Write(t, dir)
	harvest := "harvest " + nobody + " --archive a --delay 0 "
	for _, tt := range []struct {
		args   string
		status int
		want   string
	}{
		{"harvset", 2, "Did you mean this?\n\tharvest"},
		{"campaign stauts --archive a", 2, `did you mean "status"?`},
		{"cluster move", 2, "use one of: copy-out, move-in"},
		{"harvest a.test --archiv a", 2, "did you mean --archive?"},
		{"campaign run a.yaml -archive a", 2, "did you mean --archive?"},
		{"run --confg Caddyfile", 2, "did you mean --config?"},
		{"harvest --archive a", 2, "give the URL"},
		{"harvest " + nobody, 2, "--archive"},
		{"harvest ftp://example.org --archive a", 2, "not a web address"},
		{harvest + "--from 13/03/2008", 2, "write it like 2008-03-13"},
		{harvest + "--from 2008-03-14 --until 2008-03-13T23:00:00+01:00", 2, "swap them"},
		{harvest + "--set image/png", 2, "write it like mime:image:jpeg"},
		{harvest + "--connect-to example.org", 2, "HOSTGLOB=IP[:PORT]"},
		{harvest + "--max-file-size big", 2, "write it like 64MB"},
		{harvest + "--mode fast", 2, "--mode"},
		{harvest + "--mode crawl --set mime", 2, "need an endpoint"},
		{harvest + "--scope nz", 2, "a suffix like tld:nz"},
		{harvest + "--robots never", 2, "use obey, obey-except-embeds"},
		{harvest + "--exclude-regex *.iso", 2, "--exclude-regex"},
		{harvest + "--exclude-regex a|", 2, "matches every URL"},
		{harvest + "--connections 100", 2, "use 1 to 64"},
		{harvest + "--login me:hunter2", 2, "example.org=USER:PASSWORD"},
		{harvest + "--header a.test=hunter2", 2, "X-Token: VALUE"},
		{harvest + "--proxy socks5://me:hunter2@a.test", 2, "not an HTTP proxy"},
		{harvest + "--cookies Caddyfile", 2, "Caddyfile:1: this is not a line of a cookies.txt"},
		{harvest + "--dns ns.test", 2, "127.0.0.1:5353"},
		{harvest + "http://me:hunter2@a.test/", 2, "use --login"},
		{harvest + "--seeds nowhere", 1, "reading the seeds: open nowhere"},
		{"report hots --archive a", 2, `did you mean "hosts"?`},
		{"report --archive a --format xml", 2, "use text, csv, json or html"},
		{"report --archive nowhere", 1, "is not an archive"},
		{"why example.org", 2, "--archive"},
		{"loadtest run", 2, "name a folder for the report with --out"},
		{"loadtest run --out o --rows al", 2, `did you mean "all"?`},
		{"loadtest run --out o --budget 1,0", 2, "like 1,2,4"},
		{"loadtest run --out o --site .", 2, "--out lies inside --site"},
		{"loadtest run --out o --site nowhere", 1, "--site nowhere is not a folder"},
		{"loadtest run --out o --config Caddyfile", 1, "Caddyfile:3: unknown option"},
		{"loadtest compare Caddyfile o", 1, "is not the results of a load test"},
		{"loadtest web seeds --urls 1", 1, "a URL for each"},
		{harvest, 1, "connection refused"},
		{harvest + "--archive Caddyfile", 1, "opening the archive Caddyfile"},
		{"import a.warc", 2, "--archive"},
		{"import Caddyfile nowhere --archive a", 1, "2 of 2 files could not be read"},
		{"import . --archive a", 1, "such as *.warc.gz"},
		{"export out.warc --archive a", 2, "end the name in .warc.gz, .wacz or .cdxj"},
		{"export - --archive a", 2, "--format wacz"},
		{"export out --archive a --from 2006-01-01 --until 2005-01-01", 2, "swap them"},
		{"export Caddyfile --format wacz --archive a", 1, "Caddyfile exists"},
		{"export out.wacz --archive a --collection none", 1, "no capture matches"},
		{"search levee date:20 --archive a", 2, "  levee date:20\n        ^^^^^^^\n"},
		{"search -draft --archive a", 2, "'levee -draft'"},
		{"search levee --archive a --dedup-field host", 2, "use url, site or none"},
		{"search levee --archive nowhere", 1, "is not an archive"},
		{"index --rebuild --archive nowhere", 1, "is not an archive"},
		{"browse --archive a --listen 8081", 2, "write it like"},
		{"browse --archive a --listen 127.0.0.1:0 --blocklist Caddyfile", 1, "Caddyfile:1: "},
		{"verify", 2, "--archive"},
		{"verify --archive nowhere", 1, "is not an archive"},
		{"check", 2, "name either a folder, or a Caddyfile"},
		{"check --config Caddyfile --exclude x", 2, "--exclude cannot be combined with --config"},
		{"check --config Caddyfile", 1, "Caddyfile:3: unknown option"},
		{"forget salaries.pdf", 2, "is not a web address"},
		{"forget https://example.org/a", 1, "give --state or --config"},
		{"serve . --origin localhost:80", 2, "write it like http://127.0.0.1:80"},
		{"serve . --max-bandwidth fast", 2, "--max-bandwidth"},
		{"serve nowhere", 1, "is not a folder"},
		{"serve . --listen 8080", 2, "write it like 127.0.0.1:8080"},
		{"serve . --plugins sha256,fiel", 2, `did you mean "file"?`},
		{"describe Caddyfile --plugins exfi", 2, `did you mean "exif"?`},
		{"describe nothing.pdf", 1, "no such file"},
		{"describe /dev/null", 1, "is not an ordinary file"},
		{"adapt --config wide", 1, "wide is in UTF-16"},
		{"check --config mac", 1, "mac ends its lines with CR alone"},
		{"loadtest run --out o --config wide", 1, "wide is in UTF-16"},
		{"adapt --config Caddyfile", 1, "Caddyfile:3: unknown option"},
	} {
		cmd := command(t, strings.Fields(tt.args)...)
		cmd.Dir = dir
		if got := finish(t, cmd); got.status != tt.status || !strings.Contains(got.stderr, tt.want) || strings.Contains(got.stderr, "hunter2") {
			t.Errorf("sheaf %s: status %d with %q, want %d with %q", tt.args, got.status, got.stderr, tt.status, tt.want)
		}
	}
}

func TestServeHidesWhatItDoesNotListAndKeepsItsPort(t *testing.T) {
	dir := testkit.Files{"index.html": "home", ".env": "x", "tls.key": "x", "a.log": "x"}.Write(t, t.TempDir()+"/odd {name}")
	s := serveFolder(t, dir, "--exclude", "*.log")
	for path, want := range map[string]int{"/": 200, "/.env": 404, "/tls.key": 404, "/a.log": 404} {
		if got := testkit.Get(t, s.url+path).Status; got != want {
			t.Errorf("%s: status %d, want %d", path, got, want)
		}
	}
	if second := finish(t, command(t, "serve", dir, "--listen", strings.TrimPrefix(s.url, "http://"))); second.status != 1 || !strings.Contains(second.stderr, "in use") {
		t.Errorf("a second server on the port: %+v", second)
	}
	archive := t.TempDir()
	harvestInto(t, s.url, archive, "--mode", "oai", "--collection", "town")
	wantArchived(t, archive, s.url, testkit.Files{"index.html": "home"})

	file := testkit.WARCFiles(t, archive)[0]
	testkit.Must(t, os.Truncate(file, 100))
	if got := finish(t, command(t, "verify", "--archive", archive)); got.status != 1 || !strings.Contains(got.stdout, file+": offset 0: ") || !strings.Contains(file, "/town/") {
		t.Errorf("verify of a cut file: %+v", got)
	}
}

func TestDescribeAndPlugins(t *testing.T) {
	file := testkit.Files{"a.html": "<!doctype html><title>Hello \x1b[2J</title>"}.Write(t, t.TempDir()) + "/a.html"
	out := succeed(t, command(t, "describe", file, "--plugins", "dc, pronom,exif"))
	if !strings.Contains(out, "<dc:title>Hello \uFFFD[2J<") || !strings.Contains(out, "<puid>fmt/471<") || strings.Contains(out, "exif") || strings.Contains(out, "md5") {
		t.Errorf("describe printed:\n%s", out)
	}
	if list := succeed(t, command(t, "plugins")); strings.Count(list, "\n") != 13 || !regexp.MustCompile(`exif +yes +2 +image/jpeg`).MatchString(list) {
		t.Errorf("plugins printed:\n%s", list)
	}
}

func TestAServersTextCannotSteerTheTerminal(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<OAI-PMH><error code='x'>a\u009b2J\u202eb</error></OAI-PMH>")
	}))
	defer server.Close()
	if got := finish(t, command(t, harvestArgs(server.URL, t.TempDir())...)); !strings.Contains(got.stderr, `a\u009b2J\u202eb`) {
		t.Errorf("printed %q", got.stderr)
	}
}
