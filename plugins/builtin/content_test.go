package builtin_test

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type countingReader struct {
	io.ReaderAt
	read, longest atomic.Int64
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, offset)
	c.read.Add(int64(n))
	c.longest.Store(max(c.longest.Load(), int64(n)))
	return n, err
}

func TestAllDigestsComeFromOneReadInShortSteps(t *testing.T) {
	r := resource(testkit.Noise(1, 1<<20), "")
	counted := &countingReader{ReaderAt: r.Content}
	r.Content = counted
	_, err := runnerOf(t, "md5", "sha1", "sha256", "sha512").Describe(t.Context(), r)
	if err != nil || counted.read.Load() != r.Size {
		t.Errorf("read %d bytes of %d, %v", counted.read.Load(), r.Size, err)
	}
	if _, err := runnerOf(t, "pronom").Describe(t.Context(), r); err != nil || counted.longest.Load() > 32<<10 {
		t.Errorf("%d bytes were read without a pause, %v", counted.longest.Load(), err)
	}
}

func TestFileNamesTheEncodingOfAWholeText(t *testing.T) {
	long := strings.Repeat("plain words\n", 10_000)
	for _, tt := range []struct{ name, text, want string }{
		{"only ASCII", long, "us-ascii"},
		{"UTF-8 near the end", long + "café", "utf-8"},
		{"Latin-1 near the end", long + "caf\xE9", "iso-8859-1"},
		{"UTF-8 first, and Windows quotes last", "café" + long + "\x93so\x94", "unknown-8bit"},
		{"characters across every buffer's end", strings.Repeat("日本語", 20_000), "utf-8"},
		{"binary data after a script", long + "\x00\x01", "binary"},
	} {
		if got := describe(t, "file", tt.text, "text/plain").at("encoding"); got != tt.want {
			t.Errorf("%s: encoding %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestDublinCoreOfPages(t *testing.T) {
	const html, rest = "text/html; charset=utf-8", "type=Text; format=text/html"
	for _, tt := range []struct{ name, page, served, want string }{
		{"plain", `<html lang="da"><title> A &amp;
			B </title><META NAME="Author" content="An Office"><meta name=keywords content="a, b;a"><link rel=license href="https://example.org/l"><link rel=canonical href="/x">`,
			html, "title=A & B; creator=An Office; subject=a; subject=b; " + rest + "; language=da; rights=https://example.org/l"},
		{"Dublin Core wins", `<title>x</title><meta name="DC.Title" content="Real"><meta name="dcterms.issued" content="2008"><meta name="DC.made-up" content="?">`,
			html, "title=Real; date=2008; " + rest},
		{"Open Graph", `<meta property="og:title" content="T"><meta property="og:site_name" content="Site"><meta property="og:locale" content="en_NZ"><svg><title>icon</title></svg>`,
			html, "title=T; publisher=Site; " + rest + "; language=en-NZ"},
		{"JSON-LD", `<script type="application/ld+json">{broken</script><script type="application/ld+json">{"@graph": [{"@type": "WebPage", "name": "page"},
			{"@type": ["NewsArticle"], "headline": "H", "author": [{"@id": "#a"}, "B"], "publisher": {"name": "P"}, "datePublished": "2008-03-13", "keywords": ["k"], "about": 5},
			{"@type": "Organization", "@id": "#a", "name": "A"}]}</script>`,
			html, "title=H; creator=A; creator=B; subject=k; publisher=P; date=2008-03-13; " + rest},
		{"its own charset, whatever the server assumes", "<meta charset=windows-1251><title>\xcf\xf0\xe8</title>", html, "title=При; " + rest},
		{"http-equiv", "<meta http-equiv=Content-Type content='text/html; charset=Shift_JIS'><title>\x93\xfa\x96\x7b</title>", html, "title=日本; " + rest},
		{"the header's charset", "<title>\xf0\xd2</title>", "text/html; charset=koi8-r", "title=Пр; " + rest},
		{"no charset", "<title>caf\xe9</title><p>x", html, "title=café; " + rest},
		{"converted, with its old label", "<meta charset=iso-8859-1><title>café</title>", html, "title=café; " + rest},
		{"UTF-16", "\xff\xfe<\x00t\x00i\x00t\x00l\x00e\x00>\x00\xe9\x00", html, "title=é; " + rest},
		{"a control character", "<title>a\x03b</title>", html, "title=a\uFFFDb; " + rest},
		{"empty", "", html, rest},
	} {
		if got := describe(t, "dc", tt.page, tt.served).String(); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.name, got, tt.want)
		}
	}
}

func TestPropertiesAndDublinCoreOfDocuments(t *testing.T) {
	const core = `<cp:coreProperties xmlns:cp="c" xmlns:dc="d"><dc:title>Budget</dc:title><dc:creator>An Office</dc:creator><cp:lastModifiedBy>Other</cp:lastModifiedBy>
		<created>2008-03-13T09:30:00Z</created></cp:coreProperties>`
	frame := "\xff\xfb\x90\x00" + strings.Repeat("\x00", 413)
	for _, tt := range []struct{ mime, content, want string }{
		{format.PDF, ownFiles(t)[format.PDF], "title=Café; author=An Office; created=2008-03-13T09:30:00+01:00; pages=1"},
		{format.XLSX, testkit.Files{"xl/workbook.xml": "", "docProps/core.xml": core, "docProps/app.xml": "<P><Application>Microsoft Excel</Application></P>"}.Zip(t),
			"title=Budget; author=An Office; created=2008-03-13T09:30:00Z; application=Microsoft Excel"},
		{format.DOCX, testkit.Files{"word/document.xml": "", "docProps/app.xml": "<P><Pages>12</Pages></P>"}.Zip(t), "pages=12"},
		{"application/rtf", `{\rtf1\ansi\ansicpg1251{\info{\title \'cf\'f0 \u233e \{x\}}{\author An Office}{\creatim\yr2008\mo3\dy13\hr9\min30}{\revtim\yr0\mo0\dy0}{\nofpages3}}}`,
			"title=Пр é {x}; author=An Office; created=2008-03-13T09:30; pages=3"},
		{format.SVG, `<svg width="2cm"><desc>D</desc><g><title>part</title></g><metadata><RDF><Work><title>T</title><creator><Agent><title>An Office</title></Agent></creator></Work></RDF></metadata></svg>`,
			"title=T; author=An Office; description=D; width=2cm"},
		{format.MP3, strings.Repeat(frame, 100), "duration=PT2.612S"},
		{format.PDF, "<html>Not found", "it is served as application/pdf, but the bytes are text/html, which this plugin does not read"},
	} {
		if got := describe(t, "properties", tt.content, tt.mime).String(); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.mime, got, tt.want)
		}
	}
	const want = "title=Café; creator=An Office; date=2008-03-13T09:30:00+01:00; type=Text; format=application/pdf"
	if got := describe(t, "dc", ownFiles(t)[format.PDF], format.PDF).String(); got != want {
		t.Errorf("dc of a PDF: %s", got)
	}
}

// A Word file with its main stream renamed has what an old Excel file has here.
func TestOldExcelIsToldApartAndRead(t *testing.T) {
	wide := func(name string) string { return strings.Join(strings.Split(name, ""), "\x00") + "\x00" }
	doc := testkit.ReadFile(t, testkit.Shared(t, "formats"), "lorem-lo.doc")
	at := strings.Index(doc, wide("WordDocument"))
	xls := doc[:at] + wide("Workbook") + strings.Repeat("\x00", 48) + "\x12" + doc[at+65:]
	if file := describe(t, "file", xls, format.DOC); file.at("mimeType") != format.XLS || file.at("servedType") != format.DOC {
		t.Errorf("file: %s", file)
	}
	if got := describe(t, "properties", xls, format.XLS).String(); got != "title=Sample Document" {
		t.Errorf("properties: %s", got)
	}
}

func TestSummary(t *testing.T) {
	const bridge = `The old bridge over the river will close for repairs in March. Dr. Engineer has a cat. Lunch was served at noon in the hall.
		Repairs to the bridge will take three weeks, and a ferry will cross the river meanwhile. The weather has been fine of late.`
	for _, tt := range []struct{ name, content, mime, language, keyword, sentence string }{
		{"text", bridge, "text/plain", "en", "bridge|repairs|river|", "The old bridge over the river will close for repairs in March."},
		{"a page", `<html lang=fr><nav>menu menu menu menu</nav><script>code code code code</script><div role=navigation><div>x</div>more more more more</div><p>` +
			strings.Replace(bridge, "old bridge", "old <b>bri</b>dge", 1), "text/html", "en", "bridge|repairs|river|", "The old bridge over the river will close for repairs in March."},
		{"German", "Die alte Brücke über den Fluss wird im März geschlossen. Die Arbeiten an der Brücke dauern drei Wochen, und eine Fähre bringt die Menschen an das andere Ufer.",
			"text/plain", "de", "brücke|", "Die alte Brücke über den Fluss wird im März geschlossen."},
		{"Japanese", "図書館は古いウェブページを保存します。保存したページは誰でも読むことができます。", "text/plain", "ja", "", "図書館は古いウェブページを保存します。"},
		{"too short to tell", `<html lang="da-DK"><h1>Hej</h1>`, "text/html", "da", "hej", "Hej"},
		{"empty", "", "text/plain", "", "", ""},
	} {
		got := describe(t, "summary", tt.content, tt.mime)
		if got.at("language") != tt.language || !strings.HasPrefix(got.at("keyword"), tt.keyword) || got.at("sentence") != tt.sentence {
			t.Errorf("%s: got %s", tt.name, got)
		}
	}
}
