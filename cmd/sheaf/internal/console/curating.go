package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// Matches says how many captures a closure would take in.
func Matches(n int, target access.Target) string {
	switch n {
	case 0:
		return "no capture matches " + reach(target) + "; check the spelling, unless it is meant for later harvests"
	case 1:
		return "1 capture matches " + reach(target)
	}
	return fmt.Sprintf("%d captures match %s", n, reach(target))
}

func reach(target access.Target) string {
	name := printable.Line(target.String())
	if target.Scope == access.ScopePrefix {
		return name + " or a URL that starts with it"
	}
	return name
}

func closure(d access.Decision) string {
	line := fmt.Sprintf("%s (%s)", printable.Line(d.Target.String()), d.Target.Scope)
	if !d.Until.IsZero() {
		line += " until " + d.Until.Format("2006-01-02 15:04:05 UTC")
	}
	return line
}

func closureLines(label string, decisions []access.Decision) []string {
	var lines []string
	for _, d := range decisions {
		lines = append(lines, fmt.Sprintf("%s: %s: %s", label, closure(d), printable.Line(d.Reason)))
	}
	return lines
}

// Closed confirms a closure, and names the earlier ones that overlap it.
func Closed(d access.Decision, earlier []access.Decision) string {
	return strings.Join(append([]string{"closed: " + closure(d)}, closureLines("also in force", earlier)...), "\n")
}

// Reopened names the closures that were lifted, and those that overlap them and stay.
func Reopened(lifted, remaining []access.Decision) string {
	return strings.Join(append(closureLines("reopened", lifted), closureLines("still closed", remaining)...), "\n")
}

// Collections has a line for each.
func Collections(all []collection.Collection) string {
	var lines []string
	for _, c := range all {
		line := printable.Line(c.Name) + ": " + holdings(c)
		if c.Title != "" {
			line += "; " + printable.Line(c.Title)
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), "the archive has no collection yet")
}

// Collection shows all of a description.
func Collection(c collection.Collection) string {
	var lines []string
	for _, part := range [][2]string{
		{"name", c.Name}, {"title", c.Title}, {"description", c.Description}, {"curator", c.Curator}, {"rights", c.Rights}, {"holdings", holdings(c)},
	} {
		label := part[0]
		for line := range strings.Lines(part[1]) {
			lines = append(lines, fmt.Sprintf("%-12s %s", label, printable.Line(strings.TrimRight(line, "\r\n"))))
			label = ""
		}
	}
	return strings.Join(lines, "\n")
}

func holdings(c collection.Collection) string {
	if c.Captures == 0 {
		return "no captures"
	}
	return fmt.Sprintf("%s from %s to %s, %s", count(c.Captures, "capture"), c.Earliest.Format(time.DateOnly), c.Latest.Format(time.DateOnly), bytesize.Format(c.Size))
}

// Exported is the closing line of an export.
func Exported(e export.Exported, target string) string {
	return exported(count(e.Captures, "capture"), e, target)
}

// ExportedTable is Exported for a table.
func ExportedTable(e export.Exported, target string) string {
	return exported(count(e.Rows, "row"), e, target)
}

func exported(written string, e export.Exported, target string) string {
	line := fmt.Sprintf("%s written to %s", written, printable.Line(target))
	var leftOut []string
	for _, part := range []struct {
		n    int
		noun string
	}{{e.Closed, "closed capture"}, {e.ClosedLinks, "closed link"}, {e.Unresolved, "unresolved revisit"}, {e.Damaged, "damaged record"}} {
		if part.n > 0 {
			leftOut = append(leftOut, count(part.n, part.noun))
		}
	}
	if len(leftOut) > 0 {
		line += "; " + strings.Join(leftOut, ", ") + " left out"
	}
	return line
}
