// Package caddytest runs a real Caddy inside a test's process. A process has
// one Caddy, so tests that use it cannot be parallel.
package caddytest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	_ "github.com/caddyserver/caddy/v2/modules/standard" // the directives that sites use

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// Server is a Caddy on a free loopback port.
type Server struct {
	URL   string // http://127.0.0.1:PORT
	Root  string // an empty folder
	State string
	// Global are further global options.
	Global string

	tb      testing.TB
	logFile string
}

// New prepares a Server, which runs from the first Load to the end of the test.
func New(tb testing.TB) *Server {
	tb.Helper()
	tb.Setenv("XDG_DATA_HOME", tb.TempDir())
	s := &Server{
		URL: "http://" + testkit.FreeAddress(tb), Root: tb.TempDir(), State: filepath.Join(tb.TempDir(), "state"),
		tb: tb, logFile: filepath.Join(tb.TempDir(), "caddy.log"),
	}
	tb.Cleanup(func() {
		s.Stop()
		if tb.Failed() {
			tb.Logf("Caddy's log:\n%s", s.Log())
		}
	})
	return s
}

// Port returns the port of URL.
func (s *Server) Port() string { return s.URL[strings.LastIndexByte(s.URL, ':')+1:] }

// Load starts or reloads Caddy with site blocks, in which $URL, $PORT, $ROOT and
// $STATE are replaced.
func (s *Server) Load(sites string) {
	s.tb.Helper()
	text := fmt.Sprintf(`{
		admin off
		persist_config off
		auto_https off
		storage_check off
		storage_clean_interval off
		default_bind 127.0.0.1
		storage file_system %s
		log {
			output file %s
		}
		%s
	}
	`, filepath.Join(filepath.Dir(s.logFile), "storage"), s.logFile, s.Global)
	text += strings.NewReplacer("$URL", s.URL, "$PORT", s.Port(), "$ROOT", s.Root, "$STATE", s.State).Replace(sites)
	config, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(text), nil)
	testkit.Must(s.tb, err)
	testkit.Must(s.tb, caddy.Load(config, true))
}

// LoadSite loads a file server on Root, with more directives and with options
// for oai_pmh, and waits until its endpoint can list.
func (s *Server) LoadSite(directives, options string) {
	s.tb.Helper()
	s.Load("$URL {\nroot * $ROOT\nfile_server\n" + directives + "\noai_pmh {\nstate $STATE\n" + options + "\n}\n}")
	testkit.AwaitEndpoint(s.tb, s.URL)
}

// LoadFolder is LoadSite for a site that lists every file.
func (s *Server) LoadFolder(directives, options string) {
	s.tb.Helper()
	s.LoadSite(directives, "list all\n"+options)
}

// Stop stops Caddy, as before a restart.
func (s *Server) Stop() {
	s.tb.Helper()
	testkit.Must(s.tb, caddy.Stop())
}

// Log returns what Caddy has logged.
func (s *Server) Log() string { return testkit.ReadFile(s.tb, s.logFile) }
