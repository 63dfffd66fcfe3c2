package links

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	hlsAttribute = regexp.MustCompile(`([A-Z0-9-]+)=(?:"([^"]*)"|([^,]*))`)
	videoCodec   = regexp.MustCompile(`\b(?:avc|hvc|hev|av01|vp0?[89]|dvh)`)
)

// An hlsTag is a line such as #EXT-X-MEDIA:TYPE=AUDIO,URI="en.m3u8".
type hlsTag struct{ name, attributes string }

func (t hlsTag) get(name string) string {
	for _, match := range hlsAttribute.FindAllStringSubmatch(t.attributes, -1) {
		if match[1] == name {
			return match[2] + match[3]
		}
	}
	return ""
}

// An hlsVariant is one quality of a video.
type hlsVariant struct {
	tag hlsTag
	uri string
}

func (v hlsVariant) quality() quality {
	var q quality
	q.bandwidth, _ = strconv.ParseInt(v.tag.get("BANDWIDTH"), 10, 64) // each is 0 if it is absent
	width, height, _ := strings.Cut(v.tag.get("RESOLUTION"), "x")
	q.width, _ = strconv.Atoi(width)
	q.height, _ = strconv.Atoi(height)
	q.codecs = v.tag.get("CODECS")
	return q
}

// hls reads a playlist of RFC 8216: either its variants, or its segments and keys.
func (c *collector) hls(source []byte) {
	text := strings.TrimPrefix(string(source), "\uFEFF")
	// A plain M3U file names radio streams, which have no end.
	if !strings.Contains(text, "#EXT-X-") {
		return
	}
	var variants []hlsVariant
	var alternatives []hlsTag
	var pending hlsTag
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		name, attributes, _ := strings.Cut(line, ":")
		tag := hlsTag{name: name, attributes: attributes}
		switch {
		case name == "#EXT-X-STREAM-INF":
			pending = tag
		case name == "#EXT-X-MEDIA" && len(alternatives) < maxRenditions:
			alternatives = append(alternatives, tag)
		case name == "#EXT-X-MAP" || name == "#EXT-X-KEY" || name == "#EXT-X-SESSION-KEY":
			c.add(tag.get("URI"), Embed)
		case name == "#EXT-X-I-FRAME-STREAM-INF" && !c.OneRendition:
			c.add(tag.get("URI"), Embed)
		case line == "" || line[0] == '#':
		case pending.name == "":
			c.add(line, Embed)
		case len(variants) < maxRenditions:
			variants = append(variants, hlsVariant{tag: pending, uri: line})
			pending = hlsTag{}
		}
	}
	for _, variant := range chooseRenditions(c, variants, hlsVariant.quality) {
		c.hlsVariant(variant, alternatives)
	}
}

// hlsVariant adds a variant with the audio and the subtitles of its groups.
func (c *collector) hlsVariant(variant hlsVariant, alternatives []hlsTag) {
	c.add(variant.uri, Embed)
	groups := map[string]string{} // by type
	for _, kind := range []string{"AUDIO", "VIDEO", "SUBTITLES"} {
		groups[kind] = variant.tag.get(kind)
	}
	for _, alternative := range alternatives {
		if group := groups[alternative.get("TYPE")]; group != "" && group == alternative.get("GROUP-ID") {
			c.add(alternative.get("URI"), Embed)
		}
	}
}
