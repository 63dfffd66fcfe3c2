package console

import (
	"fmt"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/review"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// Reviewed lists each page's verdict, and sums them up.
func Reviewed(results []review.Result) string {
	var out strings.Builder
	counts := map[review.Verdict]int{}
	for _, r := range results {
		counts[r.Verdict]++
		fmt.Fprintf(&out, "%-10s  %s  %s%s\n", r.Verdict, r.Timestamp, printable.Line(r.URL), differences(r))
		if r.Problem != "" {
			fmt.Fprintf(&out, "    cut short: %s\n", printable.Line(r.Problem))
		}
		for i, address := range r.Missing {
			fmt.Fprintf(&out, "    missing %s (%s)\n", printable.Line(address), printable.Line(r.Reasons[i]))
		}
	}
	fmt.Fprintf(&out, "Pages reviewed: %d (complete %d, incomplete %d, differs %d)",
		len(results), counts[review.Complete], counts[review.Incomplete], counts[review.Differs])
	if counts[review.Incomplete] > 0 {
		out.WriteString("\nTo fetch what is missing, run sheaf harvest --patch ID; sheaf report harvests lists the IDs.")
	}
	return out.String()
}

func differences(r review.Result) string {
	var parts []string
	if r.TextDifference != nil {
		parts = append(parts, fmt.Sprintf("text %.0f%%", 100**r.TextDifference))
	}
	if r.PictureDifference != nil {
		parts = append(parts, fmt.Sprintf("picture %.0f%%", 100**r.PictureDifference))
	}
	if len(parts) == 0 {
		return ""
	}
	return "  (difference: " + strings.Join(parts, ", ") + ")"
}
