package varying

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A clock is a time of day, with the date that goes with it in the usual notations.
const (
	weekday = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?`
	month   = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`
	day     = `\d\d?(?:st|nd|rd|th)?`
	date    = `(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|` + day + `[ -]` + month + `(?:[ -]\d{2,4})?|` + month + ` +` + day + `(?:,? \d{4})?)`

	timeOfDay    = `(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?`
	clockPattern = weekday + `(?:(` + date + `)(?:T|,? +(?:at )?))?` + timeOfDay
)

var (
	clock       = regexp.MustCompile(`^` + clockPattern + `$`)
	unixTime    = regexp.MustCompile(`([12]\d{9})\d*`)
	numbers     = regexp.MustCompile(`\d+`)
	nonceLabels = regexp.MustCompile(`(?i)nonce|csrf|xsrf|sectok|authenticity_token`)
)

// kindOf returns Clock or Value for such a token, and otherwise Text.
func kindOf(token string) Kind {
	const longerThanWords, shortestNonce = 16, 8
	switch {
	case len(token) > 1 && strings.Contains(token, ":"):
		return Clock
	case strings.ContainsAny(token, "0123456789"), len(token) >= longerThanWords:
		return Value
	case len(token) >= shortestNonce && strings.ContainsFunc(token[1:], unicode.IsUpper) && strings.ContainsFunc(token, unicode.IsLower):
		return Value
	}
	return Text
}

// isNonce knows one by its label. WordPress changes its nonces only twice a day,
// which two answers in a row cannot show.
func (l line) isNonce(tokensBefore []string, kept, fresh string) bool {
	const reach, shortest = 24, 8
	if len(kept) < shortest || len(kept) != len(fresh) || !l.around.isCode {
		return false
	}
	before := l.before[max(0, len(l.before)-reach):] + strings.Join(tokensBefore[max(0, len(tokensBefore)-reach):], "")
	return nonceLabels.MatchString(l.around.label + " " + before[max(0, len(before)-reach):] + kept)
}

// How far a page's clock may be from the time of its answer.
const clockSlack = 5 * time.Second

// showsTheTime reports whether each token is the time of its own answer, in one
// time zone. That finds a clock without seconds too.
func (d *differ) showsTheTime(kept, fresh string) bool {
	if isUnixTime(kept, d.keptAt) && isUnixTime(fresh, d.freshAt) {
		return unixTime.ReplaceAllString(kept, "") == unixTime.ReplaceAllString(fresh, "")
	}
	keptZone, keptIsNow := zoneOf(kept, d.keptAt)
	freshZone, freshIsNow := zoneOf(fresh, d.freshAt)
	return keptIsNow && freshIsNow && keptZone == freshZone
}

func isUnixTime(token string, now time.Time) bool {
	match := unixTime.FindStringSubmatch(token)
	if match == nil {
		return false
	}
	seconds, _ := strconv.ParseInt(match[1], 10, 64) // ten digits
	return now.Sub(time.Unix(seconds, 0)).Abs() <= clockSlack
}

// zoneOf returns the offset from UTC, modulo 12 hours, at which a token shows the given time.
func zoneOf(token string, now time.Time) (offset time.Duration, isNow bool) {
	const dial, zoneStep = 12 * time.Hour, 15 * time.Minute
	match := clock.FindStringSubmatch(token)
	if match == nil || match[1] != "" && !isToday(match[1], now) {
		return 0, false
	}
	seconds, slack := match[4], clockSlack
	if seconds == "" {
		seconds, slack = "30", clockSlack+30*time.Second
	}
	shown, _ := time.ParseDuration(match[2] + "h" + match[3] + "m" + seconds + "s") // all digits
	ahead := shown + dial - now.Sub(now.Truncate(dial))
	offset = ahead.Round(zoneStep)
	return offset % dial, (ahead - offset).Abs() <= slack
}

// isToday reports whether a date has the day of the month that it is somewhere on earth.
func isToday(written string, now time.Time) bool {
	days := []int{now.UTC().Add(-12 * time.Hour).Day(), now.UTC().Day(), now.UTC().Add(14 * time.Hour).Day()}
	return slices.ContainsFunc(numbers.FindAllString(written, -1), func(digits string) bool {
		n, _ := strconv.Atoi(digits) // at most four
		return slices.Contains(days, n)
	})
}
