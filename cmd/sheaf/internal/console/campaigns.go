package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/campaign"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// Result is the closing line of a campaign's round.
func Result(r campaign.Result) string {
	return printable.Line(fmt.Sprintf("%s, harvest %d: %s", strings.TrimSuffix(r.Campaign+" "+r.Site, " "), r.Harvest, Summary(r.Summary)))
}

// FailuresHint names the command that leads from a count of failures to their URLs.
// place is the flag that names the archive.
func FailuresHint(harvest int64, place string) string {
	return fmt.Sprintf("to list the failures with their reasons: sheaf report failed --harvest %d %s", harvest, place)
}

// Status has a line for a campaign, and some for each of its rounds.
func Status(c control.Campaign, place string) string {
	kind := c.Strategy
	if c.DryRun {
		kind += ", dry run"
	}
	state := string(c.State)
	if strings.HasPrefix(c.Detail, state) {
		state = c.Detail
	} else if c.Detail != "" {
		state += ": " + c.Detail
	}
	lines := []string{fmt.Sprintf("%s (%s): %s", c.Name, kind, state)}
	for _, r := range c.Rounds {
		if r.Site != "" || len(c.Rounds) == 1 || !r.Began.IsZero() {
			lines = append(lines, roundLines(r, c.DryRun, place)...)
		}
	}
	for i, line := range lines {
		lines[i] = printable.Line(line)
	}
	return strings.Join(lines, "\n")
}

func roundLines(r control.Round, isDry bool, place string) []string {
	when := func(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }
	head := "  " + strings.TrimPrefix(r.Site+": ", ": ")
	if r.Began.IsZero() {
		head += "not started"
	} else {
		head += fmt.Sprintf("round %d, harvest %d, started %s: %s", r.Number, r.Harvest, when(r.Began), r.State())
	}
	if !r.Next.IsZero() {
		head += "; the next round is due " + when(r.Next)
	}
	if r.Harvest == 0 {
		return []string{head}
	}
	taken := func(captured, counted int64) string {
		if isDry {
			return fmt.Sprint(counted, " counted")
		}
		return fmt.Sprint(captured, " captured")
	}
	figures := fmt.Sprintf("    %s (%s), %d queued, %d failed, %d left out, %d not found",
		taken(r.Captured, r.Counted), bytesize.Format(r.Bytes), r.Queued, r.Failed, r.LeftOut, r.Missing)
	if r.Running {
		figures += fmt.Sprintf("; %.1f URLs and %s a second from %s", r.URLRate, bytesize.Format(int64(r.ByteRate)), count(r.Visiting, "host"))
	}
	lines := []string{head, figures}
	for i, step := range r.Steps[:min(r.Step, len(r.Steps))] {
		if len(r.Steps) > 1 || step.Stopped > 0 {
			lines = append(lines, fmt.Sprintf("    step %d of %d, %s: %s, %s at a limit", i+1, len(r.Steps), step.Limit, taken(step.Captured, step.Counted), count(int(step.Stopped), "domain")))
		}
	}
	if r.Failed+r.Missing > 0 {
		lines = append(lines, "    "+FailuresHint(r.Harvest, place))
	}
	return lines
}
