package format_test

import (
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func identify(t *testing.T, content string) format.Format {
	t.Helper()
	found, err := format.Identify(testkit.Section(content))
	testkit.Must(t, err)
	return found
}

func TestTextFormats(t *testing.T) {
	for content, want := range map[string]string{
		"":                                       "inode/x-empty binary",
		"BMW makes cars, and MZ made bicycles.":  "text/plain us-ascii",
		"caf\xe9":                                "text/plain iso-8859-1",
		"\x93quoted\x94":                         "text/plain unknown-8bit",
		"a" + strings.Repeat("é", 40_000):        "text/plain utf-8",
		"\uFEFF<!DOCTYPE HTML>\n<p>":             "text/html utf-8",
		"\xff\xfe<\x00h\x00t\x00m\x00l\x00>\x00": "text/html utf-16le",
		"<p>A fragment":                          "text/html us-ascii",
		"<3 is a heart":                          "text/plain us-ascii",
		`<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">`:           "application/xhtml+xml us-ascii",
		`<?xml version="1.0"?><!-- <html> --><!DOCTYPE svg [<!ENTITY a "b">]><svg/>`: "image/svg+xml us-ascii",
		`<?xml version="1.0"?><book><title>x</title></book>`:                         "text/xml us-ascii",
		`{"a": [1]}`:                        "application/json us-ascii",
		"[" + strings.Repeat("1,", 40_000):  "application/json us-ascii",
		"[section]\nkey=1":                  "text/plain us-ascii",
		"\x00\x01\x02 nothing that we know": "application/octet-stream binary",
	} {
		if got := identify(t, content); got.MIME+" "+got.Encoding != want {
			t.Errorf("%.50q: got %v, want %s", content, got, want)
		}
	}
}

func TestOrdinaryFiles(t *testing.T) {
	for _, sample := range testkit.Samples(t) {
		if got := identify(t, sample.Content); got.MIME != sample.MIME {
			t.Errorf("%s: got %s, want %s", sample.Name, got.MIME, sample.MIME)
		}
	}
}

func TestZIPFormatsAreToldApart(t *testing.T) {
	for want, members := range map[string]testkit.Files{
		format.DOCX:            {"[Content_Types].xml": format.DOCX + ".main+xml", "word/document2.xml": ""},
		format.XLSX:            {"xl/workbook.xml": ""},
		"application/epub+zip": {"mimetype": "application/epub+zip"},
		format.ZIP:             {"mimetype": "<script>"},
	} {
		if got := identify(t, members.Zip(t)); got.MIME != want {
			t.Errorf("%v: got %s, want %s", members, got.MIME, want)
		}
	}
}

func TestContradicts(t *testing.T) {
	for _, tt := range []struct {
		found, encoding, served string
		want                    bool
	}{
		{format.Plain, "utf-8", "text/css; charset=utf-8", false},
		{format.HTML, "utf-8", "text/plain", false},
		{format.XML, "utf-8", "application/rdf+xml", false},
		{format.ASF, format.Binary, "video/x-ms-wmv", false},
		{format.ZIP, format.Binary, "application/vnd.google-earth.kmz", false},
		{format.PNG, format.Binary, "", false},
		{format.Unknown, format.Binary, "application/x-rare", false},
		{format.PNG, format.Binary, "image/jpeg", true},
		{format.HTML, "utf-8", "application/pdf", true},
		{format.DOCX, format.Binary, "application/msword", true},
		{format.Unknown, format.Binary, "text/html", true},
	} {
		if got := (format.Format{MIME: tt.found, Encoding: tt.encoding}).Contradicts(tt.served); got != tt.want {
			t.Errorf("%s served as %q: got %t, want %t", tt.found, tt.served, got, tt.want)
		}
	}
}
