package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	earlierHarvests = 5
	longestTrail    = 50
)

// Why tells a URL's fate and how it was found, in a harvest or, for 0, in the
// latest that met it. It is an error if none did.
func Why(ctx context.Context, w io.Writer, public *archive.Archive, address string, harvest int64) error {
	a := archivestore.Of(public)
	address, harvests, err := find(ctx, a, address)
	if err != nil {
		return err
	}
	if harvests = slices.DeleteFunc(harvests, func(id int64) bool { return harvest != 0 && id != harvest }); len(harvests) == 0 {
		return fmt.Errorf("the log does not have %s: it was no seed, and no captured page links to it; ask about a page that should", address)
	}
	lines, err := a.Log.EntriesOf(ctx, harvests[0], address)
	if err != nil {
		return err
	}
	e := explanation{}
	e.say("%s", address)
	e.say("In harvest %d:", harvests[0])
	for _, line := range lines {
		e.say("  %s  %s", line.Time.UTC().Format(time.RFC3339), fateOf(line))
	}
	line := decisive(lines)
	for _, detail := range [][2]string{
		{"Deciding rule", line.Rule}, {"For a strictly obedient robot", line.Robots}, {"Suspected trap", line.Pattern},
		{"Redirects to", line.Redirect}, {"Its bytes were held already, from", line.Original}, {"Digest", line.Digest},
	} {
		if detail[1] != "" {
			e.say("%s: %s", detail[0], detail[1])
		}
	}
	if err := e.trail(ctx, a, harvests[0], line); err != nil {
		return err
	}
	for _, id := range harvests[1:min(len(harvests), 1+earlierHarvests)] {
		if lines, err = a.Log.EntriesOf(ctx, id, address); err != nil {
			return err
		}
		e.say("In harvest %d, on %s: %s", id, decisive(lines).Time.UTC().Format(time.DateOnly), fateOf(decisive(lines)))
	}
	_, err = io.WriteString(w, e.String())
	return err
}

// find tries the spellings under which the log may have what the user typed.
func find(ctx context.Context, a *archivestore.Archive, typed string) (address string, harvests []int64, err error) {
	spellings := []string{typed}
	for _, scheme := range []string{"", "https://", "http://"} {
		if u, err := weburl.Parse(scheme + strings.TrimSpace(typed)); err == nil && strings.Contains(typed, "://") == (scheme == "") {
			spellings = append(spellings, u.String())
		}
	}
	address = typed
	for _, spelling := range spellings {
		found, err := a.Log.HarvestsOf(ctx, spelling)
		if err != nil {
			return "", nil, err
		}
		// A bare host that has no HTTPS is in the log both ways, and HTTP has its fate.
		if len(found) > 0 && (len(harvests) == 0 || found[0] > harvests[0] || found[0] == harvests[0] && !hasFate(ctx, a, found[0], address)) {
			address, harvests = spelling, found
		}
	}
	return address, harvests, nil
}

func hasFate(ctx context.Context, a *archivestore.Archive, harvest int64, address string) bool {
	lines, _ := a.Log.EntriesOf(ctx, harvest, address) // the caller's next query meets the same error
	return decisive(lines).Fate.IsFinal()
}

type explanation struct{ strings.Builder }

func (e *explanation) say(format string, args ...any) {
	e.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n")
}

func fateOf(line crawllog.Entry) string {
	parts := []string{string(line.Fate)}
	if line.Status != 0 {
		parts = append(parts, fmt.Sprint("HTTP ", line.Status))
	}
	if line.Digest != "" && line.Size > 0 {
		parts = append(parts, line.MIME, bytesize.Format(line.Size))
	}
	return strings.TrimSuffix(strings.Join(parts, ", ")+": "+line.Reason, ": ")
}

func (e *explanation) trail(ctx context.Context, a *archivestore.Archive, harvest int64, line crawllog.Entry) error {
	switch {
	case line.Rule == crawllog.RuleSeed:
		e.say("It is a seed.")
	case line.Hops == "H":
		e.say("No link led to it. It was requested because an earlier harvest had captured it.")
	case line.Via != "":
		e.say("How it was found (%s):", cmp.Or(line.Hops, "O"))
	}
	for steps := 0; line.Via != "" && line.Rule != crawllog.RuleSeed; steps++ {
		if steps == longestTrail {
			e.say("  and so on")
			break
		}
		lines, err := a.Log.EntriesOf(ctx, harvest, line.Via)
		if err != nil {
			return err
		}
		step, via := hopName(line.Hops), line.Via
		// A URL that was fetched twice was found by its first line.
		line = crawllog.Entry{}
		if i := slices.IndexFunc(lines, func(l crawllog.Entry) bool { return l.Fate.IsFinal() }); i >= 0 {
			line = lines[i]
		}
		if line.Rule == crawllog.RuleSeed {
			via += ", a seed"
		}
		e.say("  %s %s", step, via)
	}
	return nil
}

func hopName(hops string) string {
	switch hops[max(0, len(hops)-1):] {
	case "L":
		return "a link in"
	case "E":
		return "embedded in"
	case "X":
		return "a likely URL in"
	case "R":
		return "a redirect from"
	case "M":
		return "the sitemap that goes with"
	case "N":
		return "named in the record"
	case "P":
		return "needed before"
	}
	return "listed by the endpoint"
}
