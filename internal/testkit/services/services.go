// Package services starts a real PostgreSQL, PgBouncer, SeaweedFS or OpenSearch for a test,
// with the script that users have for a trial.
package services

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// The keys that the script gives SeaweedFS.
const (
	AccessKey = "sheaf-trial"
	SecretKey = "sheaf-trial-secret"
)

const startTimeout = 3 * time.Minute

// A Service runs on loopback until its test ends.
type Service struct {
	Port int

	name, dir string
	env       []string
	isUp      func(testing.TB) bool
	process   *exec.Cmd
	names     atomic.Int64
}

func script() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../../scripts/services")
}

func launch(tb testing.TB, name string) *Service {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it starts a service")
	} else if exec.CommandContext(tb.Context(), script(), "installed").Run() != nil {
		testkit.SkipOrFail(tb, "needs PostgreSQL, PgBouncer, SeaweedFS and OpenSearch, from scripts/services install")
	}
	// Not the test's own folder, which the service's user may not be able to enter.
	dir, err := os.MkdirTemp("", "sheaf-"+name) //nolint:usetesting // see above
	testkit.Must(tb, err)
	s := &Service{Port: testkit.FreePorts(tb, 8), name: name, dir: dir}
	tb.Cleanup(func() {
		s.Kill()
		_ = os.RemoveAll(dir) // PostgreSQL's children may still be leaving
	})
	return s
}

// Start starts it again after Kill, with the data that it had.
func (s *Service) Start(tb testing.TB) {
	tb.Helper()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	testkit.Must(tb, err)
	defer log.Close()
	s.process = exec.Command(script(), s.name, s.dir, fmt.Sprint(s.Port)) //nolint:noctx // it outlives the test's context, for the sake of other cleanups
	s.process.Stdout, s.process.Stderr, s.process.SysProcAttr = log, log, endingWithTheTest()
	s.process.Env = append(os.Environ(), s.env...)
	testkit.Must(tb, s.process.Start())
	for began := time.Now(); !s.isUp(tb); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > startTimeout {
			said, _ := os.ReadFile(log.Name())
			tb.Fatalf("%s has not started:\n%s", s.name, said[max(0, len(said)-2000):])
		}
	}
}

// Kill ends it with no chance to tidy up.
func (s *Service) Kill() {
	if s.process == nil {
		return
	}
	signal := syscall.SIGKILL
	if s.name == "postgres" {
		signal = syscall.SIGQUIT // which takes its children along
	}
	_ = s.process.Process.Signal(signal)
	_ = s.process.Wait() // it was killed
	s.process = nil
}

// Process returns the ID of its main process.
func (s *Service) Process() int { return s.process.Process.Pid }

// URL is that of SeaweedFS or OpenSearch.
func (s *Service) URL() string { return fmt.Sprint("http://127.0.0.1:", s.Port) }

// Name returns a new one, for an index or a prefix.
func (s *Service) Name() string { return fmt.Sprint("test", s.names.Add(1)) }

func answers(tb testing.TB, url, want string) bool {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	testkit.Must(tb, err)
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return strings.Contains(string(body), want)
}

// A Key is a further access key of SeaweedFS, whose secret is SecretKey.
type Key struct {
	ID string
	// Actions are what it allows, such as Read:BUCKET/PREFIX/*.
	Actions []string
}

func writeKeys(tb testing.TB, dir string, keys []Key) {
	tb.Helper()
	var identities []string
	for _, key := range keys {
		actions, err := json.Marshal(key.Actions)
		testkit.Must(tb, err)
		identities = append(identities, fmt.Sprintf(`{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %q}], "actions": %s}`, key.ID, SecretKey, actions))
	}
	testkit.Files{"keys.json": `{"identities": [` + strings.Join(identities, ",") + `]}`}.Write(tb, dir)
}

// S3 also puts the keys that allow everything into the environment.
func S3(tb testing.TB, limited ...Key) *Service {
	tb.Helper()
	s := launch(tb, "s3")
	if len(limited) > 0 {
		writeKeys(tb, s.dir, append(limited, Key{AccessKey, []string{"Admin", "Read", "List", "Write"}}))
	}
	tb.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	tb.Setenv("AWS_ACCESS_KEY_ID", AccessKey)
	tb.Setenv("AWS_SECRET_ACCESS_KEY", SecretKey)
	s.isUp = func(tb testing.TB) bool {
		tb.Helper()
		return answers(tb, s.URL(), "AccessDenied")
	}
	s.Start(tb)
	return s
}

// OpenSearch takes about a quarter of a minute to start.
func OpenSearch(tb testing.TB) *Service {
	tb.Helper()
	s := launch(tb, "opensearch")
	s.isUp = func(tb testing.TB) bool {
		tb.Helper()
		return answers(tb, s.URL()+"/_cluster/health?wait_for_status=yellow&timeout=1s", `"timed_out":false`)
	}
	s.Start(tb)
	return s
}

// Postgres is a server, on which each test makes a Database of its own.
func Postgres(tb testing.TB) *Service {
	tb.Helper()
	s := launch(tb, "postgres")
	s.isUp = s.takesLogins
	s.Start(tb)
	return s
}

// PgBouncer runs before a PostgreSQL. It has its default settings, but for the script's variables in env.
func PgBouncer(tb testing.TB, postgres *Service, env ...string) *Service {
	tb.Helper()
	s := launch(tb, "pgbouncer")
	s.env = append([]string{fmt.Sprint("POSTGRES_PORT=", postgres.Port)}, env...)
	s.isUp = s.takesLogins
	s.Start(tb)
	return s
}

// Before returns the URL under which a PgBouncer has a Database.
func (s *Service) Before(database string) string { return s.databaseURL(path.Base(database)) }

func (s *Service) takesLogins(tb testing.TB) bool {
	tb.Helper()
	c, err := pgx.Connect(tb.Context(), s.databaseURL("postgres"))
	return err == nil && c.Close(tb.Context()) == nil
}

func (s *Service) databaseURL(name string) string {
	return fmt.Sprintf("postgres://sheaf@127.0.0.1:%d/%s", s.Port, name)
}

// Database returns the URL of a new one.
func (s *Service) Database(tb testing.TB) string {
	tb.Helper()
	name := s.Name()
	Query[string](tb, s.databaseURL("postgres"), "CREATE DATABASE "+name)
	return s.databaseURL(name)
}

// Query returns the one column of a statement's rows.
func Query[T any](tb testing.TB, url, statement string) []T {
	tb.Helper()
	c, err := pgx.Connect(tb.Context(), url+"?search_path=sheaf,public")
	testkit.Must(tb, err)
	defer c.Close(tb.Context())
	rows, _ := c.Query(tb.Context(), statement) // the rows have its error
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	testkit.Must(tb, err)
	return values
}
