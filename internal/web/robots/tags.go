package robots

import (
	"slices"
	"strings"
)

// Wishes are what a page asks of robots, as far as it concerns an archive.
type Wishes struct {
	NoFollow, NoArchive, NoIndex bool
}

// And returns the wishes of both.
func (w Wishes) And(other Wishes) Wishes {
	return Wishes{w.NoFollow || other.NoFollow, w.NoArchive || other.NoArchive, w.NoIndex || other.NoIndex}
}

// Tags gathers a page's meta tags and X-Robots-Tag headers for one robot.
type Tags struct {
	// Agent is the robot's product token, in lower case.
	Agent string
	// General are the wishes to all robots, and Named those to Agent.
	General, Named Wishes
}

// AddMeta takes any meta element.
func (t *Tags) AddMeta(name, content string) {
	wishes := &t.General
	if name = strings.ToLower(strings.TrimSpace(name)); name == t.Agent {
		wishes = &t.Named
	} else if name != "robots" {
		return
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(content), ",", " ")) {
		// "none" is also a value, in "max-image-preview: none".
		if strings.HasSuffix(word, ":") {
			name = word
			continue
		}
		if !strings.HasSuffix(name, ":") {
			*wishes = wishes.And(Wishes{NoFollow: word == "nofollow" || word == "none", NoArchive: word == "noarchive", NoIndex: word == "noindex" || word == "none"})
		}
		name = ""
	}
}

// AddHeader takes the value of one X-Robots-Tag, like "otherbot: noindex, nofollow".
func (t *Tags) AddHeader(value string) {
	addressee := "robots"
	for directive := range strings.SplitSeq(strings.ToLower(value), ",") {
		name, rest, named := strings.Cut(directive, ":")
		takesValue := slices.Contains([]string{"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"}, strings.TrimSpace(name))
		if name = strings.TrimSpace(name); named && !takesValue && name == productToken(name) {
			addressee, directive = name, rest
		}
		t.AddMeta(addressee, directive)
	}
}
