package scope

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	maxURLLength = 2083
	maxSegments  = 25
	// As many redirects as a browser follows.
	maxDetour = 20
	// A site that is deeper than this is probably counting.
	suspiciousDepth = 100
	maxYearsAhead   = 5
)

// Trap is the decision against a suspected trap.
func Trap(reason, pattern string) Decision {
	return Decision{Rule: "trap", Cause: archive.CauseTrap, Reason: reason, Pattern: pattern}
}

func (s *Scope) trapped(c Candidate) Decision {
	origin, segments := weburl.Origin(c.URL), strings.Split(strings.TrimSuffix(c.URL.EscapedPath(), "/"), "/")[1:]
	if repeated := repetition(segments); repeated != "" {
		return Trap("its path repeats itself", origin+"/…/"+repeated+"/…/"+repeated+"/…")
	}
	if repeated := repetition(strings.Split(c.URL.RawQuery, "&")); repeated != "" {
		return Trap("its query repeats itself", origin+weburl.Shape(&url.URL{Path: c.URL.Path})+"?…"+repeated+"&…"+repeated)
	}
	switch length := len(c.URL.String()); {
	case length > maxURLLength || len(segments) > maxSegments:
		return Trap(fmt.Sprintf("it has over %d characters or %d segments", maxURLLength, maxSegments), fmt.Sprintf("%s/%.40s…", origin, strings.Join(segments, "/")))
	case c.Trail.Detour > maxDetour:
		return Trap(fmt.Sprintf("it comes after %d redirects or embeds in a row", maxDetour), weburl.Shape(c.URL))
	case c.From.URL == nil || c.From.URL.Host != c.URL.Host || c.Trail.Part:
	case c.From.Echoes >= 2 && length > len(c.From.URL.String()):
		return Trap("ever longer URLs give the same page", origin+"/"+slices.Concat(segments, []string{""})[0]+"…")
	case c.From.BlankCalendar && IsDated(c.URL):
		return Trap("a calendar whose pages differ only in their dates", weburl.Shape(c.URL))
	case yearOf(c.From.URL) != 0 && yearOf(c.URL) > max(yearOf(c.From.URL), time.Now().Year()+maxYearsAhead):
		return Trap(fmt.Sprintf("a calendar that goes on for over %d years from now", maxYearsAhead), weburl.Shape(c.URL))
	}
	return Decision{}
}

// repetition returns a part that comes four times, or parts that come three
// times running. Numbers are let off twice more, as in /11/11/11/.
func repetition(parts []string) string {
	parts = parts[:min(len(parts), 4*maxSegments)]
	for i, part := range parts {
		times, spare := 0, 0
		for _, later := range parts[i:] {
			if later == part {
				times++
			}
		}
		if strings.Trim(part, "0123456789") == "" {
			spare = 2
		}
		if times >= 4+spare && part != "" {
			return part
		}
		for size := 1; spare == 0 && times >= 3 && i+3*size <= len(parts); size++ {
			if slices.Equal(parts[i:i+2*size], parts[i+size:i+3*size]) {
				return strings.Join(parts[i:i+size], "/")
			}
		}
	}
	return ""
}

var (
	yearInDate   = regexp.MustCompile(`(?i)(?:^|\D)([12]\d{3})(?:[-/._]w?[01]?\d|[01]\d(?:[0-3]\d)?)(?:\D|$)|(?:year|yr|\by)[=/](\d{4})\b`)
	calendarWord = regexp.MustCompile(`(?i)(?:[ck]alend|agenda|(?:\b|_)(?:date|day|week|month|year|cal|events?)\b).*\d`)
)

func yearOf(u *url.URL) int {
	target := u.RequestURI()
	if !strings.ContainsAny(target, "12") {
		return 0
	}
	match := yearInDate.FindStringSubmatch(target)
	if match == nil {
		return 0
	}
	year, _ := strconv.Atoi(match[1] + match[2]) // they are digits
	// Digits run together are more often a serial number than a far date.
	if match[1] != "" && !strings.ContainsAny(match[0][5:], "-/._") && year > time.Now().Year()+maxYearsAhead+1 {
		return 0
	}
	return year
}

// IsDated reports whether a URL looks like a page of a calendar.
func IsDated(u *url.URL) bool { return yearOf(u) != 0 || calendarWord.MatchString(u.RequestURI()) }
