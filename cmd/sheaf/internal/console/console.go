// Package console words what the commands print.
package console

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/bytesize"
	"github.com/sheaf-archive/sheaf/internal/printable"
)

// Summary is the closing line of a harvest.
func Summary(s harvester.Summary) string {
	var others strings.Builder
	for i, n := range []int{s.Missing, s.Truncated, s.LeftOut, s.Outstanding} {
		if n > 0 {
			fmt.Fprintf(&others, ", %d %s", n, []string{"not found", "truncated", "left out", "outstanding"}[i])
		}
	}
	return fmt.Sprintf("%d new, %d changed, %d unchanged, %d deleted, %d failed%s; %s in %.1fs",
		s.New, s.Changed, s.Unchanged, s.Deleted, s.Failed, &others, bytesize.Format(s.Bytes), s.Seconds)
}

// Verify prints each damage and a closing line. Damage is an error.
func Verify(ctx context.Context, dir string, out io.Writer) error {
	totals, err := archive.Verify(ctx, dir, func(d archive.Damage) {
		line := fmt.Sprintf("%s: offset %d: %s", d.File, d.Offset, d.Reason)
		if d.URL != "" {
			line += " (" + d.URL + ")"
		}
		fmt.Fprintln(out, printable.Line(line))
	})
	if err != nil {
		return err
	}
	if totals.Unfinished > 0 {
		fmt.Fprintf(out, "%s of a running or killed harvest: checked as far as committed\n", count(totals.Unfinished, "file"))
	}
	fmt.Fprintf(out, "%s in %s (%s) verified, %s\n", count(totals.Records, "record"), count(totals.Files, "WARC file"),
		bytesize.Format(totals.Bytes), count(totals.Damaged, "problem"))
	if totals.Damaged > 0 {
		return fmt.Errorf("the archive %s is damaged; restore the files named above from a copy", dir)
	}
	return nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
