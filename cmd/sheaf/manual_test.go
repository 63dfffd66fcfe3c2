//go:build linux

package main

import (
	"bufio"
	"cmp"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// manualPages returns the paths of all pages, from the repository's root.
func manualPages(t *testing.T) (pages []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guides/*.md"} {
		found, err := fs.Glob(os.DirFS(testkit.Root(t)), pattern)
		testkit.Must(t, err)
		pages = append(pages, found...)
	}
	return pages
}

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	// A "sh" block has only commands. In a "console" block they follow a prompt, and the rest is their output.
	sheafCommand = map[string]*regexp.Regexp{
		"sh":      regexp.MustCompile(`(?m)^((?:.*\$\()?sheaf .*)`),
		"console": regexp.MustCompile(`(?m)^\$ ((?:.*\$\()?sheaf .*)`),
	}
)

// commandsIn returns the lines of a page's shell blocks that run sheaf.
func commandsIn(t *testing.T, page string) (lines []string) {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(testkit.ReadFile(t, testkit.Root(t), page), -1) {
		pattern, isShell := sheafCommand[block[1]]
		if !isShell {
			continue
		}
		for _, found := range pattern.FindAllStringSubmatch(block[2], -1) {
			lines = append(lines, found[1])
		}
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
	testkit.Must(t, os.Symlink(filepath.Join(testkit.Root(t), "examples"), filepath.Join(r.dir, "examples")))
	r.places = strings.NewReplacer(append(places, "https://example.org", "http://example.org", "http://127.0.0.1:8080", "http://example.org",
		"--origin http://127.0.0.1", "--origin http://"+origin, "/var/www", "public", "2008-12-31", "2999-12-31")...)
	background(t, r.shell(t, "sheaf serve public --base-url http://example.org --listen "+r.site), "tcp", r.site)
	testkit.AwaitEndpoint(t, "http://"+r.site)
	return r
}

var (
	keepsRunning = regexp.MustCompile(`^sheaf (serve|browse|worker|loadtest (web|nation)) `)
	// These take minutes, or ports 80 and 443. The tests of the load test and of the recipes run them.
	onlyParsed = regexp.MustCompile(`^sheaf (loadtest (run|compare)|run|reload) `)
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
		if onlyParsed.MatchString(line) {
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

// earlierWork makes what a page takes for granted, beyond the reader's files and one harvest in ./archive.
var earlierWork = map[string][]string{
	"docs/steering.md": {"sheaf campaign run snapshot.yaml --archive archive"},
	"docs/exchange.md": {"sheaf harvest http://example.org/ --archive other", "sheaf export site.wacz --archive other", "cp -r other/warcs/default crawls"},
}

func TestTheManualsCommandsWork(t *testing.T) {
	testkit.Slow(t)
	for _, page := range manualPages(t) {
		lines := commandsIn(t, page)
		// TestACluster has the services for that page.
		if len(lines) == 0 || page == "docs/cluster.md" {
			continue
		}
		t.Run(page, func(t *testing.T) {
			r := newReader(t)
			r.follow(t, "sheaf harvest http://example.org/ --archive archive")
			r.follow(t, earlierWork[page]...)
			r.follow(t, lines...)
		})
	}
}

// anchorsIn returns the anchors that GitHub gives a page's headings.
func anchorsIn(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	prose := codeBlock.ReplaceAllString(page, "")
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// wantTarget checks a link in one file to another, which is named from the repository's root.
func wantTarget(t *testing.T, from, target, anchor string) {
	t.Helper()
	file := filepath.Join(testkit.Root(t), target)
	if _, err := os.Stat(file); err != nil {
		t.Errorf("%s links to %s, which does not exist", from, target)
		return
	}
	if anchor != "" && !slices.Contains(anchorsIn(testkit.ReadFile(t, file)), anchor) {
		t.Errorf("%s links to %s#%s, but that page has no such heading", from, target, anchor)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	localLink := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for _, page := range manualPages(t) {
		for _, link := range localLink.FindAllStringSubmatch(testkit.ReadFile(t, testkit.Root(t), page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			wantTarget(t, page, target, link[2])
		}
	}
}

func TestPagesThatCodeAndExamplesNameExist(t *testing.T) {
	// A path that goes on to the left, as in a URL, is not the manual's.
	pageName := regexp.MustCompile(`(?:[^/\w]|/doc/sheaf/)(docs/[a-z/-]+\.md)(?:#([\w-]+))?`)
	sources := []string{".go", ".html", ".yaml", ".example", ".service", ".Caddyfile", ".conf", ".php"}
	root := testkit.Root(t)
	testkit.Must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "testdata", "build", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		if entry.IsDir() || !slices.Contains(sources, filepath.Ext(name)) || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		for _, found := range pageName.FindAllStringSubmatch(testkit.ReadFile(t, root, name), -1) {
			wantTarget(t, name, found[1], found[2])
		}
		return nil
	}))
}
