package crate

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/beevik/etree"
)

func locateSchema(e *etree.Element, namespace, location string) {
	e.CreateAttr("xmlns:xsi", namespaceXSI)
	e.CreateAttr("xsi:schemaLocation", namespace+" "+location)
}

// serialize replaces whatever XML forbids with U+FFFD. The canonical forms
// keep carriage returns and tabs from being lost to a parser.
func serialize(e *etree.Element) []byte {
	out := bytes.NewBuffer(make([]byte, 0, 4<<10))
	e.WriteTo(out, &etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true})
	return out.Bytes()
}

func parseTree(document []byte, namespace, name string) (*etree.Element, error) {
	tree := etree.NewDocument()
	if err := tree.ReadFromBytes(document); err != nil {
		return nil, fmt.Errorf("malformed XML in %s: %w", name, err)
	}
	root := tree.Root()
	if root == nil || !is(root, namespace, name) {
		return nil, fmt.Errorf("expected a %s element in the namespace %s", name, namespace)
	}
	return root, nil
}

func is(e *etree.Element, namespace, name string) bool {
	return e.Tag == name && e.NamespaceURI() == namespace
}

func childText(e *etree.Element, path string) string {
	if child := descend(e, path); child != nil {
		return child.Text()
	}
	return ""
}

// descend follows the first child of each name in a path. FindElement would
// compile the path at every call.
func descend(e *etree.Element, path string) *etree.Element {
	for name := range strings.SplitSeq(path, "/") {
		if e != nil {
			e = e.SelectElement(name)
		}
	}
	return e
}
