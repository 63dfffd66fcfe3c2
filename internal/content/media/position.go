package media

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/xmp"
)

// A Position is in degrees north and east.
type Position struct{ Latitude, Longitude float64 }

// newPosition returns nil for what is no place on Earth.
func newPosition(latitude, longitude float64) *Position {
	if math.Abs(latitude) <= 90 && math.Abs(longitude) <= 180 {
		return &Position{latitude, longitude}
	}
	return nil
}

var iso6709 = regexp.MustCompile(`^([+-])(\d{1,6})(\.\d+)?([+-])(\d{1,7})(\.\d+)?`)

func parseISO6709(text string) *Position {
	parts := iso6709.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	return newPosition(iso6709Angle(parts[1], parts[2], parts[3], 2), iso6709Angle(parts[4], parts[5], parts[6], 3))
}

// iso6709Angle reads degrees, which two digits of minutes and two of seconds may follow.
func iso6709Angle(sign, digits, fraction string, degreeDigits int) float64 {
	var units []string
	for len(digits) >= degreeDigits+2 {
		last := len(digits) - 2
		units = append([]string{digits[last:]}, units...)
		digits = digits[:last]
	}
	return sexagesimal(strings.Join(append([]string{digits}, units...), ",")+fraction, sign == "-")
}

// sexagesimal reads degrees, minutes and seconds with commas between them.
func sexagesimal(text string, isNegative bool) (angle float64) {
	unit := 1.0
	for part := range strings.SplitSeq(text, ",") {
		n, err := strconv.ParseFloat(part, 64)
		if err != nil {
			return math.NaN()
		}
		angle += n * unit
		unit /= 60
	}
	if isNegative {
		return -angle
	}
	return angle
}

// addXMP takes the position and the tags that editors add to a video.
func (i *Info) addXMP(packet []byte) {
	latitude, longitude := math.NaN(), math.NaN()
	for _, p := range xmp.Parse(packet) {
		switch p.Name {
		case "GPSLatitude":
			latitude = sexagesimal(strings.TrimRight(p.Value, "NS"), strings.HasSuffix(p.Value, "S"))
		case "GPSLongitude":
			longitude = sexagesimal(strings.TrimRight(p.Value, "EW"), strings.HasSuffix(p.Value, "W"))
		case string(Title), string(Creator), string(Description), string(Rights), string(Application):
			i.setTag(Tag(p.Name), p.Value)
		}
	}
	i.Position = cmp.Or(i.Position, newPosition(latitude, longitude))
}
