//go:build linux

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// wantTheSecondSample holds for whatever has the WARC files of the sample in testdata/stored/2.
func wantTheSecondSample(t *testing.T, run func(...string) string) {
	t.Helper()
	wantOutputs(t, run, []expectedOutput{
		{[]string{"verify"}, " 0 problems", 1},
		{[]string{"export", "-", "--format", "cdxj"}, "example,town)/", 11},
		{[]string{"export", "-", "--format", "cdxj", "--include-closed"}, "example,town)/map.txt", 1},
		{[]string{"export", "-", "--format", "jsonl", "--collection", "crawled"}, `"described_by":"archive"`, 6},
		{[]string{"export", "-", "--format", "jsonl", "--collection", "crawled"}, `"status":304`, 2},
		{[]string{"report", "log", "--harvest", "3", "--format", "csv"}, ",unchanged,", 2},
		{[]string{"report", "orders"}, "they asked", 1},
		{[]string{"report", "closures"}, "they complained", 1},
		{[]string{"collection", "crawled"}, "The town", 1},
		{[]string{"search", "bridge"}, "*bridge* is open", 1},
		{[]string{"search", "north"}, "0 hits", 1},
	})
}

func TestTheSecondStoredArchiveOpensWholeAndGoesOn(t *testing.T) {
	dir := thawFormat(t, "2")
	run := onDisk(t, dir+"/archive")
	wantTheSecondSample(t, run)
	wantPage(t, browseArchive(t, dir+"/archive")+"/reviews", 200, town+"/")

	_, harvest := serveTown(t, dir, "--list", "linked")
	harvest = append(harvest, "--archive", dir+"/archive", "--browser", "never")
	wantNothingNew(t, finish(t, command(t, append(harvest, "--collection", "pulled", "--mode", "oai")...)))
	resumed := finish(t, command(t, append(harvest, "--collection", "stopped", "--mode", "crawl")...))
	if !strings.Contains(resumed.stderr, "resuming") || !strings.Contains(resumed.stdout, " 1 unchanged") {
		t.Errorf("the queue is lost: %+v", resumed)
	}
}

func TestTheWARCFilesAloneRestoreTheSecondStoredArchive(t *testing.T) {
	restored := t.TempDir()
	testkit.Must(t, os.Rename(thawFormat(t, "2")+"/archive/warcs", restored+"/warcs"))
	run := onDisk(t, restored)
	run("index", "--rebuild")
	wantTheSecondSample(t, run)
}

func (r *stage) opensTheSecondStoredSchema(t *testing.T) {
	_, c := r.thawCluster(t, "2", "ymmlqth342")
	wantTheSecondSample(t, func(args ...string) string { return c.succeed(t, args...) })
}
