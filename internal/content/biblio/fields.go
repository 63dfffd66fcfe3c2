package biblio

import (
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
)

func (e element) attribute(name string) string { return xmlscan.Value(e.attributes, name) }

// field returns the element's name, or for DSpace's DIM that of the field it stands for.
func (e element) field() string {
	if e.localName == "field" {
		return e.attribute("element")
	}
	name, _, _ := strings.Cut(e.localName, ".") // as in identifier.uri
	return name
}

// target returns the file or page that an element's attributes name, or "".
func (e element) target() string {
	switch e.localName {
	case "FLocat": // METS
		return e.attribute("href")
	case "Resource": // DIDL
		return e.attribute("ref")
	case "aggregates", "isShownAt", "isShownBy": // ORE and Europeana, in RDF
		return e.attribute("resource")
	case "link": // ORE, in Atom
		relation := e.attribute("rel")
		if relation == "alternate" || relation == "enclosure" || strings.HasSuffix(relation, "/aggregates") {
			return e.attribute("href")
		}
	}
	return ""
}

var fieldsWithURLs = []string{
	"identifier", "relation", "hasPart", "hasFormat", // Dublin Core
	"Identifier",                  // DIDL
	"url",                         // MODS
	"file", "alternateIdentifier", // OpenAIRE and DataCite
	"isShownAt", "isShownBy", // Europeana
}

// holdsURL reports whether a URL in the element's text leads to the item, and not
// for example to a licence or a vocabulary.
func (e element) holdsURL() bool {
	isMARCLink := e.localName == "subfield" && e.attribute("code") == "u"
	return isMARCLink || slices.Contains(fieldsWithURLs, e.field())
}

// holdsBytes reports whether the element's text is a file in base64.
func (e element) holdsBytes() bool {
	return e.localName == "binData" || e.attribute("encoding") == "base64"
}

// isTitle judges the innermost of the open elements.
func isTitle(open []element) bool {
	e := open[len(open)-1]
	if e.localName == "subfield" && len(open) > 1 {
		return e.attribute("code") == "a" && open[len(open)-2].attribute("tag") == "245"
	}
	return e.field() == "title"
}
