// Package modernweb builds and serves the shared sites that are made with
// today's JavaScript frameworks. Its functions skip a test where those are absent.
package modernweb

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A Site works if it shows Text and, after a click on any Link, TextAfter.
type Site struct {
	Name      string
	URL       string
	Text      string
	Link      string
	TextAfter string
}

// TextAtTheEnd is a script that scrolls a step each time it is evaluated, so that lazy
// content loads as for a reader. At the end of the page it gives the visible text.
const TextAtTheEnd = `(() => {
	const before = scrollY;
	scrollBy({top: innerHeight / 2, behavior: "instant"});
	return scrollY == before ? document.body.innerText : "still scrolling";
})()`

func sources(tb testing.TB) string {
	tb.Helper()
	return testkit.Shared(tb, "modern-web")
}

// Sites lists them.
func Sites(tb testing.TB) []Site {
	tb.Helper()
	table := strings.TrimSpace(testkit.ReadFile(tb, sources(tb), "sites.tsv"))
	var sites []Site
	for _, line := range strings.Split(table, "\n")[1:] {
		// A site without a link has fewer columns.
		var columns [5]string
		copy(columns[:], strings.Split(line, "\t"))
		sites = append(sites, Site{Name: columns[0], URL: columns[1], Text: columns[2], Link: columns[3], TextAfter: columns[4]})
	}
	return sites
}

// Serve serves the sites that were built in dir until the test ends, and
// returns a loopback HOST:PORT. The Host header chooses the site.
func Serve(tb testing.TB, dir string) string {
	tb.Helper()
	node := testkit.Program(tb, "node", "Node.js 20")
	server := exec.CommandContext(tb.Context(), node, filepath.Join(sources(tb), "serve.mjs"), dir, "0")
	messages, err := server.StderrPipe()
	testkit.Must(tb, err)
	testkit.Must(tb, server.Start())
	tb.Cleanup(func() { _ = server.Wait() }) // the end of the context has killed it

	var others []string
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		if address, isServing := strings.CutPrefix(lines.Text(), "serving on "); isServing {
			return address
		}
		others = append(others, lines.Text())
	}
	tb.Fatalf("serve.mjs did not start:\n%s", strings.Join(others, "\n"))
	return ""
}
