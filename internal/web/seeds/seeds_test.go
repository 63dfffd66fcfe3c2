package seeds_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

// read spells a bare seed with ?, and an unusable line by its number.
func read(list string) string {
	var got []string
	for line, err := range seeds.Read(strings.NewReader(list)) {
		switch {
		case err != nil:
			got = append(got, err.Error())
		case line.Fault != nil:
			got = append(got, fmt.Sprint("!", line.Number))
		case line.Bare:
			got = append(got, "?"+strings.TrimPrefix(line.URL.String(), "https://"))
		default:
			got = append(got, strings.TrimPrefix(line.URL.String(), "http://"))
		}
	}
	return strings.Join(got, " ")
}

func TestListsAsPeopleKeepThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Name\tURL\r\nBücher\thttp://bücher.test\r\n")
	for list, want := range map[string]string{
		"# seeds\nnot a url\nlibrary.example\n\nftp://a.test\nhttp://\nme@a.test\n12\nHTTP://B.test/x#y # why\n": "!2 ?library.example/ !5 !6 !7 !8 b.test/x",
		"\uFEFFa.test\rb.test:80\r\n <http://c.test/> \n127.0.0.1:8080/x":                                        "?a.test/ b.test/ c.test/ ?127.0.0.1:8080/x",
		"http://a.test/x,y\nhttp://b.test/x;y=1,2\n":                                                             "a.test/x,y b.test/x;y=1,2",
		"http://a.test/x,y\nhttp://b.test/\nhttp://c.test/\nd.test,\n":                                           "a.test/x,y b.test/ c.test/ ?d.test/",
		"http://a.test/ The A\nThe B: http://b.test/\nhttp://c.test/my file.pdf\nd.test the D":                   "a.test/ b.test/ c.test/my%20file.pdf ?d.test/",
		"URL\na.test\n":                       "?a.test/",
		"a.test,The A\nhttp://b.test/x,B\n":   "?a.test/ b.test/x",
		"url,title\nhttp://a.test/x,A\n":      "a.test/x",
		"#,Titel,Adresse\n1,A,a.test\n":       "?a.test/",
		"Stuff.test,http://a.test/\nB,b.test": "a.test/ ?b.test/",
		"Seeds 2026;;\n;;\nName;Website;Notes\n\"A; the\";http://a.test/x,y;\"see\nhttp://no.test\"\nB;;http://no.test\nC;c.test;\n": "a.test/x,y !6 ?c.test/",
		"sep=,\ntitle,url\n\"A,http://a.test/\nB, and more,http://b.test/\n5\" C,c.test":                                             "a.test/ b.test/ ?c.test/",
		"url,found at\na.test,http://no.test/\n":                                                                                     "?a.test/",
		"A,none\n":                                                                                                                   "!1",
		utf16:                                                                                                                        "xn--bcher-kva.test/",
		"b\xFCcher.test\n例え。テスト\n":                                                                                                   "?xn--bcher-kva.test/ ?xn--r8jz45g.xn--zckzah/",
		"PK\x03\x04\x14":                                                                                                             "it is not a text file; save it as CSV or as UTF-8 text",
		"":                                                                                                                           "",
	} {
		if got := read(list); got != want {
			t.Errorf("%q\n got %s\nwant %s", list, got, want)
		}
	}
}

func TestAPasswordIsNotQuoted(t *testing.T) {
	count := 0
	for line, err := range seeds.Read(strings.NewReader("http://me:hunter2@a.test/\nftp://me:hunter2@a.test/\nhttp://me:hunter2@a b/")) {
		if count++; err != nil || line.Fault == nil || strings.Contains(line.Text+line.Fault.Error(), "hunter2") {
			t.Errorf("got %+v", line)
		}
	}
	if count != 3 {
		t.Errorf("%d lines, want 3", count)
	}
}
