package chromium

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// processesUsing returns the live processes whose command line names a folder.
func processesUsing(dir string) (commands []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if command, _ := os.ReadFile(file); strings.Contains(string(command), dir) {
			commands = append(commands, fmt.Sprintf("%s %.100q", file, command))
		}
	}
	return commands
}

func wantGone(t *testing.T, dir string) {
	t.Helper()
	testkit.Eventually(t, func() string { return strings.Join(processesUsing(dir), "\n") })
}

func wantRemoved(t *testing.T, dir string) {
	t.Helper()
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", dir, err)
	}
}

func TestTheBrowserIsConfinedAndRestarted(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	pool := NewPool(Options{Pages: 1})
	defer pool.Close()
	var first *browser
	s := sitePage(`<img src="/kill">`)
	s.handlers = map[string]http.HandlerFunc{"/kill": func(http.ResponseWriter, *http.Request) {
		pool.mu.Lock()
		first = pool.current
		pool.mu.Unlock()
		wantSandbox(t, first)
		for _, pid := range first.processes("browser") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}}
	result, err := pool.Open(t.Context(), Visit{URL: "http://site.test/", Handler: s})
	if err != nil || !result.BrowserDied || result.Problem == "" {
		t.Fatalf("%+v, %v; want to be told that the browser died", result, err)
	}

	result, err = pool.Open(t.Context(), Visit{URL: "http://site.test/", Handler: sitePage("Again")})
	testkit.Must(t, err)
	wantText(t, result, "Again")
	second := pool.current
	testkit.Must(t, pool.Close())
	for _, b := range []*browser{first, second} {
		wantGone(t, b.home.dir)
		wantRemoved(t, b.home.dir)
	}
	if _, err := pool.Open(t.Context(), Visit{URL: "http://site.test/", Handler: s}); err == nil {
		t.Error("a closed pool opened a page")
	}
}

func wantSandbox(t *testing.T, b *browser) {
	t.Helper()
	sandboxed := 0
	for _, pid := range append(b.processes("renderer"), b.processes("browser")...) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if regexp.MustCompile(`Uid:\s0\s`).Match(status) {
			t.Errorf("process %d runs as root", pid)
		}
		// The sandbox gives a process an ID in a namespace of its own.
		if regexp.MustCompile(`NSpid:\s\d+\s\d+`).Match(status) && regexp.MustCompile(`Seccomp:\s2`).Match(status) {
			sandboxed++
		}
	}
	if sandboxed == 0 {
		t.Error("no renderer is in the sandbox")
	}
}

const victimVariable = "SHEAF_TEST_BROWSER_VICTIM"

func TestAKilledProgramLeavesNoBrowser(t *testing.T) {
	needBrowser(t)
	if os.Getenv(victimVariable) != "" {
		s := sitePage(`<img src="/tell"><script>setTimeout(() => { for (;;); })</script>`)
		s.handlers = map[string]http.HandlerFunc{"/tell": func(http.ResponseWriter, *http.Request) { fmt.Println(shared.current.home.dir) }}
		open(t, Visit{Handler: s})
		return
	}
	t.Parallel()
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"=1")
	output, err := victim.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, victim.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	testkit.Must(t, err)
	dir := strings.TrimSpace(line)
	if len(processesUsing(dir)) == 0 {
		t.Fatalf("no process uses %q", dir)
	}
	testkit.Must(t, victim.Process.Kill())
	_ = victim.Wait()
	wantGone(t, dir)

	// The next browser's start clears up, and spares what is in use.
	inUse, err := newHome()
	testkit.Must(t, err)
	defer inUse.remove() //nolint:errcheck // it is empty
	profile := filepath.Join(inUse.dir, "profile")
	testkit.Must(t, os.Mkdir(profile, 0o700))
	if inUse.user != nil {
		testkit.Must(t, os.Chown(profile, int(inUse.user.Uid), -1))
	}
	next, err := newHome()
	testkit.Must(t, err)
	testkit.Must(t, next.remove())
	_, err = os.Stat(profile)
	testkit.Must(t, err)
	// Another process may have got to it first.
	testkit.Eventually(t, func() string {
		if _, err := os.Stat(dir); err == nil {
			return dir + " is still there"
		}
		return ""
	})
}
