package crate

import (
	"strings"

	"github.com/beevik/etree"
)

// StateIDXML returns the description by which Identify names a server's state.
// When the id changes, the server has lost its memory of what it deleted.
func StateIDXML(id, schemaURL string) []byte { return noteXML("stateId", id, schemaURL) }

// FindStateID returns the id among Identify's descriptions, or "".
func FindStateID(descriptions [][]byte) string { return findNote("stateId", descriptions) }

// PostponedXML returns the about element of a record whose resource cannot be
// read just now. The reason must not be empty.
func PostponedXML(reason, schemaURL string) []byte { return noteXML("postponed", reason, schemaURL) }

// FindPostponed returns the reason among a record's about elements, or "" if the
// record is not postponed.
func FindPostponed(about [][]byte) string { return findNote("postponed", about) }

// A note is an element of our namespace that holds only text.
func noteXML(name, text, schemaURL string) []byte {
	e := etree.NewElement(name)
	e.CreateAttr("xmlns", Namespace)
	locateSchema(e, Namespace, schemaURL)
	e.SetText(text)
	return serialize(e)
}

func findNote(name string, elements [][]byte) string {
	for _, element := range elements {
		if e, err := parseTree(element, Namespace, name); err == nil {
			return strings.TrimSpace(e.Text())
		}
	}
	return ""
}
