package format

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// decodeText names the encoding of head, and returns it in a form in which
// ASCII can be searched for.
func decodeText(head []byte, whole bool) (encoding string, text []byte) {
	for mark, name := range map[string]string{"\xFF\xFE": "utf-16le", "\xFE\xFF": "utf-16be"} {
		if bytes.HasPrefix(head, []byte(mark)) {
			text := charsets.Decode(head, name)
			if controls, _, _ := classify(text); controls {
				return Binary, nil
			}
			return name, text
		}
	}
	controls, high, c1 := classify(head)
	if controls {
		return Binary, nil
	}
	isUTF8 := !high || utf8.Valid(head) || !whole && utf8.Valid(charsets.WholeRunes(head))
	if isUTF8 {
		head = bytes.TrimPrefix(head, []byte("\uFEFF"))
	}
	return byteClasses{high: high, c1: c1, invalidUTF8: !isUTF8}.encoding(), head
}

func classify(head []byte) (controls, high, c1 bool) {
	for _, c := range head {
		switch {
		case c >= ' ' && c < 0x7F:
		case c >= 0x80:
			high, c1 = true, c1 || c < 0xA0
		case c < '\a' || c > '\r' && c != 0x1A && c != 0x1B:
			return true, high, c1
		}
	}
	return false, high, c1
}

var (
	// The first element, after any declarations and comments.
	rootElement = regexp.MustCompile(`(?s)^(?:\s|<\?.*?\?>|<!--.*?-->|<!(?i:doctype)[^>\[]*(?:\[.*?\]\s*)?>)*<(?:[\w.-]+:)?([\w.-]+)`)
	htmlTag     = regexp.MustCompile(`(?i)<(?:!doctype\s+html|html|head|body|title|script|style|table|meta|a\s+href=?)[\s>"']`)
	htmlElement = regexp.MustCompile(`(?i)^(?:p|div|span|h[1-6]|ul|ol|br|img|link|section|article|form|iframe|frameset)$`)
)

func textType(text []byte, whole bool) string {
	text = bytes.TrimLeft(text, " \t\r\n")
	for _, magic := range []struct{ prefix, mime string }{
		{`{\rtf`, RTF},
		{"%PDF-", PDF},
		{"%!PS", "application/postscript"},
		{"BEGIN:VCALENDAR", "text/calendar"},
		{"BEGIN:VCARD", "text/vcard"},
		{"WEBVTT", "text/vtt"},
		{"WARC/1.", "application/warc"},
		{"<?php", "text/x-php"},
		{"#!", "text/x-script"},
	} {
		if bytes.HasPrefix(text, []byte(magic.prefix)) {
			return magic.mime
		}
	}
	switch {
	case bytes.HasPrefix(text, []byte("<")):
		return markupType(text[:min(len(text), 4096)])
	case isJSON(text, whole):
		return JSON
	case isCSV(text, whole):
		return CSV
	}
	return Plain
}

func markupType(text []byte) string {
	declared := bytes.HasPrefix(text, []byte("<?xml"))
	var root string
	if match := rootElement.FindSubmatch(text); match != nil {
		root = string(match[1])
	}
	switch {
	case root == "svg":
		return SVG
	case root == "rss":
		return "application/rss+xml"
	case root == "feed" && bytes.Contains(text, []byte("http://www.w3.org/2005/Atom")):
		return "application/atom+xml"
	case declared && root == "html":
		return XHTML
	case declared:
		return XML
	case root == "html" || htmlElement.MatchString(root) || htmlTag.Match(text):
		return HTML
	case root != "" && bytes.Contains(text, []byte(" xmlns")):
		return XML
	}
	return Plain
}

// isCSV wants three rows or more, all with the same number of fields. Prose and
// code have a space after a comma, or nothing.
func isCSV(text []byte, whole bool) bool {
	const minRows, enoughRows = 3, 20
	first, _, hasLines := bytes.Cut(text, []byte("\n"))
	first = bytes.TrimSpace(first)
	if !hasLines || !bytes.Contains(first, []byte(",")) || bytes.Contains(first, []byte(", ")) || bytes.HasSuffix(first, []byte(",")) {
		return false
	}
	if !whole {
		text = text[:bytes.LastIndexByte(text, '\n')]
	}
	rows := csv.NewReader(bytes.NewReader(text))
	rows.ReuseRecord = true
	for count := range enoughRows {
		if _, err := rows.Read(); err != nil {
			return errors.Is(err, io.EOF) && count >= minRows
		}
	}
	return true
}

func isJSON(text []byte, whole bool) bool {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	if whole {
		return json.Valid(text)
	}
	return errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}
