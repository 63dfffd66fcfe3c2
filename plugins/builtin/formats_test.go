package builtin_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// testdata/make-formats made these with other people's programs.
const formatsDir = "testdata/formats"

func todaysFiles(tb testing.TB) testkit.Files {
	tb.Helper()
	return testkit.ReadFiles(tb, formatsDir)
}

// servedAs gives the types that web servers do.
func servedAs(name string) string {
	return map[string]string{
		".mp4": "video/mp4", ".m4a": "audio/mp4", ".mov": "video/quicktime", ".webm": "video/webm", ".mkv": "video/x-matroska",
		".ogv": "video/ogg", ".ogg": "audio/ogg", ".oga": "application/ogg", ".opus": "audio/opus", ".flac": "audio/flac", ".wav": "audio/wav",
		".heic": "image/heif", ".avif": "image/avif", ".webp": "image/webp", ".jxl": "image/jxl",
		".woff": "application/font-woff", ".woff2": "font/woff2", ".eot": "application/vnd.ms-fontobject",
		".epub": "application/epub+zip", ".wasm": "application/wasm", ".csv": "text/csv; charset=utf-8", ".json": "application/json", ".bz2": "application/x-bzip2",
	}[filepath.Ext(name)]
}

// withOldQuickTime adds a movie from before there were brands.
func withOldQuickTime(files testkit.Files) testkit.Files {
	_, afterBrands, _ := strings.Cut(files["phone.mov"], "wide")
	files["old.mov"] = afterBrands
	return files
}

func TestTodaysTypesAgreeWithFile(t *testing.T) {
	files := withOldQuickTime(todaysFiles(t))
	dir := files.Write(t, t.TempDir())
	for name, content := range files {
		want := run(t, "file", "Debian's file", "--brief", "--mime-type", filepath.Join(dir, name))
		for _, served := range []string{servedAs(name), want} {
			if got := describe(t, "file", content, served); got.at("mimeType") != want || got.at("servedType") != "" {
				t.Errorf("%s served as %s: got %s, but file says %s", name, served, got, want)
			}
		}
		if got := describe(t, "file", content, "image/png"); got.at("servedType") != "image/png" {
			t.Errorf("%s served as PNG: got %s, want a mismatch", name, got)
		}
	}
}

func puidsOf(t *testing.T, runner *plugins.Runner, name, content string) string {
	t.Helper()
	r := resource(content, servedAs(name))
	r.Extension = filepath.Ext(name)
	results, err := runner.Describe(t.Context(), r)
	testkit.Must(t, err)
	return said{results[0]}.at("match/puid")
}

func TestBuiltinSignaturesAgreeWithPRONOMsOnTodaysFormats(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	rules, err := builtin.Rules(builtin.Options{Signatures: []string{testkit.Shared(t, "pronom")}}, "pronom")
	testkit.Must(t, err)
	ours, official := runnerOf(t, "pronom"), &plugins.Runner{Rules: rules, Budget: plugins.NewBudget()}
	for name, content := range withOldQuickTime(todaysFiles(t)) {
		got, want := puidsOf(t, ours, name, content), puidsOf(t, official, name, content)
		// PRONOM has no entry for WebAssembly.
		if got != want || (got == "") != (name == "adder.wasm") {
			t.Errorf("%s: got %q, and with PRONOM's files %q", name, got, want)
		}
	}
	for _, runner := range []*plugins.Runner{ours, official} {
		if got := puidsOf(t, runner, "empty.doc", ""); got != "" {
			t.Errorf("an empty .doc is %s with %s", got, runner.Rules[0].Plugin.Version())
		}
	}
}

func number(text string) float64 {
	n, err := strconv.ParseFloat(strings.Trim(text, "PTS"), 64)
	if err != nil {
		return 0
	}
	return n
}

func TestSoundAndVideoAgreeWithFFprobe(t *testing.T) {
	testkit.Slow(t)
	for name, content := range todaysFiles(t) {
		if served := servedAs(name); !strings.HasPrefix(served, "audio/") && !strings.HasPrefix(served, "video/") && name != "tone.oga" {
			continue
		}
		var probed struct {
			Format  struct{ Duration string }
			Streams []struct {
				Codec                   string `json:"codec_name"`
				SampleRate              string `json:"sample_rate"`
				Width, Height, Channels float64
			}
		}
		out := run(t, "ffprobe", "Debian's ffmpeg", "-v", "error", "-show_format", "-show_streams", "-of", "json", filepath.Join(formatsDir, name))
		testkit.Must(t, json.Unmarshal([]byte(out), &probed))
		var codecs []string
		want := map[string]float64{"duration": number(probed.Format.Duration)}
		for _, s := range probed.Streams {
			codecs = append(codecs, s.Codec)
			for element, n := range map[string]float64{"width": s.Width, "height": s.Height, "channels": s.Channels, "sampleRate": number(s.SampleRate)} {
				want[element] += n
			}
		}
		ours := describe(t, "properties", content, servedAs(name))
		for element, n := range want {
			// FFprobe counts the 6.5 ms that Opus tells a player to skip.
			if math.Abs(number(ours.at(element))-n) > 0.01 {
				t.Errorf("%s: %s is %q, but FFprobe says %v", name, element, ours.at(element), n)
			}
		}
		if ours.at("codec") != strings.Join(codecs, "|") || ours.at("title") != "Café <&>" || ours.at("author") != "An Office" {
			t.Errorf("%s: got %s, but FFprobe's codecs are %s", name, ours, codecs)
		}
	}
}

func TestPositionsSizesAndTitlesAgreeWithExifTool(t *testing.T) {
	testkit.Slow(t)
	var theirs []struct {
		FileName, Title, FontName                          string
		ImageWidth, ImageHeight, GPSLatitude, GPSLongitude float64
	}
	testkit.Must(t, json.Unmarshal([]byte(run(t, exiftool, exiftoolPackage, "-json", "-n", "-ext", "mp4", "-ext", "mov", "-ext", "heic", "-ext", "avif",
		"-ext", "webp", "-ext", "jxl", "-ext", "epub", formatsDir)), &theirs))
	files, placed := todaysFiles(t), 0
	for _, want := range theirs {
		name := want.FileName
		plugin, latitude, longitude := "properties", "latitude", "longitude"
		if strings.HasPrefix(servedAs(name), "image/") {
			plugin, latitude, longitude = "exif", "tag[@name='GPSLatitude']", "tag[@name='GPSLongitude']"
		}
		ours := describe(t, plugin, files[name], servedAs(name))
		east := number(ours.at(longitude))
		if ours.at("tag[@name='GPSLongitudeRef']") == "W" {
			east = -east
		}
		got := fmt.Sprint(ours.at("title"), number(ours.at("width")), number(ours.at("height")), number(ours.at(latitude)), east)
		if got != fmt.Sprint(want.Title, want.ImageWidth, want.ImageHeight, want.GPSLatitude, want.GPSLongitude) {
			t.Errorf("%s: got %s, but ExifTool says %+v", name, ours, want)
		}
		if east != 0 {
			placed++
		}
	}
	if placed != 8 {
		t.Errorf("%d files have a position, want 8", placed)
	}
}

func TestPropertiesThatTheFilesWereMadeWith(t *testing.T) {
	const made = "title=Café <&>; author=An Office; "
	files := todaysFiles(t)
	for name, want := range map[string]string{
		"triangle.woff": made + "created=2008-03-13T09:30:00Z", "triangle.woff2": made + "created=2008-03-13T09:30:00Z",
		"book.epub": made + "language=en; created=2008-03-13T09:30:00Z", "adder.wasm": "title=adder",
		"film.mp4": made + "created=2008-03-13T09:30:00Z", "film.webm": made + "created=2008-03-13T09:30:00Z", "film.mkv": "latitude=55.5; longitude=-12.25",
	} {
		if got := describe(t, "properties", files[name], servedAs(name)); !strings.Contains(got.String(), want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func verdictOf(s said) string { return s.at("wellFormed") + "/" + s.at("valid") }

func TestTodaysFormatsPassWholeAndFailCutOff(t *testing.T) {
	files := todaysFiles(t)
	delete(files, "triangle.eot")
	delete(files, "towns.bz2")
	delete(files, "bare.jxl")
	validate := runnerOf(t, "validate")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := strings.TrimSuffix(files[name], "}\n")
		if got := describe(t, "validate", files[name], servedAs(name)); verdictOf(got) != "true/true" || got.at("checked") == "" {
			t.Errorf("%s: %s", name, got)
		}
		var passed []int
		for size := len(content) - 1; size >= 0; size -= 1 + len(content)/400 {
			results, err := validate.Describe(t.Context(), resource(content[:size], servedAs(name)))
			testkit.Must(t, err)
			if verdictOf(said{results[0]}) != "false/false" {
				passed = append(passed, size)
			}
		}
		// These formats do not say where they end, so a cut between two parts leaves a sound file.
		allowed := map[string]int{"towns.csv": len(content), "adder.wasm": 3, "live.webm": 5, "fragments.mp4": 3}[name]
		if len(passed) > allowed {
			t.Errorf("%s passes when cut to %v of its %d bytes", name, passed, len(content))
		}
	}
}

func flipped(content string, offset int) string {
	return content[:offset] + string([]byte{content[offset] ^ 0x10}) + content[offset+1:]
}

func TestVerdictsOnTodaysFormats(t *testing.T) {
	files := todaysFiles(t)
	damaged := func(name string) string { return flipped(files[name], len(files[name])*2/3) }
	beforeSamples, _, _ := strings.Cut(files["faststart.mp4"], "mdat")
	const clusterID = "\x1F\x43\xB6\x75"
	_, clusters, _ := strings.Cut(files["film.webm"], clusterID)
	book := testkit.Files{"mimetype": "application/epub+zip", "META-INF/container.xml": `<rootfile full-path="a.opf"/>`, "a.opf": `<package><item id="a" href="gone.xhtml"/></package>`}
	for _, tt := range []struct{ served, content, verdict, want string }{
		{"application/json", `{"a": [1,2`, "false/false", "cut off"},
		{"application/ld+json", `{"a": 1,}`, "false/false", "invalid character '}'"},
		{"application/json", "\uFEFF{}", "true/false", "byte order mark"},
		{"application/json", strings.Repeat("[", 20_000), "/", "nests over"},
		{"text/csv", "a,b\n1,\"2\n", "false/false", "quoted-field"},
		{"text/csv", "a,b\n1,2,3\n", "true/false", "line 2 has 3 fields"},
		{"text/csv", "\uFEFF\"a\";\"b\"\r\n1,5;2\r\n", "true/true", "RFC 4180"},
		{"text/csv", strings.Repeat(",", 1<<20), "/", "48 MiB"},
		{"text/css", "a { color:", "/", "the syntax of text/css"},
		{"text/plain; charset=iso-8859-2", "caf\xe9", "/", "text in iso-8859-2"},
		{"image/jxl", files["bare.jxl"][:100], "/", "the codestream"},
		{"video/mp4", "<html>Not found", "false/false", "the bytes are text/html"},
		{"video/mp4", beforeSamples[:len(beforeSamples)-4], "false/false", "cut off before the samples"},
		{"video/webm", clusterID + clusters, "true/true", "video/webm"},
		{"video/mp4", files["fragments.mp4"][strings.Index(files["fragments.mp4"], "moof")-4:], "true/true", "video/mp4"},
		{"audio/flac", "ID3\x03\x00\x00\x00\x00\x00\x02\x00\x00" + files["tone.flac"], "true/true", "audio/flac"},
		{"image/webp", files["photo.webp"] + "more", "true/false", "4 bytes follow"},
		{"audio/ogg", damaged("tone.opus"), "false/false", "CRC"},
		{"audio/flac", damaged("tone.flac"), "false/false", "CRC"},
		{"audio/flac", files["tone.flac"][:strings.LastIndex(files["tone.flac"], "\xFF\xF8")], "false/false", "before the last of its 4000 samples"},
		{"font/woff", damaged("triangle.woff"), "false/false", "does not decompress"},
		{"application/epub+zip", flipped(files["book.epub"], 150), "false/false", "container.xml is damaged"},
		{"application/epub+zip", book.Zip(t), "true/false", "gone.xhtml, which is missing"},
		{"application/wasm", "\x00asm\x01\x00\x00\x00\x03\x02\x01\x00", "false/false", "1 functions are declared"},
	} {
		if got := describe(t, "validate", tt.content, tt.served); verdictOf(got) != tt.verdict || !strings.Contains(got.String(), tt.want) {
			t.Errorf("%.30q as %s: got %s, want %s and %q", tt.content, tt.served, got, tt.verdict, tt.want)
		}
	}
}
