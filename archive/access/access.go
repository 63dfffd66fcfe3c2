// Package access reads the list of URLs that an archive keeps closed.
//
// Each line is a URL prefix, or *.DOMAIN, and then perhaps the end of an embargo:
//
//	example.org/staff/                    # blocked
//	*.example.net      until 2030-01-01   # closed until that day
//	news.example.com/  for 365d           # each capture is closed for that long
//
// Prefixes are compared as SURT keys, so scheme, www, letter case and escapes do
// not get round them.
package access

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

var (
	comment  = regexp.MustCompile(`(?:^|\s)#.*`)
	hostName = regexp.MustCompile(`^(?:[\w.-]+|[[:xdigit:]:.]+)$`)
)

// Rules never change once read. A nil *Rules closes nothing.
type Rules struct{ closures []Closure }

// A Closure is a range of SURT keys, from First up to but without End, that is closed.
type Closure struct {
	First, End string
	// Until, if not zero, is when the embargo ends for all captures.
	Until time.Time
	// For, if not zero, is how long it lasts after each capture.
	For time.Duration
}

// ends returns when a capture of some time opens, or zero for never.
func (c Closure) ends(captured time.Time) time.Time {
	if c.For > 0 {
		return captured.Add(c.For)
	}
	return c.Until
}

// Closes reports whether a capture in its range is still closed.
func (c Closure) Closes(captured, now time.Time) bool {
	end := c.ends(captured)
	return end.IsZero() || now.Before(end)
}

// Closures lists the rules' ranges, which may overlap. Do not change it.
func (r *Rules) Closures() []Closure {
	if r == nil {
		return nil
	}
	return r.closures
}

// Closed reports whether a capture with a key is closed now, and until when. The
// time is zero if it is for good.
func (r *Rules) Closed(key string, captured time.Time) (closed bool, until time.Time) {
	for _, c := range r.Closures() {
		if c.First <= key && key < c.End && c.Closes(captured, time.Now()) {
			if c.ends(captured).IsZero() {
				return true, time.Time{}
			} else if closed = true; c.ends(captured).After(until) {
				until = c.ends(captured)
			}
		}
	}
	return closed, until
}

// Mentioned reports whether any word of a text is a URL or a host that is closed
// for captures of some time.
func (r *Rules) Mentioned(text string, captured time.Time) bool {
	return len(r.Closures()) > 0 && slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		closed, _ := r.Closed(surt.Key(strings.Trim(word, `"'(),;:`)), captured)
		return closed
	})
}

// Load reads a file of rules.
func Load(file string) (*Rules, error) {
	in, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return Read(in, file)
}

// Read names each bad line in its error. One bad line fails them all, since to
// pass over it would open what was meant to be closed.
func Read(in io.Reader, name string) (*Rules, error) {
	rules, lines := &Rules{}, charsets.Lines(in)
	var faults []error
	for number := 1; lines.Scan() && len(faults) < 20; number++ {
		if fields := strings.Fields(comment.ReplaceAllString(lines.Text(), "")); len(fields) > 0 {
			if err := rules.add(fields[0], fields[1:]); err != nil {
				faults = append(faults, fmt.Errorf("%s:%d: %w", name, number, err))
			}
		}
	}
	if err := lines.Err(); err != nil {
		faults = append(faults, fmt.Errorf("%s: %w", name, err))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return rules, nil
}

func (r *Rules) add(prefix string, embargo []string) (err error) {
	var c Closure
	switch kind := strings.ToLower(strings.Join(embargo[:min(len(embargo), 1)], "")); {
	case len(embargo) == 0:
	case kind == "until" && len(embargo) == 2:
		c.Until, err = parseDate(embargo[1])
	case kind == "for" && len(embargo) == 2:
		c.For, err = parseLength(embargo[1])
	default:
		err = fmt.Errorf("%q cannot follow a prefix; write until 2030-01-01, for 365d, or nothing, and a space in a URL as %%20", strings.Join(embargo, " "))
	}
	spans, prefixErr := spansOf(prefix)
	for _, span := range spans {
		c.First, c.End = span.First, span.End
		r.closures = append(r.closures, c)
	}
	return errors.Join(prefixErr, err)
}

func spansOf(prefix string) ([]surt.Span, error) {
	address := strings.TrimSuffix(prefix, "*")
	if surt.IsWeb(address) {
		_, address, _ = strings.Cut(address, "://")
	}
	address, isDomain := strings.CutPrefix(address, "*.")
	u, err := weburl.Parse("http://" + address)
	switch {
	case err != nil || !hostName.MatchString(u.Hostname()) || strings.ContainsAny(address, `*"`) || strings.HasSuffix(address, ",") || strings.HasSuffix(address, ";"):
		return nil, fmt.Errorf("%q is not a URL prefix; write it like example.org/private/ or *.example.org", prefix)
	case !isDomain:
		return surt.Below(strings.TrimSuffix(prefix, "*")), nil
	case u.Path != "/" || u.Port() != "":
		return nil, fmt.Errorf("%q has both *. and a path or port; name each host on a line of its own", prefix)
	}
	return surt.Domain(address), nil
}

func parseDate(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date; write it like 2030-01-31", text)
}

func parseLength(text string) (time.Duration, error) {
	length, err := duration.Parse(text)
	// 6m would be taken for months.
	if err != nil || length <= 0 || strings.HasSuffix(strings.ToLower(text), "m") {
		return 0, fmt.Errorf("%q is not a length of time; write it in days or hours, like 365d or 48h", text)
	}
	return length, nil
}
