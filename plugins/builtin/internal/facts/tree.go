package facts

import (
	"strings"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/plugins"
)

// MaxValue is the number of bytes to which a value from a file is cut.
const MaxValue = 4000

// Add appends an element for each value that is not empty, and returns the last.
func Add(parent *etree.Element, name string, values ...string) (last *etree.Element) {
	for _, value := range values {
		if value == "" {
			continue
		}
		if len(value) > MaxValue {
			value = strings.ToValidUTF8(value[:MaxValue], "") + "…"
		}
		last = parent.CreateElement(name)
		last.SetText(value)
	}
	return last
}

// A result outlives its run's reservation, and over a hundred records may wait
// to be sent. So once an output has this many bytes, it gets only short values.
const maxOutput, shortValue = 128 << 10, 100

func dropLongValues(root *etree.Element) {
	size := 0
	for _, e := range root.ChildElements() {
		text := e.Text()
		escaped := len(text) + len("amp;")*(strings.Count(text, "&")+strings.Count(text, "<")+strings.Count(text, ">")+strings.Count(text, "\r"))
		if size+escaped > maxOutput && escaped > shortValue {
			root.RemoveChild(e)
			continue
		}
		size += escaped
	}
}

// Output puts each element on a line of its own, so that the content also reads
// well as text.
func Output(root *etree.Element) (plugins.Output, error) {
	dropLongValues(root)
	root.IndentWithSettings(&etree.IndentSettings{Spaces: 1, PreserveLeafWhitespace: true})
	return plugins.Output{XML: root}, nil
}
