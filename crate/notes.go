package crate

import (
	"strings"

	"github.com/beevik/etree"
)

// StateIDXML returns the description by which Identify names a server's state.
// When the id changes, the server has lost its memory of what it deleted.
func StateIDXML(id, schemaURL string) []byte {
	e := etree.NewElement("stateId")
	e.CreateAttr("xmlns", Namespace)
	locateSchema(e, Namespace, schemaURL)
	e.SetText(id)
	return serialize(e)
}

// FindStateID returns the id among Identify's descriptions, or "".
func FindStateID(descriptions [][]byte) string {
	for _, description := range descriptions {
		if e, err := parseTree(description, Namespace, "stateId"); err == nil {
			return strings.TrimSpace(e.Text())
		}
	}
	return ""
}
