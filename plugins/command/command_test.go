//go:build linux

package command_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/command"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type subject struct {
	t      *testing.T
	plugin *command.Plugin
}

func start(t *testing.T, config command.Config) subject {
	t.Helper()
	plugin, err := command.New(t.Context(), config)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, plugin.Close()) })
	return subject{t, plugin}
}

func shell(script string, args ...string) command.Config {
	return command.Config{Args: append([]string{"sh", "-c", script, "sh"}, args...)}
}

// describe returns the output, or the error after "error: ".
func (s subject) describe(content, extension string) string {
	s.t.Helper()
	rule := plugins.Rule{Plugin: s.plugin}
	if content == "hang" {
		rule.Timeout = 500 * time.Millisecond
	}
	results, err := (&plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{rule}}).Describe(s.t.Context(),
		plugins.Resource{Content: strings.NewReader(content), Size: int64(len(content)), Extension: extension})
	if testkit.Must(s.t, err); results[0].Err != nil {
		return "error: " + results[0].Err.Error()
	}
	return results[0].Text
}

func TestWhatACommandGetsAndGives(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("API_TOKEN", "secret")
	withEnv := shell(`echo "$API_TOKEN|$OWN|$LANG"`)
	withEnv.Env = []string{"OWN=given"}
	for _, tt := range []struct {
		name                     string
		config                   command.Config
		content, extension, want string
	}{
		{"standard input", command.Config{Args: []string{"cat"}}, "bytes\n", "", "bytes"},
		{"input that is not read", command.Config{Args: []string{"echo", "$HOME;`id`"}}, strings.Repeat("x", 1<<20), "", "$HOME;`id`"},
		{"a file inside an argument", shell(`cat "${1#-L}"; echo " $1 $PWD"`, "-L{file}"), "bytes", ".JPG", "bytes -Lresource.JPG ."},
		{"an extension that is no such", command.Config{Args: []string{"echo", "{file}"}}, "", ".a b\n-x", "resource"},
		{"low priority", command.Config{Args: []string{"nice"}}, "", "", "19"},
		{"a small environment", withEnv, "", "", "|given|C.UTF-8"},
		{"warnings", shell("echo fine; echo hm >&2"), "", "", "fine"},
		{"a few odd bytes", command.Config{Args: []string{"cat"}}, "a\x03\xff]]>", "", "a\x03\xff]]>"},
		{"binary output", command.Config{Args: []string{"cat"}}, "a\x00b", "", "error: the output is 3 bytes of binary data, not text"},
		{"a failure", shell(`echo "no $1" >&2; exit 3`, "{file}"), "", ".a", "error: exit status 3: no resource.a"},
		{"a crash", shell("kill -SEGV $$"), "", "", "error: signal: segmentation fault"},
		{"endless output", command.Config{Args: []string{"yes"}}, "", "", "error: the output is longer than 1 MiB"},
		{"a hang", command.Config{Args: []string{"sleep", "60"}}, "hang", "", "error: timed out after 500ms"},
	} {
		if got := start(t, tt.config).describe(tt.content, tt.extension); strings.TrimSuffix(got, " (core dumped)") != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func awaitEnd(t *testing.T, pid string) {
	t.Helper()
	testkit.Eventually(t, func() string {
		if stat, err := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			return "still running: " + string(stat)
		}
		return ""
	})
}

func TestChildrenEndWithTheCommand(t *testing.T) {
	for content, then := range map[string]string{"": "exit", "hang": "wait"} {
		dir := t.TempDir()
		start(t, shell(`sleep 300 & echo $! >"$1"; `+then, dir+"/pid")).describe(content, "")
		awaitEnd(t, testkit.ReadFile(t, dir, "pid"))
	}
}

func TestMistakesAreFoundAtOnce(t *testing.T) {
	dir := testkit.Files{"jhove": "", "plain": ""}.Write(t, t.TempDir())
	for want, config := range map[string]command.Config{
		fmt.Sprintf("did you mean %q", dir+"/jhove"): {Args: []string{dir + "/jhoev"}},
		"chmod +x":                     {Args: []string{dir + "/plain"}},
		"a separate word":              {Args: []string{"wc -l {file}"}},
		"install it":                   {Args: []string{"no-such-program-anywhere"}},
		"many programs want --version": {Args: []string{"wc"}, VersionArgs: []string{"wc", "-v"}},
		"remove {file}":                {Args: []string{"cat", "{file}"}, Resident: command.Lines},
	} {
		if _, err := command.New(t.Context(), config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", config.Args, err, want)
		}
	}
	config := command.Config{Args: []string{"cat"}, VersionArgs: shell(`printf '\n tool 1.2\nCopyright' >&2`).Args}
	if got := start(t, config).plugin.Version(); got != "tool 1.2" {
		t.Errorf("version %q", got)
	}
}

func TestAResidentStartsOnceAndIsReplacedWhenItFails(t *testing.T) {
	config := shell(`while read -r file; do
		case $(cat "$file") in
			pid) echo $$ ;;
			refuse) echo ".error cannot read $file"; continue ;;
			die) echo dying >&2; exit 4 ;;
			hang) sleep 300 ;;
			flood) yes ;;
			quit) echo $$; echo .; exit ;;
			*) echo "$file"; echo ..dotted ;;
		esac
		echo .
	done`)
	config.Resident = command.Lines
	s := start(t, config)
	pid := s.describe("pid", "")
	for _, tt := range []struct {
		content, want string
		replaced      bool
	}{
		{"other", "resource.txt\n.dotted", false},
		{"refuse", "error: the command failed: cannot read resource.txt", false},
		{"die", "error: the resident command ended: dying\n (exit status 4)", true},
		{"hang", "error: timed out after 500ms", true},
		{"flood", "error: the output is longer than 1 MiB", true},
	} {
		got, before := s.describe(tt.content, ".txt"), pid
		if pid = s.describe("pid", ""); got != tt.want || (pid != before) != tt.replaced || strings.HasPrefix(pid, "error") {
			t.Errorf("%s: got %q, and then process %s after %s; want %q", tt.content, got, pid, before, tt.want)
		}
	}
	awaitEnd(t, s.describe("quit", ""))
	if pid = s.describe("pid", ""); strings.HasPrefix(pid, "error") {
		t.Errorf("after it died while idle: %s", pid)
	}
	testkit.Must(t, s.plugin.Close())
	awaitEnd(t, pid)
}

func TestResidentExifToolSaysWhatAFreshOneSays(t *testing.T) {
	testkit.Slow(t)
	config := command.Config{Args: []string{testkit.Program(t, "exiftool", "Debian's libimage-exiftool-perl"), "-a", "-u", "--File*Date", "{file}"}}
	fresh := start(t, config)
	config.Resident = command.ExifTool
	resident := start(t, config)
	for _, content := range []string{`<svg xmlns="http://www.w3.org/2000/svg"><title>{ready}</title></svg>`, "", "GIF89a\x01\x00\x02\x00\x00\x00\x00;"} {
		if got, want := resident.describe(content, ".svg"), fresh.describe(content, ".svg"); got != want || !strings.Contains(got, "resource.svg") {
			t.Errorf("resident:\n%s\nfresh:\n%s", got, want)
		}
	}
}
