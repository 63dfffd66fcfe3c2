package crate

import (
	"slices"
	"strings"

	"github.com/beevik/etree"
)

const namespaceDCElements = "http://purl.org/dc/elements/1.1/"

// DublinCore holds the fifteen elements of an oai_dc record. Each may repeat.
type DublinCore struct {
	Title, Creator, Subject, Description, Publisher []string
	Contributor, Date, Type, Format, Identifier     []string
	Source, Language, Relation, Coverage, Rights    []string
}

type dcElement struct {
	name   string
	values *[]string
}

func (dc *DublinCore) elements() []dcElement {
	return []dcElement{
		{"title", &dc.Title}, {"creator", &dc.Creator}, {"subject", &dc.Subject},
		{"description", &dc.Description}, {"publisher", &dc.Publisher}, {"contributor", &dc.Contributor},
		{"date", &dc.Date}, {"type", &dc.Type}, {"format", &dc.Format},
		{"identifier", &dc.Identifier}, {"source", &dc.Source}, {"language", &dc.Language},
		{"relation", &dc.Relation}, {"coverage", &dc.Coverage}, {"rights", &dc.Rights},
	}
}

// Add appends a value to the element of a name, such as "title", unless it has
// that value or there is no such element.
func (dc *DublinCore) Add(name, value string) {
	for _, element := range dc.elements() {
		if element.name == name && !slices.Contains(*element.values, value) {
			*element.values = append(*element.values, value)
		}
	}
}

// XML returns dc as an oai_dc record.
func (dc DublinCore) XML() []byte {
	root := etree.NewElement("oai_dc:dc")
	root.CreateAttr("xmlns:oai_dc", NamespaceDC)
	root.CreateAttr("xmlns:dc", namespaceDCElements)
	locateSchema(root, NamespaceDC, SchemaDC)
	for _, element := range dc.elements() {
		for _, value := range *element.values {
			root.CreateElement("dc:" + element.name).SetText(value)
		}
	}
	return serialize(root)
}

// ParseDublinCore reads an oai_dc record.
func ParseDublinCore(document []byte) (DublinCore, error) {
	var dc DublinCore
	root, err := parseTree(document, NamespaceDC, "dc")
	if err != nil {
		return dc, err
	}
	for _, element := range dc.elements() {
		for _, e := range root.SelectElements(element.name) {
			if e.NamespaceURI() == namespaceDCElements {
				*element.values = append(*element.values, strings.TrimSpace(e.Text()))
			}
		}
	}
	return dc, nil
}
