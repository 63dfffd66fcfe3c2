//go:build linux

package main

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A trial is a load test of a small site, with a webmaster's own Caddyfile.
type trial struct{ own, out string }

func newTrial(t *testing.T, options string) trial {
	t.Helper()
	files := testkit.Files{"site/index.html": "<title>Home</title>", "site/notes.log": "left out"}
	for i := range 15 {
		files[fmt.Sprintf("site/p[%d].html", i)] = fmt.Sprint("<title>Page</title><p>Number ", i)
		files["site/index.html"] += fmt.Sprintf(`<a href="p%%5B%d%%5D.html">a page</a>`, i)
	}
	tr := trial{own: t.TempDir(), out: filepath.Join(t.TempDir(), "out")}
	// Were anything else in it obeyed, the server would write here or answer 418.
	files["Caddyfile"] = fmt.Sprintf("example.test {\nlog {\noutput file %[1]s/log\n}\nrespond 418\noai_pmh {\nstate %[1]s/state\nexclude *.log\npage_size 7\n%s\n}\n}", tr.own, options)
	files.Write(t, tr.own)
	t.Cleanup(func() {
		if differences := testkit.ReadFiles(t, tr.own).Diff(files); differences != nil {
			t.Errorf("the webmaster's files were changed: %v", differences)
		}
		if left, _ := filepath.Glob(tr.out + "/temporary*"); len(left)+len(tr.servers(t)) > 0 {
			t.Errorf("left behind: the folders %v and the processes %v", left, tr.servers(t))
		}
	})
	return tr
}

func (tr trial) command(t *testing.T, flags string) *exec.Cmd {
	t.Helper()
	return command(t, append([]string{"loadtest", "run", "--quick", "--rate", "100", "--out", tr.out, "--site", tr.own + "/site", "--config", tr.own + "/Caddyfile"}, strings.Fields(flags)...)...)
}

// servers returns the processes whose configuration lies in this trial's folder.
func (tr trial) servers(t *testing.T) (pids []int) {
	t.Helper()
	processes, err := procfs.AllProcs()
	testkit.Must(t, err)
	for _, p := range processes {
		if args, _ := p.CmdLine(); len(args) > 0 && strings.HasPrefix(args[len(args)-1], tr.out+"/") {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// samples returns some columns of results.csv, a line for each sample.
func (tr trial) samples(t *testing.T, columns ...string) (lines []string) {
	t.Helper()
	table, err := csv.NewReader(strings.NewReader(testkit.ReadFile(t, tr.out, "results.csv"))).ReadAll()
	testkit.Must(t, err)
	for _, record := range table[1:] {
		var cells []string
		for _, column := range columns {
			cell := record[slices.Index(table[0], column)]
			if strings.Contains(cell, ".") && strings.Trim(cell, "0.") != "" && column != "failure" {
				cell = "measured"
			}
			cells = append(cells, cell)
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	slices.Sort(lines)
	return lines
}

func TestALoadTestOfOnesOwnSite(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	tr := newTrial(t, "plugin md5")
	testkit.Program(t, "wget", "Debian's wget")
	summary := succeed(t, tr.command(t, "--rows crawls,sets,static --budget 1,2"))
	got := tr.samples(t, "row", "budget", "load_percent", "items", "offered_per_second", "errors", "harvest_seconds", "p99_ms", "seconds_in_md5")
	for _, want := range []string{
		"baseline,0,50,0,50,0,0.000000,measured,",
		"crawl,0,100,16,100,0,measured,measured,",
		"wget-warc,0,0,16,0,0,measured,0.000000,",
		"all,1,0,16,0,0,measured,0.000000,measured",
		"all,2,100,16,100,0,measured,measured,measured",
		"cached,2,0,16,0,0,measured,0.000000,",
		"incremental,1,0,10,0,0,measured,0.000000,measured",
		"static,0,50,1,50,0,measured,measured,",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no sample %s among:\n%s", want, strings.Join(got, "\n"))
		}
	}
	if !strings.Contains(summary, "Recommended: budget") || !strings.Contains(testkit.ReadFile(t, tr.out, "report.html"), "all (budget 2)") {
		t.Errorf("no verdict, or no report:\n%s", summary)
	}
	if compared := succeed(t, command(t, "loadtest", "compare", tr.out, tr.out+"/results.json")); !strings.Contains(compared, "by-reference (budget 1)") || !strings.Contains(compared, " 1.00 ") {
		t.Errorf("a run beside itself:\n%s", compared)
	}
	if again := finish(t, tr.command(t, "")); again.status != 1 || !strings.Contains(again.stderr, "name a new folder") {
		t.Errorf("a second run into the folder: %+v", again)
	}
}

func TestALoadTestNamesAPluginThatCannotWork(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	for plugin, want := range map[string]string{"no-such-program": "no-such-program", "false": "the plugin mine failed on every file"} {
		got := finish(t, newTrial(t, "plugin mine {\ncommand "+plugin+" {file}\n}").command(t, "--rows all"))
		if got.status != 1 || !strings.Contains(got.stderr, want) {
			t.Errorf("with the command %s: %+v, want %q", plugin, got, want)
		}
	}
}

func TestALoadTestThatIsCutOffKeepsItsFinishedRows(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	for want, cutOff := range map[string]func(trial, *exec.Cmd){
		"interrupt": func(_ trial, run *exec.Cmd) { testkit.Must(t, run.Process.Signal(os.Interrupt)) },
		"the server died (signal: killed)": func(tr trial, _ *exec.Cmd) {
			testkit.Eventually(t, func() string {
				if pids := tr.servers(t); len(pids) == 0 || syscall.Kill(pids[0], syscall.SIGKILL) != nil {
					return "no server is running"
				}
				return ""
			})
		},
	} {
		tr := newTrial(t, "plugin md5")
		run := tr.command(t, "--rows all --repeat 20")
		pipe, err := run.StderrPipe()
		testkit.Must(t, err)
		testkit.Must(t, run.Start())
		progress := bufio.NewReader(pipe)
		for line := ""; !strings.HasPrefix(line, "[1/"); {
			line, err = progress.ReadString('\n')
			testkit.Must(t, err)
		}
		cutOff(tr, run)
		said, _ := io.ReadAll(progress)
		if _ = run.Wait(); run.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), want) || !strings.Contains(string(said), "the finished rows are kept") {
			t.Errorf("%s: %s after:\n%s", want, run.ProcessState, said)
		}
		if got := tr.samples(t, "row", "load_percent"); !slices.Contains(got, "baseline,50") || !strings.Contains(testkit.ReadFile(t, tr.out, "report.html"), want) {
			t.Errorf("%s: the report does not say so, or the samples are %v", want, got)
		}
	}
}
