package links

import (
	"bytes"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// An element is the start tag that was read last.
type element struct {
	*collector
	nesting    int
	name       []byte
	attributes []attribute
	// These are for a script element.
	isTemplate, isImportMap, isData bool
}

type attribute struct{ name, value []byte }

func (e *element) get(name string) string {
	for _, a := range e.attributes {
		if string(a.name) == name {
			return string(a.value)
		}
	}
	return ""
}

func (e *element) links() {
	for _, a := range e.attributes {
		switch string(a.name) {
		case "class", "id", "title":
			// By far the most common, and never a URL.
		case "href", "xlink:href":
			e.href(string(a.value))
		case "src", "poster", "background", "lowsrc", "dynsrc", "manifest", "icon":
			e.add(string(a.value), Embed)
		case "cite", "longdesc", "profile":
			e.add(string(a.value), Navigation)
		case "srcset", "imagesrcset":
			e.srcset(string(a.value))
		case "action", "formaction":
			if !strings.EqualFold(e.get("method")+e.get("formmethod"), "post") {
				e.target(string(a.value), Navigation)
			}
		case "data", "code", "archive":
			e.pluginFiles(a)
		case "style", "fill", "stroke", "filter", "mask", "clip-path":
			e.css(a.value)
		case "srcdoc":
			e.html(a.value, e.nesting+1)
		case "content":
			e.meta(string(a.value))
		case "value":
			e.value(string(a.value))
		default:
			e.scripted(a)
		}
	}
}

func (e *element) href(value string) {
	switch string(e.name) {
	case "base":
		if !e.hasBase && e.nesting == 0 {
			if base, err := weburl.Resolve(e.URL, value); err == nil {
				e.base = base
			}
			e.hasBase = true
		}
	case "link":
		e.related(value, e.get("rel"))
	case "image", "use", "feimage", "script":
		e.add(value, Embed)
	default:
		e.target(value, Navigation)
	}
}

// target adds a URL that may be a script instead.
func (e *element) target(value string, kind Kind) {
	const scheme = "javascript:"
	if value = strings.TrimSpace(value); hasPrefixFold(value, scheme) {
		e.script([]byte(value[len(scheme):]))
	} else {
		e.add(value, kind)
	}
}

func (e *element) meta(content string) {
	if string(e.name) != "meta" {
		return
	}
	e.tags.AddMeta(e.get("name"), content)
	if strings.EqualFold(strings.TrimSpace(e.get("http-equiv")), "refresh") {
		e.refresh(content)
	}
	name := strings.ToLower(e.get("property") + e.get("name") + e.get("itemprop"))
	isMedia := hasAnySuffix(strings.TrimSuffix(strings.TrimSuffix(name, ":url"), ":secure_url"), "image", "image:src", "video", "audio", "thumbnail", "thumbnailurl", "logo")
	switch {
	case strings.HasSuffix(name, "citation_pdf_url") || name == "eprints.document_url":
		e.addOfItem(content)
	case !strings.ContainsAny(content, "./") || strings.Contains(content, " "):
	case isMedia:
		e.add(content, Embed)
	case isAbsolute(content):
		e.add(content, Navigation)
	}
}

// pluginFiles adds those of object and applet, which are relative to codebase.
func (e *element) pluginFiles(a attribute) {
	files := []string{string(a.value)}
	switch name := string(e.name); {
	case name != "object" && name != "applet":
		return
	case string(a.name) == "archive":
		files = strings.Fields(strings.ReplaceAll(files[0], ",", " "))
	case string(a.name) == "code":
		files[0] = strings.ReplaceAll(strings.TrimSuffix(files[0], ".class"), ".", "/") + ".class"
	}
	for _, file := range files {
		// Browsers ignore it for data, where it often names the plugin's installer.
		if codebase := e.get("codebase"); codebase != "" && string(a.name) != "data" && !isAbsolute(file) && !strings.HasPrefix(file, "/") {
			file = strings.TrimSuffix(codebase, "/") + "/" + file
		}
		e.add(file, Embed)
	}
}

func (e *element) value(value string) {
	switch name := strings.ToLower(e.get("name")); {
	case string(e.name) == "param" && (name == "movie" || name == "src" || name == "url" || name == "filename"):
		e.add(value, Embed)
	case string(e.name) == "param" || string(e.name) == "option":
		e.guess(value)
	}
}

// scripted looks at event handlers, and at the attributes from which scripts
// load things lazily.
func (e *element) scripted(a attribute) {
	if bytes.HasPrefix(a.name, []byte("on")) {
		e.script(a.value)
		return
	}
	if !bytes.HasPrefix(a.name, []byte("data-")) || len(a.value) == 0 {
		return
	}
	switch name, value := string(a.name), string(a.value); {
	case strings.HasSuffix(name, "srcset") || name == "data-bgset":
		e.srcset(value)
	case value[0] == '{' || value[0] == '[':
		e.script(a.value)
	case strings.Contains(value, "url("):
		e.css(a.value)
	case strings.ContainsAny(value, "./") && hasAnySuffix(name, "src", "-original", "-lazy", "-lazyload", "-bg", "-background", "image", "-img", "-poster", "-thumb"):
		e.add(value, Embed)
	default:
		e.guess(value)
	}
}

func (c *collector) srcset(value string) {
	EachInSrcset(value, func(_ int, reference string) { c.add(reference, Embed) })
}

// EachInSrcset visits each URL with its offset. It splits as the HTML standard
// does: a URL ends at white space, so it may hold commas.
func EachInSrcset(value string, visit func(offset int, reference string)) {
	const space = " \t\n\f\r"
	for rest := value; ; {
		if rest = strings.TrimLeft(rest, space+","); rest == "" {
			return
		}
		candidate := rest
		if end := strings.IndexAny(rest, space); end >= 0 {
			candidate = rest[:end]
		}
		visit(len(value)-len(rest), strings.TrimRight(candidate, ","))
		rest = rest[len(candidate):]
		for inParentheses := false; !strings.HasSuffix(candidate, ",") && rest != "" && (inParentheses || rest[0] != ','); rest = rest[1:] {
			inParentheses = rest[0] == '(' || inParentheses && rest[0] != ')'
		}
	}
}

func hasAnySuffix(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return false
}
