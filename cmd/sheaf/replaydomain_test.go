//go:build linux

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

func TestTheRecipeForAnArchiveReplaysOverHTTPSWithALogin(t *testing.T) {
	testkit.Slow(t)
	site := testkit.Files{
		"/":      `<link rel=stylesheet href="http://cdn.test/a.css"><script>localStorage.host = location.host</script><a href="/next">onwards</a>`,
		"/a.css": "body { order: 7 }",
		"/next":  `<script>document.title = localStorage.host + " " + isSecureContext</script>`,
	}
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a.css" {
			w.Header().Set("Content-Type", "text/css")
		} else {
			w.Header().Set("Content-Type", "text/html")
		}
		fmt.Fprint(w, site[r.URL.Path])
	}))
	defer origin.Close()
	dir, files := t.TempDir(), t.TempDir()
	succeed(t, command(t, "harvest", "http://town.test/", "--archive", dir, "--delay", "0", "--connect-to", "*="+origin.Listener.Addr().String()))

	certificate, key := filepath.Join(files, "replay.crt"), filepath.Join(files, "replay.key")
	succeed(t, exec.CommandContext(t.Context(), testkit.Program(t, "openssl", "Debian's openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes",
		"-subj", "/CN=test", "-addext", "subjectAltName=DNS:archive.example.org,DNS:*.replay.example.net", "-keyout", key, "-out", certificate))
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	testkit.Must(t, err)
	testkit.Files{"users": "ada:" + string(hash)}.Write(t, files)

	proxy := testkit.FreeAddress(t)
	port := proxy[strings.IndexByte(proxy, ':'):]
	base := "https://archive.example.org" + port
	backend := browseArchive(t, dir, "--users", files+"/users", "--base-url", base, "--replay-domain", "replay.example.net")
	config := "{\nadmin off\nauto_https off\ndefault_bind 127.0.0.1\n}\n" + strings.NewReplacer(
		"/etc/sheaf", files,
		"127.0.0.1:8081", strings.TrimPrefix(backend, "http://"),
		"\narchive.example.org {", "\narchive.example.org"+port+" {\ntls "+certificate+" "+key,
		"\n*.replay.example.net {", "\n*.replay.example.net"+port+" {",
	).Replace(recipe(t, "archive.Caddyfile"))
	testkit.Files{"Caddyfile": config}.Write(t, files)
	background(t, command(t, "run", "--config", files+"/Caddyfile"), "tcp", proxy)

	w := browsertest.Watch(t, base, browsertest.WithHosts("*.replay.example.net"), browsertest.WithTestCertificate())
	w.LogIn("ada", "secret")
	w.Open(base + "/web/2999/http://town.test/")
	w.AwaitInFrame("getComputedStyle(document.body).order", "7")
	w.ClickText("onwards")
	w.AwaitInFrame("document.title + ' ' + location.hostname.endsWith('.replay.example.net')", "town.test true true")
	w.Await("location.href", "/http://town.test/next")
	w.WantNoEscape()
}
