// Package charsets turns text in the encodings of the web and of Windows into UTF-8.
package charsets

import (
	"bytes"
	"encoding/xml"
	"io"
	"mime"
	"strconv"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 is that encoding's name.
const UTF8 = "utf-8"

// webDefault is the HTML standard's encoding for text that names none.
const webDefault = "windows-1252"

// Of returns the standard name of a Content-Type's charset, or "".
func Of(contentType string) string {
	_, parameters, _ := mime.ParseMediaType(contentType) // a malformed one has none
	_, name := charset.Lookup(parameters["charset"])
	return name
}

// Choose names the encoding of some text. served is the header's word and
// declared the text's own; either may be empty. A served UTF-8 counts for
// little, since servers put it on every text file without looking.
func Choose(text []byte, served, declared string) string {
	if name, isKnown := known(text, served, declared); isKnown {
		return name
	}
	return webDefault
}

func known(text []byte, served, declared string) (name string, isKnown bool) {
	_, declared = charset.Lookup(declared)
	switch {
	case bytes.HasPrefix(text, []byte("\xFF\xFE")):
		return "utf-16le", true
	case bytes.HasPrefix(text, []byte("\xFE\xFF")):
		return "utf-16be", true
	case bytes.HasPrefix(text, []byte("\uFEFF")):
		return UTF8, true
	case served != "" && served != UTF8:
		return served, true
	case declared == "utf-16le" || declared == "utf-16be":
		return UTF8, true // or the declaration could not have been read
	case declared == "iso-2022-jp": // which is all ASCII bytes
		return declared, true
	case declared == UTF8 || utf8.Valid(WholeRunes(text)):
		return UTF8, true
	case declared != "":
		return declared, true
	case isMostlyUTF8(text):
		return UTF8, true
	}
	return "", false
}

// isMostlyUTF8 reports whether text has no more bad bytes than good characters beyond
// ASCII. Other encodings make few such characters by chance.
func isMostlyUTF8(text []byte) bool {
	var good, bad int
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		if size > 1 {
			good++
		} else if c == utf8.RuneError {
			bad++
		}
		text = text[size:]
	}
	return bad <= good
}

// WholeRunes drops a UTF-8 sequence that was cut off at the end of text.
func WholeRunes(text []byte) []byte {
	for start := len(text) - 1; start >= 0 && start > len(text)-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			if !utf8.FullRune(text[start:]) {
				return text[:start]
			}
			break
		}
	}
	return text
}

// Decode returns text in UTF-8, without a byte-order mark.
func Decode(text []byte, name string) []byte {
	if encoding, _ := charset.Lookup(name); encoding != nil && name != UTF8 {
		text, _ = encoding.NewDecoder().Bytes(text) // it replaces what it cannot decode
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF"))
}

// FromCodePage decodes text in a Windows code page, up to any NUL.
func FromCodePage(text []byte, codePage int) string {
	name := "windows-" + strconv.Itoa(codePage)
	switch codePage {
	case 1200:
		name = "utf-16le"
	case 65001:
		name = UTF8
	case 932:
		name = "shift_jis"
	case 936:
		name = "gbk"
	case 949:
		name = "euc-kr"
	case 950:
		name = "big5"
	case 10000:
		name = "macintosh"
	}
	if encoding, _ := charset.Lookup(name); encoding == nil {
		text, _ = charmap.Windows1252.NewDecoder().Bytes(text) // as above
	}
	decoded, _, _ := bytes.Cut(Decode(text, name), []byte{0})
	return string(decoded)
}

// NewXMLDecoder reads XML in UTF-16 or in the encoding that it declares.
func NewXMLDecoder(r io.Reader) *xml.Decoder {
	d := xml.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	d.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if _, name := charset.Lookup(label); name == "utf-16le" || name == "utf-16be" {
			return input, nil // done already, by its byte-order mark
		}
		return charset.NewReaderLabel(label, input)
	}
	return d
}
