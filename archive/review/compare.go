package review

import (
	"bytes"
	"image"
	"image/png"
	"math"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/reviews"
	"github.com/sheaf-archive/sheaf/internal/chromium"
)

// compare sets the differences between a replay and what the capture has of its rendering.
func (r *reviewer) compare(s subject, replayed chromium.Result, findings *reviews.Findings) error {
	reader := archivestore.Of(r.archive).Captures
	if s.view.Text != nil {
		text, err := reader.ReadRendering(*s.view.Text)
		if err != nil {
			return err
		}
		findings.TextDifference = new(textDifference(string(text), replayed.Text))
	}
	if s.view.Screenshot == nil {
		return nil
	}
	screenshot, err := reader.ReadRendering(*s.view.Screenshot)
	if err != nil {
		return err
	}
	captured := decodeViewport(screenshot)
	if captured == nil {
		return nil
	}
	findings.PictureDifference = new(pictureDifference(captured, decodeViewport(replayed.Screenshot)))
	if s.view.Text == nil && len(s.view.PageInfo) > 0 {
		// The page had no text, so none was stored.
		findings.TextDifference = new(textDifference("", replayed.Text))
	}
	return nil
}

// These say how long a page has been open, as a media player does.
var clocksAndProgress = regexp.MustCompile(`\b\d\d?(:\d\d){1,2}\b|\b\d+\.\d\d%`)

// textDifference is the share of the words of both texts that the other lacks, in whatever order.
func textDifference(a, b string) float64 {
	joinedA, countA := words.Join(clocksAndProgress.ReplaceAllString(a, " 0 "))
	joinedB, countB := words.Join(clocksAndProgress.ReplaceAllString(b, " 0 "))
	if countA+countB == 0 {
		return 0
	}
	surplus := map[string]int{}
	for word := range strings.FieldsSeq(joinedA) {
		surplus[word]++
	}
	for word := range strings.FieldsSeq(joinedB) {
		surplus[word]--
	}
	unmatched := 0
	for _, count := range surplus {
		unmatched += max(count, -count)
	}
	return share(unmatched, countA+countB)
}

func share(part, whole int) float64 {
	return min(1, math.Round(1000*float64(part)/float64(whole))/1000)
}

// decodeViewport returns nil unless a screenshot has the size of ours. Another program's cannot be compared.
func decodeViewport(screenshot []byte) image.Image {
	config, err := png.DecodeConfig(bytes.NewReader(screenshot))
	if err != nil || config.Width != chromium.ViewportWidth || config.Height != chromium.ViewportHeight {
		return nil
	}
	picture, err := png.Decode(bytes.NewReader(screenshot))
	if err != nil {
		return nil
	}
	return picture
}

// pictureDifference is the share of the viewport's tiles that look different. replayed may be nil.
func pictureDifference(captured, replayed image.Image) float64 {
	const side = 16
	if replayed == nil {
		return 1
	}
	tiles, different := 0, 0
	for y := 0; y < chromium.ViewportHeight; y += side {
		for x := 0; x < chromium.ViewportWidth; x += side {
			tiles++
			if looksDifferent(captured, replayed, image.Rect(x, y, x+side, y+side)) {
				different++
			}
		}
	}
	return share(different, tiles)
}

// looksDifferent allows for the smoothing of edges, which varies between machines.
func looksDifferent(a, b image.Image, tile image.Rectangle) bool {
	const toleranceOfPixel = 0xffff / 32
	distance := func(x, y uint32) int { return int(max(x, y) - min(x, y)) }
	sum := 0
	for y := tile.Min.Y; y < tile.Max.Y; y++ {
		for x := tile.Min.X; x < tile.Max.X; x++ {
			redA, greenA, blueA, _ := a.At(x, y).RGBA()
			redB, greenB, blueB, _ := b.At(x, y).RGBA()
			sum += max(distance(redA, redB), distance(greenA, greenB), distance(blueA, blueB))
		}
	}
	return sum > toleranceOfPixel*tile.Dx()*tile.Dy()
}
