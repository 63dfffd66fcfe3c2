// Package console words what the commands print.
package console

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// Summary is the closing line of a harvest.
func Summary(s harvester.Summary) string {
	var others strings.Builder
	for i, n := range []int{s.Missing, s.Truncated, s.LeftOut, s.Outstanding} {
		if n > 0 {
			fmt.Fprintf(&others, ", %d %s", n, []string{"not found", "truncated", "left out", "outstanding"}[i])
		}
	}
	if s.Counted > 0 {
		return fmt.Sprintf("%d counted, %d failed%s; %s in %.1fs, and nothing stored", s.Counted, s.Failed, &others, bytesize.Format(s.Bytes), s.Seconds)
	}
	return fmt.Sprintf("%d new, %d changed, %d unchanged, %d deleted, %d failed%s; %s in %.1fs%s",
		s.New, s.Changed, s.Unchanged, s.Deleted, s.Failed, &others, bytesize.Format(s.Bytes), s.Seconds, browserUse(s))
}

func browserUse(s harvester.Summary) (text string) {
	if s.Rendered > 0 {
		text = fmt.Sprintf("; %s opened in a browser", count(s.Rendered, "page"))
	}
	if s.NeedBrowser > 0 {
		text += fmt.Sprintf("; a browser appears to be needed for %s: install Chromium (on Debian: apt install chromium) "+
			"or name one with --browser-path, and harvest again", count(s.NeedBrowser, "page"))
	}
	return text
}

// Imported is the closing line of an import.
func Imported(i archive.Imported) string {
	return fmt.Sprintf("%s added in %s, %s already in the archive, %d damaged", count(i.Captures, "capture"), count(i.Records, "record"), count(i.Held, "record"), i.Damaged)
}

// Indexed is the closing line of an update of the search index.
func Indexed(p search.Progress) string {
	line := fmt.Sprintf("%s indexed, %d with new content", count(p.Captures, "capture"), p.Extracted)
	if p.Skipped > 0 {
		line += fmt.Sprintf(", %d not read in full (--skipped lists them)", p.Skipped)
	}
	return line
}

// Damage names a record and what is wrong with it.
func Damage(d archive.Damage) string {
	line := fmt.Sprintf("%s: offset %d: %s", d.File, d.Offset, d.Reason)
	if d.URL != "" {
		line += " (" + d.URL + ")"
	}
	return printable.Line(line)
}

// Verify prints each damage and a closing line. Damage is an error.
func Verify(ctx context.Context, dir string, out io.Writer) error {
	totals, err := archive.Verify(ctx, dir, func(d archive.Damage) { fmt.Fprintln(out, Damage(d)) })
	if err != nil {
		return err
	}
	return verified(totals, dir, out)
}

// VerifyOpen is Verify for an open archive. It names the files that a repair may mend.
func VerifyOpen(ctx context.Context, a *archive.Archive, location string, out io.Writer) (damaged []string, _ error) {
	totals, err := a.Verify(ctx, func(d archive.Damage) {
		if fmt.Fprintln(out, Damage(d)); d.WARC != "" {
			damaged = append(damaged, d.WARC)
		}
	})
	if err != nil {
		return nil, err
	}
	return damaged, verified(totals, location, out)
}

func verified(totals archive.Verification, dir string, out io.Writer) error {
	if totals.Unfinished > 0 {
		fmt.Fprintf(out, "%s of a running or killed harvest: checked up to the last commit\n", count(totals.Unfinished, "file"))
	}
	fmt.Fprintf(out, "%s in %s (%s) verified, %s\n", count(totals.Records, "record"), count(totals.Files, "WARC file"),
		bytesize.Format(totals.Bytes), count(totals.Damaged, "problem"))
	if totals.Damaged > 0 {
		return fmt.Errorf("the archive %s is damaged; restore the files named above from a backup, for example with --repair-from", dir)
	}
	return nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
