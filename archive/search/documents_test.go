package search_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func needsPDFium(t *testing.T) {
	t.Helper()
	testkit.Slow(t)
}

func ordinaryDocumentsAreFoundByTextMetadataAndFormat(t *testing.T, o opener) {
	t.Helper()
	needsPDFium(t)
	var pages []page
	for _, s := range testkit.Samples(t) {
		pages = append(pages, page{URL: "http://a.test/" + s.Name, Type: format.Unknown, Body: s.Content})
	}
	x := o.indexed(t, archivetest.New(t, pages...))
	for query, want := range map[string]string{
		`"proin lacinia cursus congue"`:    "lorem-lo-pdfa.pdf lorem-lo.doc lorem-lo.docx lorem-lo.odt lorem-lo.pdf lorem-lo.rtf lorem.txt",
		`"keep old pages" "cafe naive"`:    "slides.ppt slides.pptx",
		`"this is an example"`:             "odf13.odp odf13.ods odf13.odt",
		"sjaantje":                         "wordperfect.rtf",
		`"better than ugly" type:pdf`:      "google-doc-document.pdf",
		"type:application/pdf -lorem":      "google-doc-document.pdf pdflatex-4-pages.pdf",
		"examplecam":                       "pattern-exif.jpg",
		`"example artist" url:id3v23`:      "tone-id3v23.mp3",
		"format:fmt/40 OR format:fmt/1756": "lorem-lo.doc lorem-lo.odt odf13.odt",
	} {
		if got := sorted(find(t, x, search.Request{Query: query})); got != want {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
	if h := find(t, x, search.Request{Query: "archives type:ppt"}).Hits[0]; h.Title != "Sample Slides" || !strings.HasPrefix(h.Snippet, "Web archives keep") {
		t.Errorf("the slides: %+v", h)
	}
	for s := range x.Skipped(t.Context()) {
		t.Errorf("skipped %+v", s)
	}
}

// nestedPDF draws a word fanOut to the power of depth times.
func nestedPDF(fanOut, depth int) string {
	var out strings.Builder
	out.WriteString("%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n")
	out.WriteString("3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R/Resources<</XObject<</X 5 0 R>>>>>> endobj\n")
	for level := range depth + 1 {
		content := strings.Repeat("/X Do ", fanOut)
		if level == depth {
			content = "BT /F 9 Tf (needle) Tj ET"
		}
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		_, _ = io.WriteString(w, content) // a Buffer cannot fail
		_ = w.Close()
		fmt.Fprintf(&out, "%d 0 obj <</Subtype/Form/BBox[0 0 99 99]/Resources<</XObject<</X %d 0 R>>/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream endobj\n",
			4+level, 5+level, packed.Len(), &packed)
	}
	return out.String() + "trailer <</Root 1 0 R>>\n%%EOF\n"
}

func documentsThatHangOrBloatAreSkippedAndListed(t *testing.T, o opener) {
	t.Helper()
	needsPDFium(t)
	bomb := testkit.Files{"[Content_Types].xml": "", "word/document.xml": strings.Repeat(" ", 65<<20)}.Zip(t)
	for _, tt := range []struct {
		page
		timeout time.Duration
		want    string
	}{
		{page{Type: format.PDF, Body: nestedPDF(1000, 8)}, 200 * time.Millisecond, "took longer than 200ms"},
		{page{Type: format.PDF, Body: "%PDF-1.4\nno more"}, 0, "cannot open it"},
		{page{Type: format.DOCX, Body: bomb}, 0, "more than 64 MiB"},
		{page{Header: "Content-Encoding: gzip\r\n", Body: strings.Repeat(archivetest.Gzip(strings.Repeat(" ", 8<<20)), 5000)}, 0, "first 4 MiB"},
		{page{Type: format.Plain, Body: strings.Repeat("long text ", 200_000)}, 0, "first 1 MiB of its text"},
	} {
		tt.URL = "http://a.test/awkward"
		a := archivetest.New(t, tt.page)
		x := o(t, a)
		_, err := x.Update(t.Context(), search.UpdateOptions{Timeout: tt.timeout})
		testkit.Must(t, err)
		var reasons string
		for s, err := range x.Skipped(t.Context()) {
			testkit.Must(t, err)
			reasons += s.URL + ": " + s.Reason
		}
		archivetest.Add(t, a, "", page{URL: "http://a.test/sound", Type: format.PDF, Body: nestedPDF(1, 1)})
		update(t, x)
		if got := sorted(find(t, x, search.Request{Query: "url:awkward OR needle"})); !strings.Contains(reasons, "awkward: ") || !strings.Contains(reasons, tt.want) || got != "awkward sound" {
			t.Errorf("skipped %q and found %q, want %q", reasons, got, tt.want)
		}
	}
}
