package oaipmh

import (
	"fmt"
	"strings"
	"time"
)

// Granularity is the precision of dates, spelt as in an Identify reply.
type Granularity string

// The two granularities that the protocol knows.
const (
	Days    Granularity = "YYYY-MM-DD"
	Seconds Granularity = "YYYY-MM-DDThh:mm:ssZ"
)

func (g Granularity) layout() string {
	if g == Days {
		return time.DateOnly
	}
	return "2006-01-02T15:04:05Z"
}

func (g Granularity) unit() time.Duration {
	if g == Days {
		return 24 * time.Hour
	}
	return time.Second
}

// A Datestamp is one day or one second in UTC. The zero value is no date.
type Datestamp struct {
	first       time.Time
	granularity Granularity
}

// NewDatestamp returns the day or second in which t falls.
func NewDatestamp(t time.Time, g Granularity) Datestamp {
	return Datestamp{first: t.UTC().Truncate(g.unit()), granularity: g}
}

// ParseDate reads a day, or a time in RFC 3339, as a person types it.
func ParseDate(text string) (Datestamp, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1)); err == nil {
		return NewDatestamp(t, Seconds), nil
	}
	return ParseDatestamp(text)
}

// ParseDatestamp accepts exactly the two forms that a request may use.
func ParseDatestamp(s string) (Datestamp, error) {
	for _, g := range []Granularity{Days, Seconds} {
		// time.Parse alone lets fractions and one-digit hours through.
		if t, err := time.Parse(g.layout(), s); err == nil && t.Format(g.layout()) == s && t.Year() > 0 {
			return NewDatestamp(t, g), nil
		}
	}
	return Datestamp{}, fmt.Errorf("%q is not a date; write it like 2008-03-13 or 2008-03-13T09:30:00Z", s)
}

// IsZero reports whether d is no date.
func (d Datestamp) IsZero() bool { return d.granularity == "" }

// Granularity tells a day from a second.
func (d Datestamp) Granularity() Granularity { return d.granularity }

// First returns the first second that d covers.
func (d Datestamp) First() time.Time { return d.first }

// Last returns the last second that d covers.
func (d Datestamp) Last() time.Time { return d.first.Add(d.granularity.unit() - time.Second) }

// String returns d as a request spells it, or "" for no date.
func (d Datestamp) String() string {
	if d.IsZero() {
		return ""
	}
	return d.first.Format(d.granularity.layout())
}

// MarshalText returns what String does.
func (d Datestamp) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (d *Datestamp) UnmarshalText(text []byte) (err error) {
	if *d = (Datestamp{}); len(text) > 0 {
		*d, err = ParseDatestamp(string(text))
	}
	return err
}

// parseReplyTime also reads what real servers write: offsets, fractions and
// times without a zone.
func parseReplyTime(s string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", time.DateTime, "2006-01-02Z07:00",
		"2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, s); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date", s)
}
