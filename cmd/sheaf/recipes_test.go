//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// background runs a server until the test ends, and waits for its socket.
func background(tb testing.TB, cmd *exec.Cmd, network, address string) {
	tb.Helper()
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	testkit.Must(tb, cmd.Start())
	tb.Cleanup(func() {
		if _ = cmd.Wait(); tb.Failed() { // the end of the test's context has stopped it
			tb.Logf("%s said:\n%.5000s", cmd.Args, &log)
		}
	})
	testkit.Eventually(tb, func() string {
		connection, err := new(net.Dialer).DialContext(tb.Context(), network, address)
		if err != nil {
			return err.Error()
		}
		testkit.Must(tb, connection.Close())
		return ""
	})
}

// A kitchen is where a recipe is followed, with example.org on a loopback port.
type kitchen struct {
	t                           *testing.T
	root, archive, address, url string
	// program runs the Caddyfile.
	program func(testing.TB, ...string) *exec.Cmd
}

func newKitchen(t *testing.T, files testkit.Files) *kitchen {
	t.Helper()
	t.Parallel()
	k := &kitchen{t: t, root: files.Write(t, t.TempDir()), archive: t.TempDir(), address: testkit.FreeAddress(t), program: command}
	k.url = "http://example.org" + k.port()
	return k
}

func (k *kitchen) port() string { return k.address[strings.IndexByte(k.address, ':'):] }

func recipe(t *testing.T, name string) string {
	t.Helper()
	return testkit.ReadFile(t, testkit.Root(t), "docs", "recipes", name)
}

// follow checks a recipe and runs it, with only its places replaced.
func (k *kitchen) follow(name string, places ...string) {
	k.t.Helper()
	text := strings.NewReplacer(append(places, "/var/www", k.root, "\nexample.org {", "\n"+k.url+" {")...).Replace(recipe(k.t, name+".Caddyfile"))
	const global = "{\nadmin off\nauto_https off\ndefault_bind 127.0.0.1\n"
	if strings.Contains(text, "\n{\n") {
		text = strings.Replace(text, "\n{\n", "\n"+global, 1)
	} else {
		text = global + "}\n" + text
	}
	config := filepath.Join(testkit.Files{"Caddyfile": text}.Write(k.t, k.t.TempDir()), "Caddyfile")
	succeed(k.t, command(k.t, "check", "--config", config))
	background(k.t, k.program(k.t, "run", "--config", config), "tcp", k.address)
}

func (k *kitchen) harvest(site string, flags ...string) (summary harvester.Summary) {
	k.t.Helper()
	testkit.Must(k.t, json.Unmarshal([]byte(succeed(k.t, k.harvester(site, flags...))), &summary))
	return summary
}

func (k *kitchen) harvester(site string, flags ...string) *exec.Cmd {
	k.t.Helper()
	return command(k.t, append([]string{"harvest", site, "--archive", k.archive, "--delay", "0", "--json", "--mode", "oai", "--connect-to", "*=127.0.0.1"}, flags...)...)
}

func (k *kitchen) wantHarvest(want testkit.Files, flags ...string) {
	k.t.Helper()
	k.harvest(k.url, flags...)
	wantArchived(k.t, k.archive, k.url, want)
}

func (k *kitchen) get(path string) testkit.Reply {
	k.t.Helper()
	return testkit.Get(k.t, "http://"+k.address+path, "Host", "example.org")
}

// linksTo returns a page that publishes some files.
func linksTo(names ...string) string {
	return `<!doctype html><a href="` + strings.Join(names, `"></a><a href="`) + `"></a>`
}

func TestRecipeStatic(t *testing.T) {
	public := testkit.Files{"index.html": linksTo("a.pdf", "drafts/b.html"), "a.pdf": "a", "tiles/1.png": "tile"}
	k := newKitchen(t, testkit.Files{".git/config": "x", "drafts/b.html": "x", "unlinked.pdf": "x"})
	public.Write(t, k.root)
	k.follow("static")
	k.wantHarvest(public)
	if k.get("/.git/config").Status != http.StatusNotFound {
		t.Error("a visitor gets what is left out")
	}
}

func TestRecipeGeneratorWithThreeChangesInTenThousandFiles(t *testing.T) {
	testkit.Slow(t)
	k := newKitchen(t, nil)
	deploy := func(release string, changed ...int) {
		files := testkit.Files{}
		for i := range 10_000 {
			files[fmt.Sprint(i/100, "/", i)] = fmt.Sprint(i)
		}
		for _, i := range changed {
			files[fmt.Sprint(i/100, "/", i)] += " again"
		}
		files.Write(t, filepath.Join(k.root, "releases", release))
		testkit.Must(t, os.Symlink("releases/"+release, k.root+"/next"))
		testkit.Must(t, os.Rename(k.root+"/next", k.root+"/current"))
	}
	deploy("1")
	k.follow("generator")
	time.Sleep(time.Second) // past the second in which the files were written
	if first := k.harvest(k.url); first.New != 10_000 {
		t.Fatalf("the first harvest: %+v", first)
	}
	deploy("2", 0, 5000, 9999)
	testkit.Eventually(t, func() string {
		if strings.Count(k.get("/oai/status").Body, "<small>Changed") < 3 {
			return "the changes have not been noticed"
		}
		return ""
	})
	if second := k.harvest(k.url); second.Changed != 3 || second.New+second.Unchanged+second.Deleted > 0 {
		t.Errorf("after the rebuild: %+v", second)
	}
}

func TestRecipeSinglePageApp(t *testing.T) {
	files := testkit.Files{"index.html": "app", "app.js": "code"}
	k := newKitchen(t, files)
	k.follow("single-page-app")
	if k.wantHarvest(files); k.get("/some/route").Body != "app" {
		t.Error("the app does not get its routes")
	}
}

func TestRecipePHP(t *testing.T) {
	testkit.Slow(t)
	k := newKitchen(t, testkit.Files{
		"index.php": `<?php
			$site = "http://" . $_SERVER["HTTP_HOST"];
			switch ($_SERVER["REQUEST_URI"]) {
			case "/sitemap.xml": foreach (["/", "/?p=1", "/news/", "/about.php", "/members/", "/clock"] as $page) echo "$site$page\n"; break;
			case "/": case "/?p=1": case "/news/": echo "page ", $_SERVER["REQUEST_URI"]; break;
			case "/members/": header("Location: /login"); break;
			case "/clock": echo microtime(); break;
			default: http_response_code(404);
			}`,
		"about.php": `<?php echo "about us <img src=uploads/a.jpg>";`, "wp-config.php": `<?php $password = "secret";`, "uploads/a.jpg": "photo", "vendor/readme.txt": "x",
	})
	dir, err := os.MkdirTemp("", "fpm") // short enough for a socket
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	testkit.Files{"fpm.conf": fmt.Sprintf("[global]\nerror_log = %[1]s/log\n[www]\nlisten = %[1]s/socket\npm = static\npm.max_children = 2\n", dir)}.Write(t, dir)
	fpm := testkit.Program(t, "/usr/sbin/php-fpm8.2", "Debian's php-fpm")
	background(t, exec.CommandContext(t.Context(), fpm, "--nodaemonize", "--allow-to-run-as-root", "--fpm-config", dir+"/fpm.conf"), "unix", dir+"/socket")
	k.follow("php", "/run/php/php-fpm.sock", dir+"/socket")
	summary := k.harvest(k.url, "--by-reference")
	got := testkit.Archived(t, k.archive, k.url)
	want := testkit.Files{"": "page /", "?p=1": "page /?p=1", "news/": "page /news/", "about.php": "about us <img src=uploads/a.jpg>", "uploads/a.jpg": "photo", "clock": got["clock"]}
	if got.Diff(want) != nil || got["clock"] == "" || summary.Failed > 0 {
		t.Errorf("archived %q, with %+v", got, summary)
	}
}

func TestRecipeProxiedApp(t *testing.T) {
	testkit.Slow(t)
	k := newKitchen(t, nil)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/sitemap.xml":
			fmt.Fprintf(w, "http://%[1]s/item?id=1\nhttp://%[1]s/admin", r.Host)
		case "/item":
			_, _ = io.WriteString(w, "an item")
		case "/admin":
			if r.Header.Get("X-Forwarded-For") != "127.0.0.1" {
				w.WriteHeader(http.StatusForbidden)
			}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(app.Close)
	k.follow("proxied-app", "127.0.0.1:3000", app.Listener.Addr().String())
	k.wantHarvest(testkit.Files{"item?id=1": "an item"})
}

func TestRecipeSeveralSites(t *testing.T) {
	k := newKitchen(t, testkit.Files{"town/index.html": "town", "library/index.html": "library"})
	library := "http://library.example.org" + k.port()
	k.follow("several-sites", "\nlibrary.example.org", "\n"+library)
	k.wantHarvest(testkit.Files{"index.html": "town"})
	k.archive, k.url = t.TempDir(), library
	k.wantHarvest(testkit.Files{"index.html": "library"})
}

func TestRecipeBehindAProxy(t *testing.T) {
	k := newKitchen(t, testkit.Files{"index.html": linksTo("staff/rota.txt"), "staff/rota.txt": "x"})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: k.address})
	proxy.Transport = &http.Transport{DialContext: (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 9)}}).DialContext}
	cdn := httptest.NewServer(proxy)
	t.Cleanup(cdn.Close)
	k.url = strings.Replace(cdn.URL, "127.0.0.1", "example.org", 1)
	// The harvester is among the staff, which must count for nothing.
	k.follow("behind-a-proxy", "10.0.0.0/8", "127.0.0.9", "198.51.100.0/24", "127.0.0.1", ":8080", k.port(), "https://example.org", k.url)
	k.wantHarvest(testkit.Files{"index.html": linksTo("staff/rota.txt")})
	if direct, staff := k.get("/oai?verb=Identify"), testkit.Get(t, cdn.URL+"/staff/rota.txt"); direct.Status != http.StatusForbidden || staff.Status != http.StatusOK {
		t.Errorf("past the proxy the endpoint answers %d, and the staff get %d", direct.Status, staff.Status)
	}
}

func TestRecipeOneArchive(t *testing.T) {
	k := newKitchen(t, testkit.Files{"index.html": "a"})
	hash, err := bcrypt.GenerateFromPassword([]byte("hunter2"), bcrypt.MinCost)
	testkit.Must(t, err)
	k.follow("one-archive", "{$ARCHIVE_HASH}", string(hash))
	if stranger := finish(t, k.harvester(k.url)); stranger.status != 1 || !strings.Contains(stranger.stderr, "401") {
		t.Errorf("without the login: %+v", stranger)
	}
	login := testkit.Files{"login.txt": "national-library:hunter2\n"}.Write(t, t.TempDir()) + "/login.txt"
	k.wantHarvest(testkit.Files{"index.html": "a"}, "--login", "example.org"+k.port()+"=@"+login)
}

func TestACaddyBuiltWithOnlyTheModule(t *testing.T) {
	caddy := testkit.Program(t, "caddy-with-sheaf", "xcaddy, as .ci/run builds it")
	k := newKitchen(t, testkit.Files{"index.html": "home"})
	k.program = func(tb testing.TB, args ...string) *exec.Cmd {
		tb.Helper()
		cmd := command(tb, args...)
		cmd.Path = caddy
		return cmd
	}
	k.follow("static")
	k.wantHarvest(testkit.Files{"index.html": "home"})
}

func TestOursIsAResourceSyncSourceToOurHarvester(t *testing.T) {
	k := newKitchen(t, testkit.Files{"a b.txt": "a", "b.txt": "b", "c.txt": "c"})
	k.follow("single-page-app")
	k.harvest(k.url + "/.well-known/resourcesync")
	testkit.Files{"b.txt": "changed", "d.txt": "d"}.Write(t, k.root)
	testkit.Must(t, os.Remove(k.root+"/c.txt"))
	testkit.Eventually(t, func() string {
		if status := k.get("/oai/status").Body; !strings.Contains(status, "Deleted") || !strings.Contains(status, "Changed") || !strings.Contains(status, "d.txt") {
			return "the changes have not been noticed"
		}
		return ""
	})
	if got := k.harvest(k.url + "/.well-known/resourcesync"); got.New != 1 || got.Changed != 1 || got.Deleted != 1 || got.Requests != 6 {
		t.Errorf("the second harvest: %+v", got)
	}
	wantArchived(t, k.archive, k.url, testkit.Files{"a b.txt": "a", "b.txt": "changed", "d.txt": "d"})
}
