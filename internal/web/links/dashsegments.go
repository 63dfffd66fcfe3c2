package links

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// dashSegments is a SegmentTemplate or a SegmentList.
type dashSegments struct {
	Media       string `xml:"media,attr"`
	InitPattern string `xml:"initialization,attr"`
	StartNumber string `xml:"startNumber,attr"`
	// The times are in units of a Timescale'th of a second.
	Timescale  string `xml:"timescale,attr"`
	Duration   string `xml:"duration,attr"`
	TimeOffset string `xml:"presentationTimeOffset,attr"`

	Timeline []dashRun `xml:"SegmentTimeline>S"`
	Init     struct {
		URL string `xml:"sourceURL,attr"`
	} `xml:"Initialization"`
	URLs []struct {
		Media string `xml:"media,attr"`
	} `xml:"SegmentURL"`
}

// A dashRun is some segments of one length. A negative Repeats lasts until the next run.
type dashRun struct {
	Time     string `xml:"t,attr"`
	Duration string `xml:"d,attr"`
	Repeats  string `xml:"r,attr"`
}

// inheriting fills in what s does not state. Either may be nil.
func (s *dashSegments) inheriting(above *dashSegments) *dashSegments {
	if s == nil || above == nil {
		return cmp.Or(s, above)
	}
	merged := *s
	merged.Media = cmp.Or(s.Media, above.Media)
	merged.InitPattern = cmp.Or(s.InitPattern, above.InitPattern)
	merged.Init.URL = cmp.Or(s.Init.URL, above.Init.URL)
	merged.StartNumber = cmp.Or(s.StartNumber, above.StartNumber)
	merged.Timescale = cmp.Or(s.Timescale, above.Timescale)
	merged.Duration = cmp.Or(s.Duration, above.Duration)
	merged.TimeOffset = cmp.Or(s.TimeOffset, above.TimeOffset)
	if len(s.Timeline) == 0 {
		merged.Timeline = above.Timeline
	}
	return &merged
}

// segments yields the rendition's files, relative to its base. "" is the base itself.
func (r dashRendition) segments(yield func(string) bool) {
	switch {
	case r.List != nil:
		files := []string{r.List.Init.URL}
		for _, segment := range r.List.URLs {
			files = append(files, segment.Media)
		}
		isRanged := len(r.List.URLs) == 0 || r.List.URLs[0].Media == ""
		if !isRanged {
			files = slices.DeleteFunc(files, func(file string) bool { return file == "" })
		}
		slices.Values(files)(yield)
	case r.Template != nil:
		r.templateSegments(yield)
	default:
		yield("")
	}
}

func (r dashRendition) templateSegments(yield func(string) bool) {
	t := r.Template
	if init := cmp.Or(t.InitPattern, t.Init.URL); init != "" && !yield(r.expand(init, 0, 0)) {
		return
	}
	runs := t.Timeline
	if len(runs) == 0 {
		runs = []dashRun{{Duration: t.Duration, Repeats: "-1"}}
	}
	index := number(cmp.Or(t.StartNumber, "1"))
	at := number(t.TimeOffset)
	periodEnd := at + int64(r.seconds*float64(number(cmp.Or(t.Timescale, "1"))))
	for i, run := range runs {
		if run.Time != "" {
			at = number(run.Time)
		}
		duration := number(run.Duration)
		end := at + (number(run.Repeats)+1)*duration
		if number(run.Repeats) < 0 {
			end = periodEnd
			if i+1 < len(runs) {
				end = number(runs[i+1].Time)
			}
		}
		for ; duration > 0 && at < end; at += duration {
			if !yield(r.expand(t.Media, index, at)) {
				return
			}
			index++
		}
	}
}

var dashVariable = regexp.MustCompile(`\$(\w*)(?:%0(\d{1,2})d)?\$`)

// expand fills in a pattern such as $RepresentationID$/$Number%05d$.m4s.
func (r dashRendition) expand(pattern string, index, at int64) string {
	return dashVariable.ReplaceAllStringFunc(pattern, func(variable string) string {
		match := dashVariable.FindStringSubmatch(variable)
		padded := func(n int64) string { return fmt.Sprintf("%0*d", int(number(match[2])), n) }
		switch match[1] {
		case "":
			return "$"
		case "RepresentationID":
			return r.ID
		case "Number":
			return padded(index)
		case "Time":
			return padded(at)
		case "Bandwidth":
			return padded(number(r.Bandwidth))
		}
		return variable
	})
}
