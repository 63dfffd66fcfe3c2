package links

import (
	"bytes"
	"hash/fnv"
	"strings"
	"unicode"
)

// A page with fewer letters than this shows little more than a title and a menu.
const shellLetters = 150

// A Template is what a page's markup shows of the work that its scripts will do.
type Template struct {
	HasScript bool
	// IsShell says that the page has a script and hardly any text of its own.
	IsShell bool
	// Sum is the same for pages with the same scripts, and the same kinds of places for
	// them to fill. Text, and the values in inline scripts, do not count.
	Sum uint64
}

// A templateReader gathers a Template. Its methods do nothing if it is nil.
type templateReader struct {
	hasScript bool
	letters   int
	// features has a hash of each script, custom element, data attribute and empty container.
	features map[uint64]struct{}
	// container describes the element that has just begun, for as long as it is empty.
	container string
	// inFallback says that the text is for browsers without scripts.
	inFallback bool
}

// add leaves out digits, since they mostly number a page's own items.
func (t *templateReader) add(kind string, text []byte) {
	hash := fnv.New64a()
	hash.Write([]byte(kind))
	for part := range bytes.FieldsFuncSeq(text, unicode.IsDigit) {
		hash.Write(part)
	}
	t.features[hash.Sum64()] = struct{}{}
}

func (t *templateReader) startTag(e *element) {
	if t == nil {
		return
	}
	t.container = ""
	switch string(e.name) {
	case "script":
		source, _, _ := strings.Cut(e.get("src"), "?")
		if isExecutable(e.get("type")) {
			t.hasScript = true
			// Its folder is left out, since a relative path differs from page to page.
			t.add("script", []byte(source[strings.LastIndexByte(source, '/')+1:]))
		}
	case "div", "section", "main", "canvas":
		t.container = e.get("id") + " " + e.get("class")
	case "noscript":
		t.inFallback = true
	}
	if bytes.IndexByte(e.name, '-') >= 0 {
		t.add("element", e.name)
	}
	for _, a := range e.attributes {
		if bytes.HasPrefix(a.name, []byte("data-")) {
			t.add("attribute", a.name)
		}
		if string(a.name) == "onload" {
			t.hasScript = true
			t.add("inline", withoutStrings(a.value))
		}
	}
}

// isExecutable takes the type of a script element, which may hold data instead.
func isExecutable(scriptType string) bool {
	scriptType = strings.ToLower(strings.TrimSpace(scriptType))
	return scriptType == "" || scriptType == "module" || strings.Contains(scriptType, "script")
}

func (t *templateReader) endTag(name []byte) {
	if t.container != "" {
		t.add("container", []byte(t.container))
	}
	t.container = ""
	if string(name) == "noscript" {
		t.inFallback = false
	}
}

func (t *templateReader) inlineScript(e *element, source []byte) {
	if t != nil && !e.isData {
		t.add("inline", withoutStrings(source))
	}
}

func (t *templateReader) visibleText(text []byte) {
	if t == nil {
		return
	}
	text = bytes.TrimSpace(text)
	if len(text) > 0 {
		t.container = ""
	}
	if !t.inFallback {
		t.letters += len(text)
	}
}

// withoutStrings returns the beginning of a script, less what is in quotes. A quote in a
// comment misleads it, which at worst splits one template into two.
func withoutStrings(source []byte) []byte {
	const most = 1000
	var code []byte
	var quote byte
	for i := 0; i < len(source) && len(code) < most; i++ {
		switch c := source[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c > ' ' && c != ',' && c != ':':
			code = append(code, c)
		}
	}
	return code
}

func (t *templateReader) template() Template {
	if t == nil || !t.hasScript {
		return Template{}
	}
	found := Template{HasScript: true, IsShell: t.letters < shellLetters}
	for feature := range t.features {
		found.Sum += feature
	}
	if found.IsShell {
		found.Sum++
	}
	return found
}
