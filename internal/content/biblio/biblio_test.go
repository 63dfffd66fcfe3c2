package biblio_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/biblio"
)

func TestRead(t *testing.T) {
	for _, tt := range []struct{ name, metadata, title, links, fault string }{
		{"Dublin Core", `<dc:title>Caf&eacute; &amp; R&D ` + "\xe9\x01" + `</dc:title><dc:identifier>http://a/1?x&y</dc:identifier>` +
			`<dc:identifier>ISBN 1</dc:identifier><dc:rights>http://licence/</dc:rights>`, "Café & R&D é", "http://a/1?x&y", ""},
		{"ORE in RDF", `<ore:aggregates rdf:resource="http://a/1"/><rdf:type rdf:resource="http://terms/"/>`, "", "http://a/1", ""},
		{"MARC", `<datafield tag="245"><subfield code="a">T</subfield></datafield><datafield tag="856"><subfield code="u">http://a/1</subfield></datafield>`, "T", "http://a/1", ""},
		{"CDATA", `<title><![CDATA[a <b> &amp;]]></title>`, "a <b> &amp;", "", ""},
		{"an open element", `<title>T<i></title><url>http://a/1</url>`, "T", "http://a/1", "<i> is not closed"},
		{"a stray end tag", `<title>T</i></title>`, "T", "", "</i> closes nothing"},
	} {
		got := biblio.Read([]byte("<record><metadata>" + tt.metadata + "</metadata></record>"))
		hasRightFault := (got.Fault == nil) == (tt.fault == "") && strings.Contains(fmt.Sprint(got.Fault), tt.fault)
		if got.Title != tt.title || strings.Join(got.Links, " ") != tt.links || !hasRightFault {
			t.Errorf("%s: got %+v, want %q, %q and %q", tt.name, got, tt.title, tt.links, tt.fault)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`<record><metadata><a b='c><![CDATA[x]]><!-- y --><url>http://a/</url></:></record><?`)
	f.Fuzz(func(t *testing.T, source string) {
		for _, link := range biblio.Read([]byte(source)).Links {
			if !strings.Contains(link, "/") {
				t.Errorf("%q is no link", link)
			}
		}
	})
}
