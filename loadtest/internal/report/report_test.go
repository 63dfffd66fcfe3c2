package report_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
	"github.com/sheaf-archive/sheaf/loadtest/internal/report"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

const hostile = "=1+1\x1b[2J</text></td><script>document.title='taken'</script><img src=/taken>"

// madeUp is a row whose three rounds lie a tenth apart, around these means.
type madeUp struct {
	name         string
	budget       int
	seconds, p99 float64
	failure      string
}

func runOf(rows ...madeUp) *results.Results {
	r := &results.Results{Repeat: 3, Capacity: results.Capacity{Rate: 1000}}
	for _, m := range append(rows, madeUp{name: results.Baseline, p99: 4}, madeUp{name: results.Wget, seconds: 2, p99: 4}) {
		row := results.Row{Key: results.Key{Name: m.name, Budget: m.budget}, Group: results.PluginSets, About: m.name}
		switch m.name {
		case results.All:
			row.Plugins, row.Paper = []string{"md5", "pronom"}, "All"
		case results.Default:
			row.Plugins = []string{"md5"}
		case results.Baseline:
			row.Group = results.NoHarvest
		case hostile:
			row.Plugins, row.Group = []string{hostile}, results.PluginAlone
		}
		r.Rows = append(r.Rows, row)
		for _, spread := range []float64{0.9, 1, 1.1} {
			for _, load := range results.Loads() {
				s := results.Sample{Key: row.Key, Load: load, Failure: m.failure, WindowSeconds: 1, Harvests: 1, HarvestSeconds: m.seconds * spread}
				s.Visits, s.Plugins = results.Visits{P50: 1, P90: 2, P99: m.p99 * spread}, []results.PluginTime{{Name: m.name, Seconds: m.seconds, Runs: 1}}
				if load == results.Idle || m.p99 > 0 {
					r.Samples = append(r.Samples, s)
				}
			}
		}
	}
	return r
}

func TestTheVerdictRecommendsTheRichestAndFastestThatSparesVisitors(t *testing.T) {
	const all, standard = results.All, results.Default
	for _, tt := range []struct {
		name string
		rows []madeUp
		want []string
	}{
		{"a sweep", []madeUp{{all, 1, 4, 5, ""}, {all, 2, 2, 8.9, ""}, {all, 4, 1, 9.1, ""}, {standard, 1, 1, 4, ""}}, []string{"hardly notice", "budget 2, plugins md5,pronom", "4.00 ± 0.99"}},
		{"all are too many", []madeUp{{all, 1, 4, 30, ""}, {standard, 1, 1, 5, ""}}, []string{"Use fewer plugins", "budget 1, plugins md5\n"}},
		{"all failed", []madeUp{{all, 1, 0.1, 4, "3 are missing"}, {standard, 1, 1, 5, ""}}, []string{"The row all failed, and has no figures: 3 are missing", "plugins md5\n"}},
		{"nothing is mild enough", []madeUp{{all, 1, 4, 30, ""}}, []string{"Every configuration", "plugins none"}},
		{"no visitors were tried", []madeUp{{all, 1, 4, 0, ""}}, []string{"There is no verdict"}},
	} {
		var text strings.Builder
		testkit.Must(t, report.WriteText(&text, runOf(tt.rows...), "report.html"))
		for _, want := range tt.want {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%s: no %q in:\n%s", tt.name, want, &text)
			}
		}
	}
}

func TestTheVerdictWarnsOfHarmAtFullLoad(t *testing.T) {
	for want, harm := range map[string]func(*results.Visits){
		"p99 latency is 500 ms and 0 fail": func(v *results.Visits) { v.P99 *= 100 },
		"ms and 6 fail":                    func(v *results.Visits) { v.Errors = 2 },
	} {
		r := runOf(madeUp{results.All, 1, 4, 5, ""})
		for i, s := range r.Samples {
			if s.Name == results.All && s.Load == results.FullLoad {
				harm(&r.Samples[i].Visits)
			}
		}
		var text strings.Builder
		testkit.Must(t, report.WriteText(&text, r, "report.html"))
		if got := strings.Join(strings.Fields(text.String()), " "); !strings.Contains(got, "but not at half load") || !strings.Contains(got, want) {
			t.Errorf("no warning with %q in:\n%s", want, &text)
		}
	}
}

func TestAComparisonMarksOnlyWhatDiffersBeyondChance(t *testing.T) {
	var text strings.Builder
	testkit.Must(t, report.WriteComparison(&text, runOf(madeUp{results.All, 1, 4, 5, ""}, madeUp{results.Bare, 0, 1, 5, ""}), runOf(madeUp{results.All, 2, 2, 5.1, ""})))
	for _, want := range []string{"all (budgets 1, 2) 50% 4.00 ± 0.99 2.00 ± 0.50 0.500 * 5.00 ± 1.24 5.10 ± 1.27 1.02 all", "Only in A: crate"} {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
}

func TestANameIsNoFormulaOrEscape(t *testing.T) {
	var out strings.Builder
	run := runOf(madeUp{hostile, 1, 1, 5, ""})
	testkit.Must(t, run.WriteCSV(&out))
	if strings.Contains(out.String(), "\n=") || !strings.Contains(out.String(), "'=1+1") {
		t.Errorf("a cell of the CSV is a formula:\n%s", &out)
	}
	out.Reset()
	if testkit.Must(t, report.WriteText(&out, run, "")); strings.Contains(out.String(), "\x1b") {
		t.Errorf("an escape came through: %q", &out)
	}
}

func TestThePageStandsAloneInABrowser(t *testing.T) {
	var otherRequests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			_ = report.WriteHTML(w, runOf(madeUp{results.All, 1, 4, 5, ""}, madeUp{hostile, 1, 1, 5, ""})) // the browser would miss the page
		} else if r.URL.Path != "/favicon.ico" {
			otherRequests.Add(1)
		}
	}))
	t.Cleanup(server.Close)
	type sight struct {
		Verdict, All     string
		Charts, Injected int
		Overrun          float64
	}
	got := browsertest.Evaluate[sight](browsertest.OnAPhone(t, server.URL), t, `({
		Verdict: document.querySelector("#verdict h2").textContent,
		All: [...document.querySelector("#table3 tbody tr").cells].map(cell => cell.textContent).join("|"),
		Charts: [...document.querySelectorAll("svg")].filter(chart => chart.getBBox().height > 20).length,
		Injected: document.querySelectorAll("script, img").length,
		Overrun: document.documentElement.scrollWidth - innerWidth})`)
	if !strings.Contains(got.Verdict, "hardly notice") || got.Charts != 4 || got.Injected > 0 || got.Overrun > 0 || otherRequests.Load() > 0 {
		t.Errorf("the browser saw %+v, and made %d other requests", got, otherRequests.Load())
	}
	if !strings.Contains(got.All, "|2.00|All|") || !strings.HasSuffix(got.All, "|105") {
		t.Errorf("Table 3 has %s, want twice wget's time beside the paper's 105", got.All)
	}
}
