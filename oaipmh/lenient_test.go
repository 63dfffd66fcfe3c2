package oaipmh_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func record(identifier, metadata string) string {
	return `<record><header><identifier>` + identifier + `</identifier><datestamp>2020-01-01</datestamp></header><metadata>` + metadata + `</metadata></record>`
}

func TestRepliesThatAreAlmostXMLLoseNoRecord(t *testing.T) {
	const warning = "<br />\n<b>Deprecated</b>: it's a < b & c in <b>/oai.php</b> on line <b>3</b><br />\n"
	around := func(second string) string {
		return envelope("<ListRecords>" + record("1", "<a/>") + second + record("3", "<a><![CDATA[x]]><!-- y --></a>") +
			"<resumptionToken>t&copy=1&amp;u</resumptionToken></ListRecords>").Body
	}
	sound := around(record("2", "<a/>"))
	inUTF16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + sound)
	testkit.Must(t, err)
	for name, body := range map[string]string{
		"a warning first":        warning + `<?xml version="1.0" encoding="ISO-8859-1"?>` + sound,
		"a warning in the list":  around(warning + "<br><p>" + record("2", "<a/>")),
		"junk after the end":     sound + "\x00</html><" + warning,
		"XML 1.1":                "\xEF\xBB\xBF \n" + `<?xml version="1.1"?><!DOCTYPE x [<!ENTITY a "b">]>` + sound,
		"an unknown encoding":    `<?xml version="1.0" encoding="utf_8x"?>` + sound,
		"UTF-16":                 inUTF16,
		"bad characters":         around(record("2\x0b&#1;", "<a b='\xe9&'>\x01\xff & &what;</a>")),
		"a bad request element":  strings.Replace(sound, "<request/>", `<request set="a<b">http://x/?a&b</request>`, 1),
		"a bad responseDate":     strings.Replace(sound, "2020-01-02T", "", 1),
		"an open element":        around(record("2", "<a><i>x</a><b>")),
		"a stray end tag":        around(record("2", "<a>x</i></a></a>")),
		"a bare <":               around(record("2", "<a>p<0.05, x<y isn't</a>")),
		"an open quote":          around(record("2", `<a b="c>x</a>`)),
		"an open comment":        around(record("2", "<a><!-- x</a>")),
		"an open CDATA section":  around(record("2", "<a><![CDATA[x</a>")),
		"an open MARC record":    around(record("2", "<record><leader>")),
		"a record without end":   around(strings.TrimSuffix(record("2", "<a>x"), "</metadata></record>")),
		"a datestamp that isn't": around(strings.Replace(record("2", "<a/>"), "2020-01-01", "", 1)),
	} {
		client, _ := scripted(testkit.Reply{Body: body})
		var got []string
		info, err := client.ListRecords(oaipmh.Query{Prefix: "x"}).NextPage(t.Context(), func(r *oaipmh.Received) error {
			got = append(got, r.Identifier)
			if (r.Fault != nil) != r.Datestamp.IsZero() {
				t.Errorf("%s: datestamp %v with fault %v", name, r.Datestamp, r.Fault)
			}
			_, err := io.Copy(io.Discard, r.Metadata)
			return err
		})
		if err != nil || !slices.Equal(got, []string{"1", "2", "3"}) || info.Token != "t&copy=1&u" {
			t.Errorf("%s: records %q, token %q, error %v", name, got, info.Token, err)
		}
	}
}

func TestAListEndsIfItsTokensBringNothingNew(t *testing.T) {
	for _, tt := range []struct {
		name, records string
		pages         int
		want          error
	}{
		{"many empty pages", "", 100, nil},
		{"only empty pages", "", 400, oaipmh.ErrEndlessList},
		{"the same record", record("1", ""), 400, oaipmh.ErrEndlessList},
	} {
		var replies []testkit.Reply
		for i := range tt.pages {
			replies = append(replies, envelope(fmt.Sprintf("<ListRecords>%s<resumptionToken>%d</resumptionToken></ListRecords>", tt.records, i)))
		}
		client, _ := scripted(append(replies, page("", ""))...)
		if err := client.ListRecords(oaipmh.Query{Prefix: "x"}).Each(t.Context(), ignore); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, err, tt.want)
		}
	}
}
