// Package access says what an archive keeps closed.
//
// A closure is stored in the archive by [Close] and lifted by [Reopen], or it is a
// line of a blocklist, which [Load] reads. Either way it becomes a part of some [Rules].
//
// URLs are compared as SURT keys, so scheme, www, letter case and escapes do not get
// round a closure.
package access

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

var (
	urlInText = regexp.MustCompile(`(?i)https?://[^\s"<>]+`)
	// In the value of a Link or Refresh header.
	referenceInHeader = regexp.MustCompile(`(?i)<([^>]*)>|\burl\s*=\s*['"]?([^'"]*)`)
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

// add closes a target for as long as term says.
func (r *Rules) add(target Target, term Closure) {
	for _, span := range target.spans() {
		term.First = span.First
		term.End = span.End
		r.closures = append(r.closures, term)
	}
}

// With returns rules that close what either does.
func (r *Rules) With(other *Rules) *Rules {
	switch {
	case len(other.Closures()) == 0:
		return r
	case len(r.Closures()) == 0:
		return other
	}
	return &Rules{slices.Concat(r.closures, other.closures)}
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
		if key < c.First || key >= c.End || !c.Closes(captured, time.Now()) {
			continue
		}
		end := c.ends(captured)
		if end.IsZero() {
			return true, time.Time{}
		}
		closed = true
		if end.After(until) {
			until = end
		}
	}
	return closed, until
}

// ClosesURL reports whether a URL is closed for captures of some time.
func (r *Rules) ClosesURL(address string, captured time.Time) bool {
	if len(r.Closures()) == 0 || address == "" {
		return false
	}
	closed, _ := r.Closed(surt.Key(address), captured)
	return closed
}

// Mentioned reports whether a text names a URL or a host that is closed for captures
// of some time.
func (r *Rules) Mentioned(text string, captured time.Time) bool {
	if len(r.Closures()) == 0 {
		return false
	}
	words := append(strings.Fields(text), urlInText.FindAllString(text, -1)...)
	return slices.ContainsFunc(words, func(word string) bool {
		return r.ClosesURL(word, captured) || r.ClosesURL(strings.Trim(word, `"'(),;:.`), captured)
	})
}

// MentionedInField is Mentioned for a header field of the capture of a URL, which
// may name another by a relative reference.
func (r *Rules) MentionedInField(name, value, address string, captured time.Time) bool {
	if len(r.Closures()) == 0 {
		return false
	}
	references := urlInText.FindAllString(value, -1)
	switch http.CanonicalHeaderKey(name) {
	case "Location", "Content-Location":
		references = append(references, value)
	case "Link", "Refresh":
		for _, match := range referenceInHeader.FindAllStringSubmatch(value, -1) {
			references = append(references, match[1]+match[2])
		}
	}
	base, err := weburl.Parse(address)
	return slices.ContainsFunc(references, func(reference string) bool {
		if err != nil {
			return r.Mentioned(reference, captured)
		}
		u, err := weburl.Resolve(base, reference)
		return err == nil && r.Mentioned(u.String(), captured)
	})
}

// OpenHeader returns the header of the capture of a URL without the fields that name a closed one.
func (r *Rules) OpenHeader(header http.Header, address string, captured time.Time) http.Header {
	if len(r.Closures()) == 0 {
		return header
	}
	open := http.Header{}
	for name, values := range header {
		for _, value := range values {
			if !r.MentionedInField(name, value, address, captured) {
				open[name] = append(open[name], value)
			}
		}
	}
	return open
}
