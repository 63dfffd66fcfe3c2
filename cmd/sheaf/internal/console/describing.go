package console

import (
	"fmt"

	"github.com/sheaf-archive/sheaf/internal/archive/describer"
)

// Describing is the progress line of describing an archive that has so many captures.
func Describing(t describer.Totals, captures int) string {
	return fmt.Sprintf("describing: %d of %s, %s described", min(t.Captures, captures), count(captures, "capture"), count(t.Described, "payload"))
}

// Described is the closing text of describing an archive.
func Described(t describer.Totals) string {
	text := fmt.Sprintf("%s checked, %s described", count(t.Captures, "capture"), count(t.Described, "payload"))
	if t.Failed > 0 {
		text += fmt.Sprintf("\nA plugin failed on %s. Each record has the error, and --retry-failed runs those plugins again.", count(t.Failed, "payload"))
	}
	if t.Unresolved > 0 {
		text += fmt.Sprintf("\nSkipped %s whose original is not in the archive. Import the file that has it.", count(t.Unresolved, "revisit"))
	}
	return text
}
