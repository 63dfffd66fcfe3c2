//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// describeInTheIndex gives every payload a description's row, which is all that a table
// reads of it. Running the plugins would take many minutes.
func describeInTheIndex(b *testing.B, dir string) {
	b.Helper()
	a, err := archivestore.OpenToRead(b.Context(), dir)
	testkit.Must(b, err)
	defer a.Close()
	db, _, err := database.Open(b.Context(), filepath.Join(dir, "index.sqlite"), database.ToWriteDurably, nil)
	testkit.Must(b, err)
	defer db.Close()
	const runs = `[{"name":"file","version":"1"},{"name":"pronom","version":"1"},{"name":"validate","version":"1"},{"name":"dc","version":"1"}]`
	rows := database.Begin(b.Context(), db)
	rows.Exec(b.Context(), "PRAGMA cache_size = -100000")
	// In the order of the files, as describe goes.
	for page, err := range a.Captures.SummariesInAnyOrder(b.Context(), captures.Selection{}) {
		testkit.Must(b, err)
		for _, s := range page {
			if e := s.Entry; e.Kind == captures.KindContent {
				rows.Exec(b.Context(), "INSERT INTO descriptions VALUES (?, 1, 0, 0, ?, ?, ?)", string(captures.PayloadKeyOf(e)), e.MIME, runs, usualFacts(b, e))
			}
		}
	}
	testkit.Must(b, rows.Commit())
}

func usualFacts(b *testing.B, e captures.Entry) string {
	b.Helper()
	facts, err := json.Marshal(description.Facts{
		DetectedMIME: e.MIME, PUID: "fmt/471", FormatName: "Hypertext Markup Language", FormatVersion: "5",
		WellFormed: description.VerdictTrue, Valid: description.VerdictTrue, Title: "About " + e.URL, Language: "en",
	})
	testkit.Must(b, err)
	return string(facts)
}

func BenchmarkTheCapturesTable(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dir := manyCaptures(b, count)
			describeInTheIndex(b, dir)
			first := succeed(b, command(b, "export", "-", "--format", "csv", "--site", "site2.test", "--archive", dir))
			if strings.Count(first, ",fmt/471,") != count/1000 {
				b.Fatalf("the revisits are not described:\n%.1000s", first)
			}
			for _, format := range []string{"csv", "jsonl", "parquet"} {
				b.Run(format, func(b *testing.B) { measureTable(b, dir, format, count) })
			}
		})
	}
}

func measureTable(b *testing.B, dir, format string, count int) {
	b.Helper()
	cmd := command(b, "export", filepath.Join(b.TempDir(), "captures."+format), "--collection", "main", "--json", "--archive", dir)
	var summary bytes.Buffer
	cmd.Stdout = &summary
	started := time.Now()
	b.ReportMetric(runForPeakMB(b, cmd), "peak-MB")
	b.ReportMetric(float64(count)/time.Since(started).Seconds(), "rows/s")
	b.ReportMetric(float64((cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Microseconds())/float64(count), "CPU-µs/row")
	var totals export.Exported
	testkit.Must(b, json.Unmarshal(summary.Bytes(), &totals))
	if want := (export.Exported{Captures: count, Rows: count}); totals != want {
		b.Errorf("%+v, want %+v", totals, want)
	}
}
