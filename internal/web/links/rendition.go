package links

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// A video of good quality has at most this many pixels on its shorter side.
	goodResolution = 1080
	// No real video has more renditions than this.
	maxRenditions = 200
)

// quality is what a playlist or a manifest says of a rendition. Any field may be absent.
type quality struct {
	width, height int
	bandwidth     int64
	codecs        string
}

func (q quality) resolution() int {
	if q.width == 0 {
		return q.height
	}
	return min(q.width, q.height)
}

func (q quality) isAudioOnly() bool {
	return q.height == 0 && q.codecs != "" && !videoCodec.MatchString(q.codecs)
}

// compare puts the better last: video before audio alone, then what is not oversized,
// and among equal sizes H.264, which every browser plays.
func (q quality) compare(other quality) int {
	rank := func(q quality) (video, size, playable int) {
		if !q.isAudioOnly() {
			video = 1
		}
		size = q.resolution()
		if size > goodResolution {
			size = -size
		}
		if strings.Contains(q.codecs, "avc") || strings.HasPrefix(q.codecs, "mp4a") {
			playable = 1
		}
		return video, size, playable
	}
	video, size, playable := rank(q)
	otherVideo, otherSize, otherPlayable := rank(other)
	return cmp.Or(video-otherVideo, cmp.Compare(size, otherSize), playable-otherPlayable, cmp.Compare(q.bandwidth, other.bandwidth))
}

// chooseRenditions returns all of them, or with OneRendition the best.
func chooseRenditions[T any](c *collector, all []T, qualityOf func(T) quality) []T {
	if !c.OneRendition || len(all) == 0 {
		return all
	}
	return []T{slices.MaxFunc(all, func(a, b T) int { return qualityOf(a).compare(qualityOf(b)) })}
}
