package builtin_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// soundFiles are our own, and the shared samples where those are at hand.
func soundFiles(t *testing.T, test func(*testing.T, testkit.Sample)) {
	t.Helper()
	t.Run("own", func(t *testing.T) {
		for mime, content := range ownFiles(t) {
			test(t, testkit.Sample{Name: mime, MIME: mime, Content: content})
		}
	})
	t.Run("shared", func(t *testing.T) {
		for _, sample := range testkit.Samples(t) {
			test(t, sample)
		}
	})
}

func TestSoundFilesPassAndCutOrDamagedCopiesDoNot(t *testing.T) {
	validate := runnerOf(t, "validate")
	soundFiles(t, func(t *testing.T, sample testkit.Sample) {
		t.Helper()
		if !validate.Rules[0].Types.Match(sample.MIME) || sample.MIME == format.RTF { // whose syntax is not checked
			return
		}
		if got := describe(t, "validate", sample.Content, sample.MIME); got.at("valid") != "true" || got.at("wellFormed") != "true" || got.at("checked") == "" {
			t.Errorf("%s: %s", sample.Name, got)
		}
		content, middle := sample.Content, len(sample.Content)/2
		// Plain text has no end to miss.
		broken := testkit.Files{"overwritten": content[:middle] + strings.Repeat("\xff\x00\xff\x01", 16)[:min(64, middle/2)] + content[middle+min(64, middle/2):]}
		if sample.MIME != format.Plain {
			broken["halved"], broken["cut near the end"], broken["cut near the start"] = content[:middle], content[:len(content)-4], content[:20]
		}
		for how, content := range broken {
			if got := describe(t, "validate", content, sample.MIME); got.at("valid") != "false" || got.Element().FindElement("problem[@offset]") == nil {
				t.Errorf("%s, %s: %s", sample.Name, how, got)
			}
		}
	})
}

func TestTheRealSitePasses(t *testing.T) {
	testkit.Slow(t)
	validate, checked := runnerOf(t, "validate"), 0
	for name, content := range testkit.ReadFiles(t, testkit.PythonDocs(t)) {
		served := map[string]string{"html": format.HTML, "txt": format.Plain, "png": format.PNG, "svg": format.SVG, "xml": format.XML}[name[strings.LastIndex(name, ".")+1:]]
		results, err := validate.Describe(t.Context(), resource(content, served))
		testkit.Must(t, err)
		for _, r := range results {
			if checked++; (said{r}).at("valid") != "true" {
				t.Errorf("%s: %s", name, said{r}.at("problem"))
			}
		}
	}
	if checked < 1000 {
		t.Errorf("only %d files were checked", checked)
	}
}

func pngOf(width, height uint32, data string) string {
	chunk := func(content string) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(len(content)-4))) + content + string(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(content))))
	}
	size := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, width), height)
	return "\x89PNG\r\n\x1a\n" + chunk("IHDR"+string(size)+"\x08\x00\x00\x00\x00") + chunk("IDAT"+data) + chunk("IEND")
}

func TestVerdictsGiveReasonAndOffset(t *testing.T) {
	const head = "<!doctype html><title>t</title>"
	own, pixel := ownFiles(t), pngOf(1, 1, deflated(t, strings.NewReader("\x00\x00")))
	for _, tt := range []struct{ mime, content, want string }{
		{format.Plain, "ok caf\xe9", "false 6 the byte 0xE9"},
		{format.Plain, strings.Repeat("é", 20_000) + "\x00", "true 40000 a NUL byte"},
		{format.JPEG, pixel, "false 0 it does not begin as JPEG does; the bytes are image/png"},
		{format.PNG, "", "false 0 it does not begin as PNG does"},
		{format.PNG, pixel + "x", fmt.Sprint("true ", len(pixel), " 1 bytes follow IEND")},
		{format.PNG, strings.Replace(pixel, "\x08\x00", "\x08\x02", 1), "false 8 the CRC of the IHDR chunk is wrong"},
		{format.PNG, pngOf(2, 1, deflated(t, strings.NewReader("\x00\x00"))), "false 33 the image data does not inflate to the 3 bytes"},
		{format.JPEG, strings.TrimSuffix(own[format.JPEG], "\xff\xd9") + "left over\xff\xd9", fmt.Sprint("true ", len(own[format.JPEG])-2, " 9 bytes of compressed data are left over")},
		{format.JPEG, own[format.JPEG][:len(own[format.JPEG])-50] + "\xff\xd9", "the compressed data ends before the image does"},
		{format.PDF, strings.Replace(own[format.PDF], "/Count 1", "/Count ?", 1), `object 2: "?" cannot stand here`},
		{format.TIFF, "II*\x00\x08\x00\x00\x00\x00\x00\x08\x00\x00\x00", "false 10 the chain of directories is empty or loops"},
		{format.PDF, strings.Replace(own[format.PDF], "%PDF-1.4\n", "%PDF-1.4\n%shifted\n", 1), "startxref points here"},
		{format.PDF, strings.Replace(own[format.PDF], "[0 0 9 9]", "(letters)", 1), "true  "},
		{format.XML, "<a><b></a>", "false 6 </a> does not close"},
		{format.XML, "<a/><a/>", "false 4 <a> is a second root"},
		{format.XML, "<a b='' b=''/>", "false 0 <a> has an attribute twice"},
		{format.XML, "<a>&nbsp;</a>", "false 9 XML syntax error"},
		{format.XML, "<a><x:b/></a>", "true 3 the prefix x is not declared"},
		{format.HTML, head + "<div><b></div>", "true 36 <b> is still open at </div>"},
		{format.HTML, head + "</i>", "true 31 </i> closes nothing"},
		{format.HTML, head + "<a href='x", "false 31 the file is cut off inside a tag"},
		{format.HTML, "<title>t</title>", "true 0 there is no doctype"},
	} {
		got := describe(t, "validate", tt.content, tt.mime)
		if got.at("valid") != "false" {
			t.Errorf("%.40q: %s", tt.content, got)
		} else if p := got.Element().FindElement("problem"); !strings.Contains(got.at("wellFormed")+" "+p.SelectAttrValue("offset", "")+" "+p.Text(), tt.want) {
			t.Errorf("%.40q: got %s at %s, want %s", tt.content, got, p.SelectAttrValue("offset", ""), tt.want)
		}
	}
	for mime, content := range map[string]string{
		format.XHTML: `<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "x.dtd"><html>&nbsp;</html>`,
		format.XML:   "\xff\xfe<\x00a\x00/\x00>\x00",
		format.SVG:   "<?xml version='1.0' encoding='ISO-8859-1'?><svg>\xe9</svg>",
		format.HTML:  head + "<meta charset=windows-1252><ul><li>caf\xe9<li>b</ul>",
	} {
		if got := describe(t, "validate", content, mime); got.at("valid") != "true" {
			t.Errorf("%.40q: %s", content, got)
		}
	}
}

// allocatedBy counts all that was allocated, freed or not.
func allocatedBy(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestBombsCostLittleMemory(t *testing.T) {
	zeros := strings.Repeat("\x00", 128<<20)
	huge := []byte(ownFiles(t)[format.JPEG])
	copy(huge[strings.Index(string(huge), "\xff\xc0")+5:], "\xff\xff\xff\xff")
	laughs := `<!DOCTYPE svg [<!ENTITY a "aaaaaaaaaa">`
	for c := 'b'; c <= 'z'; c++ {
		laughs += fmt.Sprintf(`<!ENTITY %c "%s">`, c, strings.Repeat(fmt.Sprintf("&%c;", c-1), 10))
	}
	all := runnerOf(t, "all")
	for mime, content := range map[string]string{
		format.PNG:  pngOf(1<<31-1, 1<<31-1, deflated(t, strings.NewReader(zeros))),
		format.PDF:  pdfOf(t, "", zeros),
		format.DOCX: testkit.Files{"word/document.xml": "", "docProps/core.xml": zeros, "[Content_Types].xml": zeros}.Zip(t),
		format.JPEG: string(huge),
		format.GIF:  "GIF89a\xff\xff\xff\xff\x00\x00\x00\x2c\x00\x00\x00\x00\xff\xff\xff\xff\x00\x02\x00;",
		format.SVG:  laughs + "]><svg><title>&z;</title></svg>",
		format.XML:  strings.Repeat("<a>", 300_000),
		format.MP3:  "ID3\x03\x00\x00\x7f\x7f\x7f\x7fTIT2\x7f\xff\xff\xff\x00\x00",
	} {
		if bytes := allocatedBy(func() {
			_, err := all.Describe(t.Context(), resource(content, mime))
			testkit.Must(t, err)
		}); bytes > 48<<20 {
			t.Errorf("%s of %d bytes: %d MiB were allocated", mime, len(content), bytes>>20)
		}
	}
}

func TestRandomDamageNeverCrashesOrBloatsAPlugin(t *testing.T) {
	all := runnerOf(t, "file", "wc", "exif", "dc", "summary", "properties", "validate", "pronom")
	soundFiles(t, func(t *testing.T, sample testkit.Sample) {
		t.Helper()
		random := rand.New(rand.NewPCG(1, uint64(len(sample.Content))))
		for round := range 20 {
			damaged := []byte(sample.Content)
			for range 1 + random.IntN(6) {
				// Headers and directories are at the ends.
				at := random.IntN(min(len(damaged), []int{128, 2048, len(damaged)}[random.IntN(3)]))
				if random.IntN(3) == 0 {
					at = len(damaged) - 1 - at
				}
				copy(damaged[at:], []string{"\xff\xff\xff\x7f", "\x00\x00", "\xff", "9"}[random.IntN(4)])
			}
			if round%5 == 0 {
				damaged = damaged[:random.IntN(len(damaged))]
			}
			if bytes := allocatedBy(func() {
				results, err := all.Describe(t.Context(), resource(string(damaged), sample.MIME))
				testkit.Must(t, err)
				for _, r := range results {
					if text := fmt.Sprint(r.Err); strings.Contains(text, "crashed") || strings.Contains(text, "timed out") {
						t.Errorf("%s, round %d: %s: %s", sample.Name, round, r.Name, text)
					}
				}
			}); bytes > 200<<20 {
				t.Errorf("%s, round %d: %d MiB were allocated", sample.Name, round, bytes>>20)
			}
		}
	})
}
