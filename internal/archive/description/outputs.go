package description

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// outputs collects the facts in the built-in plugins' XML. It goes by the names of
// the elements, since a server may run a plugin under any name.
type outputs struct {
	found   Facts
	matches int
	codecs  []string
	// These stand in for what found lacks.
	declaredDate, photoDate, photoTitle, photoAuthor, guessedLanguage string
	isSouth, isWest                                                   bool
}

// take is given each element below a result's content as it ends.
func (o *outputs) take(path []byte, value func() string) {
	f := &o.found
	keepFirst := func(field *string) {
		if *field == "" {
			*field = value()
		}
	}
	ofFirstMatch := func(field *string) {
		if o.matches == 0 {
			*field = value()
		}
	}
	switch string(path) {
	case "file/mimeType":
		f.DetectedMIME = value()
	case "file/servedType":
		f.TypeMismatch = true
	case "pronom/match":
		o.matches++
	case "pronom/match/puid":
		ofFirstMatch(&f.PUID)
	case "pronom/match/formatName":
		ofFirstMatch(&f.FormatName)
	case "pronom/match/formatVersion":
		ofFirstMatch(&f.FormatVersion)
	case "pronom/unidentified":
		f.IsUnidentified = true
	case "validation/wellFormed":
		f.WellFormed = verdictOf(value())
	case "validation/valid":
		f.Valid = verdictOf(value())
	case "validation/problem":
		keepFirst(&f.Problem)
	case "dublinCore/title", "properties/title":
		keepFirst(&f.Title)
	case "dublinCore/creator", "properties/author":
		keepFirst(&f.Author)
	case "dublinCore/language", "properties/language":
		keepFirst(&f.Language)
	case "summary/language":
		o.guessedLanguage = value()
	case "dublinCore/date":
		keepFirst(&o.declaredDate)
	case "properties/created":
		f.Created = value()
	case "exif/width", "properties/width":
		f.Width = countOf(value())
	case "exif/height", "properties/height":
		f.Height = countOf(value())
	case "properties/pages":
		f.Pages = countOf(value())
	case "properties/duration":
		f.DurationSeconds = secondsOf(value())
	case "properties/codec":
		o.takeCodec(value())
	case "properties/latitude":
		f.Latitude = degreesOf(value())
	case "properties/longitude":
		f.Longitude = degreesOf(value())
	}
}

func (o *outputs) takeCodec(name string) {
	const maxCodecs = 32
	if len(o.codecs) < maxCodecs {
		o.codecs = append(o.codecs, name)
	}
}

func (o *outputs) takeImageTag(name, value string) {
	f := &o.found
	switch name {
	case "GPSLatitude":
		f.Latitude = cmp.Or(f.Latitude, degreesOf(value))
	case "GPSLongitude":
		f.Longitude = cmp.Or(f.Longitude, degreesOf(value))
	case "GPSLatitudeRef":
		o.isSouth = value == "S"
	case "GPSLongitudeRef":
		o.isWest = value == "W"
	case "DateTimeOriginal":
		o.photoDate = cmp.Or(o.photoDate, isoDate(value))
	case "Title", "ObjectName":
		o.photoTitle = cmp.Or(o.photoTitle, value)
	case "Artist", "Creator", "By-line":
		o.photoAuthor = cmp.Or(o.photoAuthor, value)
	}
}

func (o *outputs) facts() Facts {
	f := o.found
	f.Title = cmp.Or(f.Title, o.photoTitle)
	f.Author = cmp.Or(f.Author, o.photoAuthor)
	f.Created = cmp.Or(f.Created, o.declaredDate, o.photoDate)
	f.Language = cmp.Or(f.Language, o.guessedLanguage)
	f.Codecs = strings.Join(o.codecs, ",")
	if o.isSouth && f.Latitude != nil {
		f.Latitude = new(-math.Abs(*f.Latitude))
	}
	if o.isWest && f.Longitude != nil {
		f.Longitude = new(-math.Abs(*f.Longitude))
	}
	return f
}

func verdictOf(text string) Verdict {
	if verdict := Verdict(text); verdict == VerdictTrue || verdict == VerdictFalse {
		return verdict
	}
	return VerdictUnknown
}

// countOf gives 0 for anything but a whole number, such as an SVG's width of "100%".
func countOf(text string) int64 {
	count, err := strconv.ParseInt(strings.TrimSuffix(text, "px"), 10, 64)
	if err != nil {
		return 0
	}
	return max(count, 0)
}

// secondsOf reads a duration as the properties plugin writes it: PT2.000S.
func secondsOf(text string) float64 {
	duration, _ := time.ParseDuration(strings.ToLower(strings.TrimPrefix(text, "PT"))) // 0 if it is none
	return max(duration.Seconds(), 0)
}

func degreesOf(text string) *float64 {
	degrees, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(degrees) || math.Abs(degrees) > 180 {
		return nil
	}
	return &degrees
}

// isoDate rewrites EXIF's form of a date, and leaves any other as it is.
func isoDate(text string) string {
	at, err := time.Parse("2006:01:02 15:04:05", text)
	if err != nil {
		return text
	}
	return at.Format("2006-01-02T15:04:05")
}
