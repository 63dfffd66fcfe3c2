package dublincore

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
)

// fromStatements sorts a page's statements by vocabulary: Dublin Core itself,
// plain HTML, and Open Graph.
func fromStatements(page *htmlpage.Page) (explicit, plain, openGraph record) {
	explicit, plain, openGraph = record{}, record{}, record{}
	plain.add(title, page.Title)
	plain.add(language, page.Language)
	for _, s := range page.Statements {
		terms := strings.FieldsFunc(s.Name[:min(len(s.Name), 256)], func(c rune) bool { return c == '.' || c == ':' })
		switch {
		case len(terms) > 1 && (terms[0] == "dc" || terms[0] == "dcterms"):
			explicit.add(fromTerm(terms[1]), s.Value)
		case s.Link && (s.Name == "license" || s.Name == "canonical"):
			// A relative link means nothing without the page's address.
			if strings.Contains(s.Value, "://") {
				plain.add(map[string]element{"license": rights, "canonical": identifier}[s.Name], s.Value)
			}
		case s.Link:
		case s.Name == "keywords":
			plain.addKeywords(s.Value)
		case s.Name == "og:locale":
			openGraph.add(language, strings.ReplaceAll(s.Value, "_", "-"))
		default:
			plain.add(fromMetaName(s.Name), s.Value)
			openGraph.add(fromOpenGraph(s.Name), s.Value)
		}
	}
	return explicit, plain, openGraph
}

// fromTerm also knows the refinements in DCMI's terms.
func fromTerm(term string) element {
	switch term {
	case "created", "issued", "modified", "available":
		return date
	case "abstract":
		return description
	case "alternative":
		return title
	case "license", "accessrights":
		return rights
	case "spatial", "temporal":
		return coverage
	case "ispartof", "haspart", "isversionof", "references":
		return relation
	}
	return element(term) // any other is never asked for
}

func fromMetaName(name string) element {
	switch name {
	case "author", "citation_author":
		return creator
	case "description":
		return description
	case "publisher", "citation_publisher":
		return publisher
	case "date", "citation_publication_date":
		return date
	case "copyright", "rights":
		return rights
	case "content-language", "language":
		return language
	case "citation_doi":
		return identifier
	}
	return ""
}

func fromOpenGraph(name string) element {
	switch name {
	case "og:title":
		return title
	case "og:description":
		return description
	case "og:site_name":
		return publisher
	case "og:url":
		return identifier
	case "article:author", "book:author":
		return creator
	case "article:published_time":
		return date
	case "article:tag", "article:section":
		return subject
	}
	return ""
}

// A thing is a node of schema.org. JSON-LD allows one value or a list wherever
// there may be either, so its fields stay raw until they are read.
type thing map[string]json.RawMessage

func listOf(raw json.RawMessage) (list []json.RawMessage) {
	if json.Unmarshal(raw, &list) != nil && raw != nil {
		return []json.RawMessage{raw}
	}
	return list
}

func thingsIn(raw json.RawMessage) (things []thing) {
	for _, item := range listOf(raw) {
		var t thing
		if json.Unmarshal(item, &t) == nil {
			things = append(things, t)
		}
	}
	return things
}

func (t thing) strings(key string) (values []string) {
	for _, item := range listOf(t[key]) {
		var text string
		if json.Unmarshal(item, &text) == nil {
			values = append(values, text)
		}
	}
	return values
}

// names reads values that may be texts, things, or references to things.
func (t thing) names(key string, byID map[string]thing) (names []string) {
	size := 0
	for _, item := range listOf(t[key]) {
		// Each reference to a thing copies its names.
		if size > 2*maxValues*maxValueSize {
			break
		}
		known := len(names)
		names = append(names, thing{key: item}.strings(key)...)
		for _, other := range thingsIn(item) {
			names = append(names, slices.Concat(other.strings("name"), other.strings("@value"), byID[strings.Join(other.strings("@id"), "")].strings("name"))...)
		}
		for _, name := range names[known:] {
			size += 64 + len(name)
		}
	}
	return names
}

// rank says how well a thing stands for the page; 0 is not at all.
func (t thing) rank() int {
	switch kinds := strings.Join(t.strings("@type"), " "); {
	case slices.ContainsFunc([]string{"Person", "Organization", "BreadcrumbList", "WebSite", "ImageObject"}, func(k string) bool { return strings.Contains(kinds, k) }):
		return 0
	case strings.HasSuffix(kinds, "Page"):
		return 1
	}
	return 2
}

// fromJSONLD reads the one thing that the page is most about. A script that is
// not JSON is passed over.
func fromJSONLD(scripts []string) record {
	main, best, byID := thing{}, 0, map[string]thing{}
	for _, script := range scripts {
		for _, top := range thingsIn(json.RawMessage(script)) {
			for _, t := range append(thingsIn(top["@graph"]), top) {
				if byID[strings.Join(t.strings("@id"), "")] = t; t["@type"] != nil && t.rank() > best {
					main, best = t, t.rank()
				}
			}
		}
	}
	delete(byID, "")
	r := record{}
	for _, field := range []struct {
		key string
		to  element
	}{
		{"headline", title}, {"name", title}, {"author", creator}, {"creator", creator}, {"description", description},
		{"publisher", publisher}, {"contributor", contributor}, {"datePublished", date}, {"dateCreated", date}, {"about", subject},
		{"inLanguage", language}, {"license", rights}, {"copyrightNotice", rights}, {"identifier", identifier}, {"spatialCoverage", coverage},
	} {
		if len(r[field.to]) == 0 {
			r.add(field.to, main.names(field.key, byID)...)
		}
	}
	r.addKeywords(strings.Join(main.strings("keywords"), ","))
	return r
}
