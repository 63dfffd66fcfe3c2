// Package check shows the outcome of a dry run.
package check

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// So many lines of a list fit on a screen with the others.
const shortList = 20

type printer struct {
	*bufio.Writer
	all bool
}

// Write prints surveys for a person. Unless all is set, long lists are cut.
func Write(to io.Writer, surveys []*caddymodule.Survey, all bool) error {
	p := printer{bufio.NewWriter(to), all}
	for i, s := range surveys {
		if i > 0 {
			fmt.Fprintln(p)
		}
		p.survey(s)
	}
	return p.Flush()
}

func (p printer) survey(s *caddymodule.Survey) {
	title := cmp.Or(s.Endpoint, "A site")
	if s.Root != "" {
		title += ", from " + s.Root
	}
	if s.Guarded {
		title += ", with restricted access"
	}
	fmt.Fprintln(p, printable.Line(title))
	p.list("Likely secrets that would be listed", s.Secrets, "Remove each from the site, or leave it out with: exclude GLOB (--exclude).")
	p.sentences("Configuration errors", s.Mistakes)
	p.list("Listed, although nothing links to them", s.Unlinked, "Anyone can read their names in the endpoint's lists. Leave them out with: list linked (--list linked), or exclude GLOB.")
	p.list("Photos and videos with GPS positions", s.Positions, "")
	p.list("Documents that name their authors", s.Authors, "")
	p.sentences("Warnings", s.Warnings)
	p.list("Left out, because no sitemap names them and nothing listed links to them", s.Unpublished,
		"To list some, link to them or write: publish GLOB (--publish). For the whole folder: list all (--list all).")
	p.list("Left out, though the site itself may still serve them", s.LeftOut, "")
	p.list("Dead links", s.DeadLinks, "")
	p.list("Listed", s.Listed, "")
	if len(s.Listed) > 0 {
		p.types(s)
	}
	if len(s.Mistakes)+len(s.Secrets) == 0 {
		fmt.Fprintln(p, "\nNo secrets or configuration errors were found.")
	}
}

func (p printer) sentences(title string, sentences []string) {
	if len(sentences) > 0 {
		fmt.Fprintf(p, "\n%s: %d\n", title, len(sentences))
	}
	for _, sentence := range sentences {
		fmt.Fprintln(p, " ", printable.Line(sentence))
	}
}

func (p printer) types(s *caddymodule.Survey) {
	counts, sizes, total := map[string]int64{}, map[string]int64{}, int64(0)
	for _, f := range s.Listed {
		counts[f.Detail], sizes[f.Detail], total = counts[f.Detail]+1, sizes[f.Detail]+f.Size, total+f.Size
	}
	fmt.Fprintf(p, "\nA full harvest transfers %s, for %s of content:\n", bytesize.Format(s.HarvestBytes), bytesize.Format(total))
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b)) }) {
		fmt.Fprintf(table, "%s\t%s\t  %s\n", humanize.Comma(counts[name]), bytesize.Format(sizes[name]), printable.Line(name))
	}
	_ = table.Flush() // p keeps the error
}

func (p printer) list(title string, findings []caddymodule.Finding, advice string) {
	if len(findings) == 0 {
		return
	}
	fmt.Fprintf(p, "\n%s: %s\n", title, humanize.Comma(int64(len(findings))))
	shown := findings
	if !p.all {
		shown = findings[:min(len(findings), shortList)]
	}
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, f := range shown {
		fmt.Fprintf(table, "  %s\t%s\n", printable.Line(f.Path), printable.Line(cmp.Or(f.Detail, bytesize.Format(f.Size))))
	}
	_ = table.Flush() // p keeps the error
	if len(shown) < len(findings) {
		fmt.Fprintf(p, "  and %s more, which --all shows\n", humanize.Comma(int64(len(findings)-len(shown))))
	}
	if advice != "" {
		fmt.Fprintln(p, advice)
	}
}
