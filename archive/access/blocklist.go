package access

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/cli/date"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// After this many bad lines, the rest is not read.
const maxFaults = 20

var comment = regexp.MustCompile(`(?:^|\s)#.*`)

// Load reads a blocklist. Each line is what [ParseTarget] takes, and then perhaps the
// end of an embargo:
//
//	example.org/staff/                    # blocked
//	*.example.net      until 2030-01-01   # closed until that day
//	news.example.com/  for 365d           # each capture is closed for that long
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
	rules := &Rules{}
	lines := charsets.Lines(in)
	var faults []error
	for number := 1; lines.Scan() && len(faults) < maxFaults; number++ {
		if err := rules.addLine(lines.Text()); err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", name, number, err))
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

func (r *Rules) addLine(line string) error {
	line = comment.ReplaceAllString(strings.TrimFunc(line, isInvisible), "")
	fields := strings.Fields(line)
	if len(fields) == 0 {
		return nil
	}
	target, targetErr := ParseTarget(fields[0])
	term, termErr := parseTerm(fields[1:])
	if err := errors.Join(targetErr, termErr); err != nil {
		return err
	}
	r.add(target, term)
	return nil
}

// parseTerm reads the words that say how long a closure lasts.
func parseTerm(words []string) (Closure, error) {
	switch {
	case len(words) == 0:
		return Closure{}, nil
	case len(words) > 1 && strings.EqualFold(words[0], "until"):
		until, err := date.Parse(strings.Join(words[1:], " "))
		return Closure{Until: until.First()}, err
	case len(words) == 2 && strings.EqualFold(words[0], "for"):
		length, err := parseLength(words[1])
		return Closure{For: length}, err
	}
	return Closure{}, fmt.Errorf("%q cannot follow a prefix; write until 2030-01-01, for 365d, or nothing, and a space in a URL as %%20", strings.Join(words, " "))
}

func parseLength(text string) (time.Duration, error) {
	length, err := duration.Parse(text)
	// 6m would be taken for months.
	if err != nil || length <= 0 || strings.HasSuffix(strings.ToLower(text), "m") {
		return 0, fmt.Errorf("%q is not a length of time; write it in days or hours, like 365d or 48h", text)
	}
	return length, nil
}
