package query

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/net/idna"

	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

var (
	isoDate      = regexp.MustCompile(`^\d{4}-\d\d(?:-\d\d)?$`)
	schemeAndWWW = regexp.MustCompile(`(?i)^(?:https?://)?(?:www\d*\.)?`)
)

func example(f Field) string {
	return string(f) + ":" + map[Field]string{
		URL: "reports/2005", ExactURL: "example.org/about", Site: "example.org", Type: "pdf", Collection: "katrina", Format: "fmt/18",
		Date: "2005-2006", sortField: "date", reverseField: "true",
	}[f]
}

// fieldOf takes a colon for punctuation unless a field's name, or nearly that, is before it.
func fieldOf(bare string) (field Field, value string, err error) {
	name, value, hasColon := strings.Cut(bare, ":")
	if surt.IsWeb(bare) {
		return URL, bare, nil
	} else if !hasColon {
		return Text, bare, nil
	}
	name = strings.ToLower(name)
	for _, known := range []Field{URL, ExactURL, Site, Type, Collection, Format, Date, sortField, reverseField} {
		if name == string(known) {
			return known, value, nil
		}
		distance := levenshtein.ComputeDistance(name, string(known))
		if isSwap := distance == 2 && len(name) == len(known) && strings.Trim(name, string(known)) == ""; value != "" && (distance == 1 || isSwap) {
			err = fmt.Errorf("there is no filter %s:; did you mean %s:? To search for this as text, put it in quotes", name, known)
		}
	}
	return Text, bare, err
}

// URLText is the part of a URL that is searched as words.
func URLText(address string) string {
	address = address[len(schemeAndWWW.FindString(address)):]
	if plain, err := url.PathUnescape(address); err == nil {
		return plain
	}
	return address
}

func (t *Term) read(value string) (err error) {
	switch t.Field {
	case Text:
		t.Phrase = words.PhraseOf(value)
	case URL:
		if t.Phrase = words.PhraseOf(URLText(value)); len(t.Phrase.Tokens) == 0 {
			return fmt.Errorf("url: needs some letters or digits, as in: %s", example(URL))
		}
	case ExactURL:
		t.Value = surt.Key(value)
	case Site:
		t.Value, err = siteOf(value)
	case Type:
		t.Value = format.Canonical(strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(value), "/*"), "."))
	case Format:
		if t.Value = strings.ToLower(value); !format.IsPUID(t.Value) {
			return fmt.Errorf("%q is not a PRONOM id; write it like %s, or use type: for a kind of file", value, example(Format))
		}
	case Date:
		t.Period, err = periodOf(value)
	default:
		t.Value = value
	}
	return err
}

func siteOf(value string) (string, error) {
	if surt.IsWeb(value) {
		_, value, _ = strings.Cut(value, "://")
	}
	host, path, _ := strings.Cut(strings.ToLower(value), "/")
	if host = strings.Trim(host, "*."); host == "" || path != "" {
		return "", fmt.Errorf("site: takes a host or a domain suffix, as in site:example.org or site:gov; for a path add %s", example(URL))
	}
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		return ascii, nil
	}
	return host, nil
}

func periodOf(value string) (timestamp.Period, error) {
	first, last, isRange := strings.Cut(value, "..")
	if !isRange && !isoDate.MatchString(value) {
		first, last, isRange = strings.Cut(value, "-")
	}
	if !isRange {
		last = first
	}
	whole := timestamp.Period{Last: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)}
	for i, end := range []string{first, last} {
		if isoDate.MatchString(end) {
			end = strings.ReplaceAll(end, "-", "")
		}
		if end == "" && first+last != "" {
			continue
		}
		part, err := timestamp.Parse(end)
		if err != nil {
			return whole, err
		}
		if i == 0 {
			whole.First = part.First
		} else {
			whole.Last = part.Last
		}
	}
	if whole.Last.Before(whole.First) {
		return whole, fmt.Errorf("the range ends before it begins; write date:%s-%s", last, first)
	}
	return whole, nil
}

// HasSite reports whether a Site term takes a host, which may have a port.
func (t Term) HasSite(host string) bool {
	return strings.Contains(host, t.Value) && slices.Contains(SiteNames(host), t.Value)
}

// SiteNames returns the values that take a host: it and the domains above it, with and without its port.
func SiteNames(host string) (names []string) {
	for rest, found := host, true; found; _, rest, found = strings.Cut(rest, ".") {
		names = append(names, rest)
		if colon := strings.LastIndexByte(rest, ':'); colon > strings.LastIndexByte(rest, ']') {
			names = append(names, rest[:colon])
		}
	}
	return names
}

// HasType reports whether a Type term takes a MIME type.
func (t Term) HasType(mime string) bool { return slices.Contains(TypeNames(mime), t.Value) }

// TypeNames returns the values that take a MIME type: the whole, either half, and its usual names.
func TypeNames(mime string) []string {
	kind, subtype, _ := strings.Cut(mime, "/")
	subtype, _, _ = strings.Cut(strings.TrimPrefix(subtype, "x-"), "+")
	names := []string{mime, kind, subtype, ShortType(mime)}
	switch mime {
	case format.DOC, format.DOCX:
		return append(names, "word")
	case format.PPT, format.PPTX:
		return append(names, "powerpoint")
	}
	return names
}

// ShortType returns the usual extension of a type where its subtype is not that,
// and else the type itself.
func ShortType(mime string) string {
	switch mime {
	case format.Plain:
		return "txt"
	case format.XHTML:
		return "html"
	case format.JPEG:
		return "jpg"
	case format.MP3:
		return "mp3"
	case format.DOC:
		return "doc"
	case format.DOCX:
		return "docx"
	case format.PPT:
		return "ppt"
	case format.PPTX:
		return "pptx"
	case format.XLS:
		return "xls"
	case format.XLSX:
		return "xlsx"
	case format.OpenDocumentPrefix + "text":
		return "odt"
	case format.OpenDocumentPrefix + "presentation":
		return "odp"
	case format.OpenDocumentPrefix + "spreadsheet":
		return "ods"
	case "text/javascript", "application/javascript", "application/x-javascript":
		return "js"
	}
	return mime
}

// Filter writes the term that asks for a value.
func Filter(field Field, value string) string {
	if strings.ContainsFunc(value, unicode.IsSpace) {
		value = `"` + value + `"`
	}
	return string(field) + ":" + value
}
