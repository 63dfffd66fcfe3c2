package links_test

import (
	"errors"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/web/links"
)

const masterPlaylist = `#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="low",URI="a-low"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="high",NAME="English, UK",URI="a-en"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="high",URI="a-de"
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="high",URI="s-en"
#EXT-X-STREAM-INF:BANDWIDTH=99,CODECS="mp4a.40.2"
sound
#EXT-X-STREAM-INF:BANDWIDTH=1,RESOLUTION=640x360,AUDIO="low"
360
#EXT-X-STREAM-INF:BANDWIDTH=6,CODECS="hvc1.1,mp4a.40.2",RESOLUTION=1920x1080
hevc
#EXT-X-STREAM-INF:BANDWIDTH=5,CODECS="avc1.64,mp4a.40.2",RESOLUTION=1920x1080,AUDIO="high",SUBTITLES="high"
1080
#EXT-X-STREAM-INF:BANDWIDTH=20,RESOLUTION=3840x2160
2160
`

func TestOneRenditionOfAVideoIsFollowed(t *testing.T) {
	const hls, dash = "application/vnd.apple.mpegurl", "application/dash+xml"
	for _, tt := range []struct{ name, contentType, body, want string }{
		{"a master playlist", hls, masterPlaylist, "E/1080 E/a-en E/a-de E/s-en"},
		{"a media playlist as text", "text/plain", "#EXTM3U\r\n#EXT-X-KEY:METHOD=AES-128,URI=\"k\"\r\n#EXT-X-MAP:URI=\"i\"\r\n#EXTINF:4,\r\n1.ts\r\n", "E/k E/i E/1.ts"},
		{"a radio's playlist", "audio/x-mpegurl", "#EXTM3U\n#EXTINF:-1,Radio\n/stream\n", ""},
		{"numbered segments", dash, `<MPD mediaPresentationDuration="PT0H0M5.0S"><BaseURL>v/</BaseURL><Period>
			<AdaptationSet contentType="video"><SegmentTemplate initialization="$RepresentationID$.i" media="$RepresentationID$-$Number%03d$" timescale="10" duration="20"/>
				<Representation id="a" height="360"/><Representation id="b" height="720"/></AdaptationSet>
			<AdaptationSet mimeType="video/webm"><Representation id="c" height="480"><BaseURL>c</BaseURL></Representation></AdaptationSet>
			<AdaptationSet mimeType="audio/mp4"><Representation bandwidth="1"><BaseURL>lo</BaseURL></Representation>
				<Representation bandwidth="2"><BaseURL>hi</BaseURL><SegmentBase/></Representation></AdaptationSet>
			<AdaptationSet mimeType="text/vtt"><Representation><BaseURL>en</BaseURL></Representation></AdaptationSet></Period></MPD>`,
			"E/v/hi E/v/en E/v/b.i E/v/b-001 E/v/b-002 E/v/b-003"},
		{"a timeline as plain XML", "text/xml", `<?xml version="1.0"?><MPD xmlns="urn:mpeg:dash:schema:mpd:2011"><Period duration="PT9S"><AdaptationSet>
			<SegmentTemplate><SegmentTimeline><S t="1" d="2" r="1"/><S d="3" r="-1"/></SegmentTimeline></SegmentTemplate>
			<Representation bandwidth="7"><SegmentTemplate media="$Bandwidth$$$$Time$"/></Representation></AdaptationSet></Period></MPD>`,
			"E/7$1 E/7$3 E/7$5 E/7$8"},
		{"a list", dash, `<MPD><Period><AdaptationSet><Representation><SegmentList><Initialization sourceURL="i"/>
			<SegmentURL media="1"/><SegmentURL media="2"/></SegmentList></Representation></AdaptationSet></Period></MPD>`, "E/i E/1 E/2"},
	} {
		d := document(t, "/video", tt.contentType, tt.body)
		d.OneRendition = true
		if found := links.Extract(d); spell(found) != tt.want || found.Incomplete != nil {
			t.Errorf("%s:\n got %s (%v)\nwant %s", tt.name, spell(found), found.Incomplete, tt.want)
		}
	}
}

func TestAPlaylistPublishesEveryRendition(t *testing.T) {
	const want = "E/sound E/360 E/a-low E/hevc E/1080 E/a-en E/a-de E/s-en E/2160"
	if got := spell(links.Extract(document(t, "/video", "", masterPlaylist))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAManifestWithEndlessSegmentsIsCutOff(t *testing.T) {
	const body = `<MPD mediaPresentationDuration="P99999D"><Period><AdaptationSet>
		<SegmentTemplate media="same" duration="1"/><Representation/></AdaptationSet></Period></MPD>`
	if found := links.Extract(document(t, "/v.mpd", "", body)); !errors.Is(found.Incomplete, links.ErrTooMany) {
		t.Errorf("the error is %v, want %v", found.Incomplete, links.ErrTooMany)
	}
}

func TestImportMapsAndMarkupInScripts(t *testing.T) {
	for body, want := range map[string]string{
		`<script type=importmap>{"imports":{"a":"/a","l/":"/v/","l/x/":"/w/"},"scopes":{"/s/":{"a":"./b"}}}</script>
			<script type=module>import "l/m"; import("l/x/n"); f("l/no")</script>`: "E/a E/b E/v/m E/w/n",
		`<script>w('<a href="/p?a=1&amp;b=2&#038;c=3&copy=4">'); w('<img src="t&eacute;">'); w('<a href="{{url}}">')</script>`: "X/p?a=1&b=2&c=3&copy=4 X/t%C3%A9",
	} {
		if got := spell(links.Extract(document(t, "/", "text/html", body))); got != want {
			t.Errorf("%s\n got %s\nwant %s", body, got, want)
		}
	}
}
