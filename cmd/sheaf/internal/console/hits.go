package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// HitStyle is how hits are shown.
type HitStyle struct {
	// Start is the number of hits before these.
	Start   int
	Explain bool
	// Bold marks matches for a terminal, rather than with asterisks.
	Bold bool
}

// Hits words one page of results.
func Hits(r *search.Results, style HitStyle) string {
	var out strings.Builder
	before, after := "*", "*"
	if style.Bold {
		before, after = "\x1b[1m", "\x1b[0m"
	}
	for i, h := range r.Hits {
		fmt.Fprintf(&out, "%d. %s\n   %s\n", style.Start+i+1, printable.Line(cmp.Or(h.Title, h.Type)), printable.Line(h.URL+h.Route))
		var snippet string
		for _, f := range h.Fragments {
			if f.Match {
				snippet += before + printable.Line(f.Text) + after
			} else {
				snippet += printable.Line(f.Text)
			}
		}
		if snippet != "" {
			fmt.Fprintf(&out, "   %s\n", snippet)
		}
		fmt.Fprintf(&out, "   %s\n", printable.Line(whereabouts(h, r.DedupField)))
		for _, reason := range h.Explanation {
			if style.Explain {
				fmt.Fprintf(&out, "     %s\n", printable.Line(reason.String()))
			}
		}
		out.WriteString("\n")
	}
	if out.WriteString(count(r.Total, "hit")); r.Captures != r.Total {
		fmt.Fprintf(&out, " among %s", count(r.Captures, "capture"))
	}
	if next := style.Start + len(r.Hits); next < r.Total {
		fmt.Fprintf(&out, "; for more, add --start %d", next)
	}
	return out.String()
}

func whereabouts(h search.Hit, dedup search.DedupField) string {
	line := fmt.Sprintf("%s, collection %s, %s at %d, score %.2f", h.Time.Format(time.RFC3339), h.Collection, h.WARC, h.Offset, h.Score)
	if h.OtherVersions > 0 && dedup != search.DedupNone {
		line += ", " + count(h.OtherVersions, "other version")
	}
	if h.MoreFromSite > 0 && dedup == search.DedupSite {
		line += fmt.Sprintf(", %d more from this site", h.MoreFromSite)
	}
	return line
}

// QueryFault underlines the fault in a query.
func QueryFault(fault *search.RequestError) string {
	if fault.Start == fault.End {
		return fault.Message
	}
	width := func(text string) int { return len([]rune(printable.Line(text))) }
	return fmt.Sprintf("%s\n  %s\n  %s%s", fault.Message, printable.Line(fault.Query),
		strings.Repeat(" ", width(fault.Query[:fault.Start])), strings.Repeat("^", width(fault.Query[fault.Start:fault.End])))
}
