// Package xmp reads the simple properties of an XMP packet.
package xmp

import (
	"bytes"
	"encoding/xml"
	"strings"
)

const namespaceRDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"

// Property is one value. A list gives a Property for each item.
type Property struct{ Name, Value string }

// MaxMemoryPerByte bounds [Memory] for a packet of nothing but attributes.
const MaxMemoryPerByte = 48

// Memory returns the most that parsing a packet takes, in bytes.
func Memory(data []byte) int64 {
	const perByte, perAttribute, perElement = 6, 250, 100
	estimate := perByte*len(data) + perAttribute*bytes.Count(data, []byte("=")) + perElement*bytes.Count(data, []byte("<"))
	return int64(min(estimate, MaxMemoryPerByte*len(data)))
}

// Parse returns what it can read of the first packet in data. The fields of a
// structure come as properties of their own.
func Parse(data []byte) (properties []Property) {
	start := bytes.Index(data, []byte("<rdf:RDF"))
	if start < 0 {
		return nil
	}
	tokens := xml.NewDecoder(bytes.NewReader(data[start:]))
	var names []string // of the property that each open element belongs to
	for len(names) < 64 {
		token, _ := tokens.Token()
		switch t := token.(type) {
		case nil:
			return properties
		case xml.StartElement:
			name := t.Name.Local
			if isRDF(t.Name) && len(names) > 0 {
				name = names[len(names)-1]
			}
			names = append(names, name)
			for _, a := range t.Attr {
				if isRDF(a.Name) && a.Name.Local == "resource" {
					properties = append(properties, Property{name, a.Value})
				} else if !isRDF(a.Name) && a.Name.Space != "xmlns" && a.Name.Space != "" && a.Name.Local != "lang" {
					properties = append(properties, Property{a.Name.Local, a.Value})
				}
			}
		case xml.CharData:
			if text := strings.TrimSpace(string(t)); text != "" {
				properties = append(properties, Property{names[len(names)-1], text})
			}
		case xml.EndElement:
			if names = names[:len(names)-1]; len(names) == 0 {
				return properties
			}
		}
	}
	return properties
}

// The prefix is left unresolved if it was declared outside rdf:RDF.
func isRDF(name xml.Name) bool { return name.Space == namespaceRDF || name.Space == "rdf" }
