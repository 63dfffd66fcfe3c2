//go:build linux

package main

import (
	"bufio"
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// commandsIn returns the lines of a page's shell blocks that run sheaf.
func commandsIn(t *testing.T, page string) (lines []string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(t, testkit.Root(t), page), -1) {
		lines = append(lines, regexp.MustCompile(`(?m)^(.*\$\()?sheaf .*`).FindAllString(block[1], -1)...)
	}
	return lines
}

// wantUnderstood checks a command line's names, flags and arguments, and runs nothing.
func wantUnderstood(t *testing.T, line string) {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "bash", "-c", `exec 3>&1; sheaf() { printf '%s\0' "$@" >&3; }; `+line)
	shell.Dir, shell.Env = testkit.Files{"password.txt": ""}.Write(t, t.TempDir()), []string{"CLUSTER=postgres://db.example"}
	words := strings.Split(strings.TrimSuffix(succeed(t, shell), "\x00"), "\x00")
	found, rest, err := rootCommand().Find(words)
	testkit.Must(t, err)
	if err = cmp.Or(found.ParseFlags(rest), found.ValidateArgs(found.Flags().Args()), found.ValidateFlagGroups()); err != nil || !found.Runnable() {
		t.Errorf("%s: %v", line, err)
	}
}

func TestEveryCommandHasAnExampleThatIsUnderstood(t *testing.T) {
	eachCommand(rootCommand(), func(c *cobra.Command) {
		if !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("%s has no example", c.CommandPath())
		}
		for line := range strings.Lines(c.Example) {
			wantUnderstood(t, line)
		}
	})
}

// A reader types the manual's commands at a desk that has the files which they name.
type reader struct {
	dir, home string
	// site is the address of example.org, and of every other host.
	site   string
	places *strings.Replacer
}

func newReader(t *testing.T, places ...string) reader {
	t.Helper()
	campaign := func(name string) string {
		return "name: " + name + "\nstrategy: snapshot\nseeds: http://example.org/\ncontact: https://library.example/harvest\norganisation: A library\nemail: web@library.example\n"
	}
	r := reader{home: t.TempDir(), site: testkit.FreeAddress(t), dir: testkit.Files{
		"public/index.html": `<title>New Orleans</title><a href="report.pdf">levee</a>`, "public/report.pdf": "%PDF-1.4\n%%EOF", "public/staff/salaries.pdf": "%PDF-",
		"report.pdf": "%PDF-1.4\n%%EOF", "password.txt": "ada:secret", "closed.txt": "example.org/staff/",
		"denmark.yaml": campaign("denmark"), "news.yaml": campaign("news"), "snapshot.yaml": campaign("snapshot"),
		"Caddyfile": "http://example.org {\nroot * public\nfile_server\noai_pmh\n}",
	}.Write(t, t.TempDir())}
	origin := testkit.FreeAddress(t)
	startMockOrigin(t, origin, http.FileServer(http.Dir(filepath.Join(r.dir, "public"))))
	r.places = strings.NewReplacer(append(places, "https://example.org", "http://example.org", "http://127.0.0.1:8080", "http://example.org",
		"--origin http://127.0.0.1", "--origin http://"+origin, "/var/www", "public", "2008-12-31", "2999-12-31")...)
	background(t, r.shell(t, "sheaf serve public --base-url http://example.org --listen "+r.site), "tcp", r.site)
	testkit.AwaitEndpoint(t, "http://"+r.site)
	return r
}

var (
	keepsRunning = regexp.MustCompile(`^sheaf (serve|browse|worker|loadtest (web|nation)) `)
	takesMinutes = regexp.MustCompile(`^sheaf loadtest (run|compare) `)
)

// shell keeps harvests on loopback, and servers off the ports that others may have.
func (r reader) shell(t *testing.T, line string) *exec.Cmd {
	t.Helper()
	const program = `sheaf() {
		case "$1 $2 $*" in
		harvest* | "campaign run"* | "campaign patch"*) set -- "$@" --connect-to "*=$SITE" --delay 0 ;;
		*--listen*) ;;
		serve* | browse*) set -- "$@" --listen 127.0.0.1:0 ;;
		esac
		$LAST "$PROGRAM" "$@"
	}; `
	self, err := os.Executable()
	testkit.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", program+line)
	cmd.Dir, cmd.Stdin = r.dir, strings.NewReader("secret\n")
	cmd.Env = command(t).Env
	if cmd.Env = append(cmd.Env, "PROGRAM="+self, "SITE="+r.site, "XDG_DATA_HOME="+r.home); keepsRunning.MatchString(line) {
		cmd.Env = append(cmd.Env, "LAST=exec")
	}
	return cmd
}

// follow runs each line. One that keeps running must say something, and end cleanly after the last.
func (r reader) follow(t *testing.T, lines ...string) {
	t.Helper()
	for _, line := range lines {
		cmd := r.shell(t, r.places.Replace(line))
		if takesMinutes.MatchString(line) {
			wantUnderstood(t, line)
			continue
		} else if !keepsRunning.MatchString(line) {
			succeed(t, cmd)
			continue
		}
		output, err := cmd.StdoutPipe()
		testkit.Must(t, err)
		cmd.Stderr = cmd.Stdout
		testkit.Must(t, cmd.Start())
		said, _ := bufio.NewReader(output).ReadString('\n') // if it has ended instead, Wait says so
		defer func() {
			if err := cmp.Or(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
				t.Errorf("%s: %v after %q", line, err, said)
			}
		}()
	}
}

func TestTheManualsCommandsWork(t *testing.T) {
	testkit.Slow(t)
	pages, err := filepath.Glob(testkit.Root(t) + "/docs/*.md")
	testkit.Must(t, err)
	for _, page := range append(pages, testkit.Root(t)+"/README.md") {
		page = strings.TrimPrefix(page, testkit.Root(t)+"/")
		// TestACluster has the services for that page.
		if lines := commandsIn(t, page); len(lines) > 0 && page != "docs/cluster.md" {
			t.Run(page, func(t *testing.T) {
				r := newReader(t)
				r.follow(t, "sheaf harvest http://example.org/ --archive archive")
				switch page {
				case "docs/steering.md":
					r.follow(t, "sheaf campaign run snapshot.yaml --archive archive")
				case "docs/exchange.md":
					r.follow(t, "sheaf harvest http://example.org/ --archive other", "sheaf export site.wacz --archive other", "cp -r other/warcs/default crawls")
				}
				r.follow(t, lines...)
			})
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	root := testkit.Root(t)
	top, _ := filepath.Glob(root + "/*.md") // the patterns are sound
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(top, pages...) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(testkit.ReadFile(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := `(?im)^#+ \W*` + strings.ReplaceAll(link[2], "-", `\W+`) + `\W*$`; link[2] != "" && !regexp.MustCompile(heading).MatchString(testkit.ReadFile(t, target)) {
				t.Errorf("%s: %s has no heading %s", page, link[1], link[2])
			}
		}
	}
}
