package scope

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	maxURLLength = 2083
	maxSegments  = 25
	// As many redirects as a browser follows.
	maxDetour = 20
	// A site that is deeper than this probably generates its URLs from a counter.
	suspiciousDepth = 100
	maxYearsAhead   = 5
)

// Trap is the decision against a suspected trap.
func Trap(reason, pattern string) Decision {
	return Decision{Rule: "trap", Cause: crawllog.CauseTrap, Reason: reason, Pattern: pattern}
}

func (s *Scope) trapped(c Candidate) Decision {
	origin := weburl.Origin(c.URL)
	segments := segmentsOf(c.URL)
	if repeated := repetition(segments); repeated != "" {
		return Trap("its path repeats itself", origin+"/…/"+repeated+"/…/"+repeated+"/…")
	}
	if repeated := repetition(strings.Split(c.URL.RawQuery, "&")); repeated != "" {
		return Trap("its query repeats itself", origin+weburl.Shape(&url.URL{Path: c.URL.Path})+"?…"+repeated+"&…"+repeated)
	}
	if len(c.URL.String()) > maxURLLength || len(segments) > maxSegments {
		pattern := fmt.Sprintf("%s/%.40s…", origin, strings.Join(segments, "/"))
		return Trap(fmt.Sprintf("it has over %d characters or %d segments", maxURLLength, maxSegments), pattern)
	}
	if c.Trail.Detour > maxDetour {
		return Trap(fmt.Sprintf("it comes after %d redirects or embeds in a row", maxDetour), weburl.Shape(c.URL))
	}
	if name := nestedParameter(c.URL.RawQuery, nil); name != "" {
		return Trap("its query nests a URL to return to within another", origin+weburl.Shape(&url.URL{Path: c.URL.Path})+"?"+name+"=…"+name+"=…")
	}
	// A page's own embeds are still taken, since it may be a real one.
	if c.From.IsSoft404 && (!c.Trail.Part || c.From.IsEmbed) && weburl.Descent(c.From.URL, c.URL) != "" {
		return Trap("a soft 404: deeper and deeper paths return pages with the same relative links", origin+"/…/"+weburl.Descent(c.From.URL, c.URL))
	}
	if c.From.URL != nil && c.From.URL.Host == c.URL.Host && !c.Trail.Part {
		return endlessSeries(c)
	}
	return Decision{}
}

func segmentsOf(u *url.URL) []string {
	return strings.Split(strings.TrimSuffix(u.EscapedPath(), "/"), "/")[1:]
}

// endlessSeries compares a link with the page on the same host that has it.
func endlessSeries(c Candidate) Decision {
	switch {
	case c.From.Echoes >= 2 && len(c.URL.String()) > len(c.From.URL.String()):
		firstSegment, _, _ := strings.Cut(strings.TrimPrefix(c.URL.EscapedPath(), "/"), "/")
		return Trap("longer and longer URLs return the same page", weburl.Origin(c.URL)+"/"+firstSegment+"…")
	case c.From.BlankCalendar && IsDated(c.URL):
		return Trap("a calendar whose pages differ only in their dates", weburl.Shape(c.URL))
	case yearOf(c.From.URL) != 0 && yearOf(c.URL) > max(yearOf(c.From.URL), time.Now().Year()+maxYearsAhead):
		return Trap(fmt.Sprintf("a calendar that continues more than %d years into the future", maxYearsAhead), weburl.Shape(c.URL))
	}
	return Decision{}
}

// repetition returns a part that occurs four times, or parts that occur three
// times in a row. A number must occur six times, since /11/11/11/ is a date.
func repetition(parts []string) string {
	parts = parts[:min(len(parts), 4*maxSegments)]
	for i, part := range parts {
		times := 0
		for _, later := range parts[i:] {
			if later == part {
				times++
			}
		}
		isNumber := strings.Trim(part, "0123456789") == ""
		if part != "" && (times >= 6 || times >= 4 && !isNumber) {
			return part
		}
		if isNumber || times < 3 {
			continue
		}
		if cycle := leadingCycle(parts[i:]); cycle != nil {
			return strings.Join(cycle, "/")
		}
	}
	return ""
}

// leadingCycle returns the first parts, if they occur three times in a row.
func leadingCycle(parts []string) []string {
	for size := 1; 3*size <= len(parts); size++ {
		if slices.Equal(parts[:2*size], parts[size:3*size]) {
			return parts[:size]
		}
	}
	return nil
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
