package links

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltoken"
)

// What is read of a manifest. Its elements take several times their size in memory.
const (
	maxManifestSize       = 4 << 20
	manifestMemoryPerByte = 16
)

// A dashLevel is an MPD element, or a Period, AdaptationSet or Representation in it.
// Each inherits what it does not state from the one above.
type dashLevel struct {
	ID          string `xml:"id,attr"`
	MIME        string `xml:"mimeType,attr"`
	ContentType string `xml:"contentType,attr"`
	Codecs      string `xml:"codecs,attr"`
	Bandwidth   string `xml:"bandwidth,attr"`
	Width       string `xml:"width,attr"`
	Height      string `xml:"height,attr"`

	BaseURLs []string      `xml:"BaseURL"`
	Template *dashSegments `xml:"SegmentTemplate"`
	List     *dashSegments `xml:"SegmentList"`
}

type dashManifest struct {
	dashLevel
	Duration string `xml:"mediaPresentationDuration,attr"`
	Periods  []struct {
		dashLevel
		Start    string `xml:"start,attr"`
		Duration string `xml:"duration,attr"`
		Sets     []struct {
			dashLevel
			Representations []dashLevel `xml:"Representation"`
		} `xml:"AdaptationSet"`
	} `xml:"Period"`
}

// A dashRendition is a Representation with all that it inherits.
type dashRendition struct {
	dashLevel
	base *url.URL
	// seconds is the length of its period, or 0 if that is unknown.
	seconds float64
}

func (r dashRendition) below(level dashLevel) dashRendition {
	if len(level.BaseURLs) > 0 {
		// Any further ones are mirrors.
		if base, err := weburl.Resolve(r.base, strings.TrimSpace(level.BaseURLs[0])); err == nil {
			r.base = base
		}
	}
	r.ID = level.ID
	r.MIME = cmp.Or(level.MIME, r.MIME)
	r.ContentType = cmp.Or(level.ContentType, r.ContentType)
	r.Codecs = cmp.Or(level.Codecs, r.Codecs)
	r.Bandwidth = level.Bandwidth
	r.Width = cmp.Or(level.Width, r.Width)
	r.Height = cmp.Or(level.Height, r.Height)
	r.Template = level.Template.inheriting(r.Template)
	r.List = level.List.inheriting(r.List)
	return r
}

func (r dashRendition) isVideo() bool {
	return r.ContentType == "video" || strings.HasPrefix(r.MIME, "video/")
}

func (r dashRendition) quality() quality {
	return quality{width: int(number(r.Width)), height: int(number(r.Height)), bandwidth: number(r.Bandwidth), codecs: r.Codecs}
}

// number returns 0 for what is absent or no number.
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}

// dash reads an MPEG-DASH manifest. With OneRendition it takes one video for each
// period, and one of each set of audio or subtitles.
func (c *collector) dash(source []byte) error {
	var manifest dashManifest
	decoder := xmltoken.NewDecoder(bytes.NewReader(c.fitting(source, manifestMemoryPerByte)), c.Meter)
	decoder.Strict = false
	if err := decoder.Decode(&manifest); err != nil {
		return unlessEmpty(err)
	}
	top := dashRendition{base: c.URL}.below(manifest.dashLevel)
	var start float64
	for i, period := range manifest.Periods {
		start = cmp.Or(seconds(period.Start), start)
		end := seconds(manifest.Duration)
		if i+1 < len(manifest.Periods) {
			end = seconds(manifest.Periods[i+1].Start)
		}
		inPeriod := top.below(period.dashLevel)
		inPeriod.seconds = cmp.Or(seconds(period.Duration), max(0, end-start))
		start += inPeriod.seconds

		var videos []dashRendition
		for _, set := range period.Sets {
			inSet := inPeriod.below(set.dashLevel)
			var others []dashRendition
			for _, representation := range set.Representations[:min(len(set.Representations), maxRenditions)] {
				if r := inSet.below(representation); r.isVideo() {
					videos = append(videos, r)
				} else {
					others = append(others, r)
				}
			}
			c.dashRenditions(others)
		}
		c.dashRenditions(videos)
	}
	return nil
}

func (c *collector) dashRenditions(all []dashRendition) {
	for _, r := range chooseRenditions(c, all, dashRendition.quality) {
		for segment := range r.segments {
			// Templates may repeat one URL without end, so repeats count too.
			c.segmentCount++
			if c.segmentCount > MaxLinks {
				c.overflowed = true
				return
			}
			if u, err := weburl.Resolve(r.base, segment); err == nil && *u != *c.URL {
				c.add(u.String(), Embed)
			}
		}
	}
}

var isoDuration = regexp.MustCompile(`^P(?:0+Y)?(?:0+M)?(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$`)

// seconds reads an xs:duration such as PT1M30.5S. It returns 0 for anything else.
func seconds(text string) (total float64) {
	match := isoDuration.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0
	}
	for i, unit := range []float64{86400, 3600, 60, 1} {
		amount, _ := strconv.ParseFloat(match[i+1], 64) // an absent part is 0
		total += amount * unit
	}
	return total
}
