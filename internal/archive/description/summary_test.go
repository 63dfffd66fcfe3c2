package description_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
)

func crateOf(outputs ...string) []byte {
	item := crate.Item{Identifier: "http://a.test/", MIMEType: "image/jpeg"}
	for _, output := range outputs {
		item.Plugins = append(item.Plugins, crate.PluginResult{Name: "any", Version: "1", Markup: []byte(output)})
	}
	return item.XML()
}

var outputs = []struct{ name, output, want string }{
	{
		"the first of several matches",
		`<pronom><match><puid>fmt/1</puid><formatName>A</formatName></match><match><puid>fmt/2</puid><formatVersion>2</formatVersion></match></pronom>`,
		`{"puid":"fmt/1","format":"A"}`,
	},
	{"no match", `<pronom><unidentified>none</unidentified></pronom>`, `{"unidentified":true}`},
	{"no verdict", `<validation><format>text/css</format><checked>the encoding</checked></validation>`, `{}`},
	{
		"the first problem",
		`<validation><wellFormed>true</wellFormed><valid>false</valid><problem>a &lt; b</problem><problem>c</problem></validation>`,
		`{"well_formed":"true","valid":"false","problem":"a \u003c b"}`,
	},
	{
		"a photograph from the south-west",
		`<exif><width>4</width><height>3</height><tag name="GPSLatitude">1.5</tag><tag name="GPSLatitudeRef">S</tag>` +
			`<tag name="GPSLongitudeRef">W</tag><tag name="GPSLongitude">0.25</tag><tag name="DateTimeOriginal">2008:01:02 03:04:05</tag></exif>`,
		`{"created":"2008-01-02T03:04:05","width":4,"height":3,"latitude":-1.5,"longitude":-0.25}`,
	},
	{
		"a film on the equator",
		`<properties><duration>PT62.500S</duration><codec>h264</codec><codec>aac</codec><latitude>0</latitude><longitude>9</longitude></properties>`,
		`{"duration":62.5,"codecs":"h264,aac","latitude":0,"longitude":9}`,
	},
	{"values that are no numbers", `<properties><width>100%</width><pages>-1</pages><latitude>NaN</latitude><duration>long</duration></properties>`, `{}`},
	{"another plugin's title", `<report><title>A report</title></report>`, `{}`},
}

func TestSummarizeFindsTheMainFacts(t *testing.T) {
	for _, tt := range outputs {
		summary := description.Summarize(bytes.NewReader(crateOf(tt.output)), description.MakerServer)
		got, err := json.Marshal(summary.Facts)
		if err != nil || string(got) != tt.want {
			t.Errorf("%s: got %s, %v; want %s", tt.name, got, err, tt.want)
		}
		if _, found := summary.Find("any", "1"); !found || summary.Type != "image/jpeg" {
			t.Errorf("%s: the summary is %+v", tt.name, summary)
		}
	}
}

func TestMergeKeepsAFormatThatOnlyTheServerKnows(t *testing.T) {
	got := description.Merge(
		description.Facts{Maker: description.MakerArchive, IsUnidentified: true, WellFormed: description.VerdictTrue},
		description.Facts{Maker: description.MakerServer, PUID: "fmt/1", WellFormed: description.VerdictFalse, Problem: "an old version's"})
	if want := (description.Facts{Maker: description.MakerBoth, PUID: "fmt/1", WellFormed: description.VerdictTrue}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The index stores a summary as JSON in PostgreSQL, which takes no NUL.
func FuzzSummarize(f *testing.F) {
	for _, tt := range outputs {
		f.Add(crateOf(tt.output))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		summary := description.Summarize(bytes.NewReader(record), description.MakerServer)
		if _, err := json.Marshal(summary); err != nil || strings.Contains(summary.Type, "\x00") {
			t.Errorf("%+v cannot be stored: %v", summary, err)
		}
	})
}
