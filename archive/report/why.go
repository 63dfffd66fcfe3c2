package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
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

// Why tells a URL's fate and how it was found, in a harvest or, for 0, in the latest
// that met it, and whether it was imported or is blocked. It is an error if the archive
// knows nothing of it. Of a closed URL it says only that.
func Why(ctx context.Context, w io.Writer, a *archive.Archive, address string, harvest int64) error {
	rules, err := access.Of(ctx, a)
	if err != nil {
		return err
	}
	e := &explanation{archive: archivestore.Of(a), harvest: harvest, censor: censor{rules: rules, captured: time.Now()}}
	if err := e.explain(ctx, address); err != nil {
		return err
	}
	_, err = io.WriteString(w, strings.Join(e.lines, "\n")+"\n")
	return err
}

type explanation struct {
	archive *archivestore.Archive
	// harvest is 0 for any.
	harvest int64
	censor  censor
	lines   []string
}

// say replaces each of its texts that names something closed.
func (e *explanation) say(format string, args ...any) {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = e.censor.clean(text)
		}
	}
	e.lines = append(e.lines, printable.Line(fmt.Sprintf(format, args...)))
}

func (e *explanation) explain(ctx context.Context, typed string) error {
	address, harvests, err := e.find(ctx, typed)
	if err != nil {
		return err
	}
	if e.censor.hides(address) {
		e.say("That URL is closed. sheaf report closures says since when, and why.")
		return nil
	}
	e.say("%s", address)
	isLogged := len(harvests) > 0
	if isLogged {
		if err := e.logged(ctx, address, harvests); err != nil {
			return err
		}
	}
	if urls := urlsOf(address); len(urls) > 0 {
		if err := e.beyondLog(ctx, urls[0], isLogged); err != nil {
			return err
		}
	}
	if len(e.lines) == 1 {
		return errNeverMet(address)
	}
	return nil
}

func (e *explanation) beyondLog(ctx context.Context, u *url.URL, isLogged bool) error {
	if e.harvest == 0 {
		if err := e.held(ctx, u, isLogged); err != nil {
			return err
		}
	}
	if err := e.orders(ctx, u); err != nil || len(e.lines) > 1 {
		return err
	}
	return e.frontPage(ctx, u)
}

func (e *explanation) logged(ctx context.Context, address string, harvests []int64) error {
	lines, err := e.archive.Log.EntriesOf(ctx, harvests[0], address)
	if err != nil {
		return err
	}
	e.say("In harvest %d:", harvests[0])
	for _, line := range lines {
		e.say("  %s  %s", line.Time.UTC().Format(time.RFC3339), e.fateOf(line))
	}
	line := crawllog.Decisive(lines)
	for _, detail := range [][2]string{
		{"Deciding rule", line.Rule}, {"Under --robots obey", line.Robots}, {"Suspected trap", line.Pattern},
		{"Redirects to", line.Redirect}, {"Same content as", line.Original}, {"Digest", line.Digest},
	} {
		if detail[1] != "" {
			e.say("%s: %s", detail[0], detail[1])
		}
	}
	if err := e.trail(ctx, harvests[0], line); err != nil {
		return err
	}
	for _, id := range harvests[1:min(len(harvests), 1+earlierHarvests)] {
		lines, err := e.archive.Log.EntriesOf(ctx, id, address)
		if err != nil {
			return err
		}
		line := crawllog.Decisive(lines)
		e.say("In harvest %d, on %s: %s", id, line.Time.UTC().Format(time.DateOnly), e.fateOf(line))
	}
	return nil
}

// urlsOf returns what the user may have meant: one URL, or without a scheme two.
func urlsOf(typed string) (urls []*url.URL) {
	schemes := []string{"https://", "http://"}
	if strings.Contains(typed, "://") {
		schemes = []string{""}
	}
	for _, scheme := range schemes {
		if u, err := weburl.Parse(scheme + strings.TrimSpace(typed)); err == nil {
			urls = append(urls, u)
		}
	}
	return urls
}

// find tries the spellings under which the log may have what the user typed: as it
// is, then by the other scheme, and then with or without www.
func (e *explanation) find(ctx context.Context, typed string) (address string, harvests []int64, err error) {
	asTyped := []string{typed}
	var otherScheme, otherName []string
	for _, u := range urlsOf(typed) {
		asTyped = append(asTyped, u.String())
		_, rest, _ := strings.Cut(u.String(), "://")
		otherScheme = []string{"https://" + rest, "http://" + rest}
		twin, hasWWW := strings.CutPrefix(rest, "www.")
		if !hasWWW {
			twin = "www." + rest
		}
		otherName = []string{"https://" + twin, "http://" + twin}
	}
	for _, spellings := range [][]string{asTyped, otherScheme, otherName} {
		address, harvests, err = e.latestOf(ctx, spellings)
		if len(harvests) > 0 || err != nil {
			return address, harvests, err
		}
	}
	return typed, nil, nil
}

// latestOf returns the spelling that was met last, and the harvests that met it.
func (e *explanation) latestOf(ctx context.Context, spellings []string) (address string, harvests []int64, _ error) {
	for _, spelling := range spellings {
		found, err := e.archive.Log.HarvestsOf(ctx, spelling)
		if err != nil {
			return "", nil, err
		}
		found = slices.DeleteFunc(found, func(id int64) bool { return e.harvest != 0 && id != e.harvest })
		// A bare host that has no HTTPS is in the log both ways, and HTTP has its fate.
		if len(found) > 0 && (len(harvests) == 0 || found[0] > harvests[0] || found[0] == harvests[0] && !e.hasFate(ctx, found[0], address)) {
			address, harvests = spelling, found
		}
	}
	return address, harvests, nil
}

func (e *explanation) hasFate(ctx context.Context, harvest int64, address string) bool {
	lines, _ := e.archive.Log.EntriesOf(ctx, harvest, address) // the caller's next query meets the same error
	return crawllog.Decisive(lines).Fate.IsFinal()
}

func (e *explanation) fateOf(line crawllog.Entry) string {
	parts := []string{string(line.Fate)}
	if line.Fate == crawllog.FateConsulted && line.Cause == crawllog.CauseBrowser {
		parts = []string{"browser"}
	}
	if line.Status != 0 {
		parts = append(parts, fmt.Sprint("HTTP ", line.Status))
	}
	if line.Digest != "" && line.Size > 0 {
		parts = append(parts, line.MIME, bytesize.Format(line.Size))
	}
	return strings.TrimSuffix(strings.Join(parts, ", ")+": "+e.censor.clean(line.Reason), ": ")
}

func (e *explanation) trail(ctx context.Context, harvest int64, line crawllog.Entry) error {
	switch {
	case line.Rule == crawllog.RuleSeed:
		e.say("It is a seed.")
	case line.Rule == crawllog.RuleVariant:
		e.say("It is not a seed. Sheaf tried it because it differs from a seed only by www.")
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
		lines, err := e.archive.Log.EntriesOf(ctx, harvest, line.Via)
		if err != nil {
			return err
		}
		step, via := hopName(line.Hops), line.Via
		// A URL that was fetched twice was found by its first line.
		line = crawllog.Entry{}
		if i := slices.IndexFunc(lines, func(l crawllog.Entry) bool { return l.Fate.IsFinal() && !l.IsPost() }); i >= 0 {
			line = lines[i]
		}
		if line.Rule == crawllog.RuleSeed || line.Rule == crawllog.RuleVariant {
			e.say("  %s %s, a %s", step, via, line.Rule)
		} else {
			e.say("  %s %s", step, via)
		}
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
