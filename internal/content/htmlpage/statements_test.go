package htmlpage_test

import (
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestStoppingEarlyMissesNoStatement(t *testing.T) {
	const head, body = `<html lang=da><title>First</title><meta name=a content=1>`, `<p>Text<svg><title>Icon</title></svg><script src=a.js></script>`
	for _, source := range []string{
		"",
		head + body,
		body + "<TITLE>Late</TITLE>",
		head + body + "<META NAME=late CONTENT=2>",
		head + body + "<link rel=license href=/l>" + body,
		head + body + `<script data-x=">" type="application/ld&#x2B;JSON">{"name": "Late"}</script>`,
		head + body + `<script data-x="` + strings.Repeat("x", 2000) + `" type=application/ld+json>{}</script>`,
		head + `<script>"<meta name=no content=3>"</script><!-- <link rel=no> -->` + body + "<",
	} {
		content := func() *io.SectionReader { return io.NewSectionReader(strings.NewReader(source), 0, int64(len(source))) }
		want, err := htmlpage.Read(content(), "text/html")
		testkit.Must(t, err)
		want.Blocks = nil
		got, err := htmlpage.ReadStatements(content(), "text/html", nil)
		testkit.Must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%.200s: got %+v, want %+v", source, got, want)
		}
	}
}
