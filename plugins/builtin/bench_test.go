package builtin_test

import (
	"crypto/sha256"
	"fmt"
	"mime"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/papersite"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
	"github.com/sheaf-archive/sheaf/plugins/command"
)

func samplesIn(b *testing.B, dir string) (site []testkit.Sample) {
	b.Helper()
	for name, content := range testkit.ReadFiles(b, dir) {
		site = append(site, testkit.Sample{Name: name, MIME: mime.TypeByExtension(filepath.Ext(name)), Content: content, Path: filepath.Join(dir, name)})
	}
	return site
}

func papersSite(b *testing.B) []testkit.Sample {
	b.Helper()
	dir := filepath.Join(b.TempDir(), "site")
	_, err := papersite.Write(b.Context(), dir, papersite.Options{Seed: 1})
	testkit.Must(b, err)
	return samplesIn(b, dir)
}

func onBothSites(b *testing.B, benchmark func(*testing.B, []testkit.Sample)) {
	b.Helper()
	b.Run("paper", func(b *testing.B) { benchmark(b, papersSite(b)) })
	b.Run("python", func(b *testing.B) { benchmark(b, samplesIn(b, testkit.PythonDocs(b))) })
}

// describeAll does one thing at a time, and takes each file's SHA-256 as a server must.
func describeAll(b *testing.B, rules []plugins.Rule, samples []testkit.Sample) time.Duration {
	b.Helper()
	runner, start := &plugins.Runner{Rules: rules, Budget: plugins.NewBudget()}, time.Now()
	runner.Budget.Limit(1)
	for _, sample := range samples {
		r := resource(sample.Content, sample.MIME)
		r.Extension = sample.Extension()
		results, err := runner.Describe(b.Context(), r)
		testkit.Must(b, err)
		for _, result := range results {
			testkit.Must(b, result.Err)
		}
	}
	return time.Since(start)
}

func report(b *testing.B, slowName string, slow time.Duration, fastName string, fast time.Duration) {
	b.Helper()
	b.ReportMetric(slow.Seconds()*1000/float64(b.N), slowName+"-ms")
	b.ReportMetric(fast.Seconds()*1000/float64(b.N), fastName+"-ms")
	b.ReportMetric(slow.Seconds()/fast.Seconds(), slowName+"/"+fastName)
}

// The utilities leave out JHOVE, DROID and the Metadata Extraction Tool, the
// slowest of the paper's, although the built-ins do their work too.
func BenchmarkBuiltinsAgainstAProcessForEachFile(b *testing.B) {
	onBothSites(b, func(b *testing.B, samples []testkit.Sample) {
		b.Helper()
		all := runnerOf(b, "all").Rules
		var processes, builtins time.Duration
		for b.Loop() {
			builtins += describeAll(b, all, samples)
			start := time.Now()
			for _, utility := range []struct{ name, types string }{
				{"file", "*/*"}, {"md5sum", "*/*"}, {"sha1sum", "*/*"}, {"sha256sum", "*/*"}, {"wc", "text/*"},
				{"exiftool", "image/jpeg"}, {"ots", "text/html text/plain"}, {"pdfinfo", "application/pdf"},
			} {
				for _, sample := range samples {
					if plugins.Types(strings.Fields(utility.types)).Match(sample.MIME) {
						run(b, utility.name, "Debian", sample.Path)
					}
				}
			}
			processes += time.Since(start)
		}
		report(b, "processes", processes, "builtins", builtins)
	})
}

func BenchmarkPronomAgainstSHA256(b *testing.B) {
	rules, err := builtin.Rules(builtin.Options{Signatures: []string{testkit.Shared(b, "pronom")}}, "pronom")
	testkit.Must(b, err)
	onBothSites(b, func(b *testing.B, samples []testkit.Sample) {
		b.Helper()
		var pronom, digest time.Duration
		for b.Loop() {
			for _, sample := range samples {
				r, content := resource(sample.Content, sample.MIME), []byte(sample.Content)
				start := time.Now()
				sum := sha256.Sum256(content)
				between := time.Now()
				_, err := rules[0].Plugin.Describe(b.Context(), &r)
				digest, pronom = digest+between.Sub(start), pronom+time.Since(between)
				if err != nil || sum != r.SHA256 {
					b.Fatal(fmt.Sprint(sample.Name, err))
				}
			}
		}
		report(b, "pronom", pronom, "sha256", digest)
	})
}

func BenchmarkResidentExifTool(b *testing.B) {
	var photos []testkit.Sample
	for _, sample := range papersSite(b) {
		if sample.MIME == "image/jpeg" {
			photos = append(photos, sample)
		}
	}
	measure := func(resident command.Protocol) time.Duration {
		plugin, err := command.New(b.Context(), command.Config{Args: []string{testkit.Program(b, exiftool, exiftoolPackage), "-a", "-u", "{file}"}, Resident: resident})
		testkit.Must(b, err)
		defer plugin.Close()
		return describeAll(b, []plugins.Rule{{Plugin: plugin}}, photos)
	}
	var fresh, resident time.Duration
	for b.Loop() {
		fresh, resident = fresh+measure(""), resident+measure(command.ExifTool)
	}
	report(b, "fresh", fresh, "resident", resident)
}
