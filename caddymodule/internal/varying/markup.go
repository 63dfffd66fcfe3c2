package varying

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// A difference is a place in the kept answer at which a fresh one has something else.
type difference struct {
	Place
	kind  Kind
	fresh string
	// evident says that it needs no learning, as with a clock that shows the time.
	evident bool
}

// A differ walks two answers side by side.
type differ struct {
	keptAt, freshAt time.Time
	node            int // the number of the kept answer's current node
	found           []difference
	// hasStableText says that the answers have some visible text in common.
	hasStableText bool
}

// A setting is what surrounds some text.
type setting struct {
	// isMain is for the page's own content, where only values may vary.
	isMain bool
	// isCode is for scripts, styles and data, in which quotes and brackets end a value.
	isCode  bool
	visible bool
	// label may say that the text is a nonce.
	label string
}

func differences(kept, fresh Answer) []difference {
	if bytes.Equal(kept.Body, fresh.Body) {
		return nil
	}
	d := differ{keptAt: kept.Time, freshAt: fresh.Time}
	switch essence := format.Essence(kept.ContentType); {
	case format.IsHTML(essence):
		d.documents(kept.Body, fresh.Body)
	case bytes.IndexByte(kept.Body, 0) >= 0:
		d.add(difference{kind: edit})
	default:
		d.text(Place{}, setting{isCode: essence != format.Plain, visible: true}, string(kept.Body), string(fresh.Body))
	}
	// A page of which nothing stays has been rewritten.
	for i, found := range d.found {
		if !d.hasStableText && found.Attribute == "" && (found.kind == Text || found.kind == Element) {
			d.found[i].kind = edit
		}
	}
	return d.found
}

func (d *differ) add(found difference) { d.found = append(d.found, found) }

func (d *differ) documents(kept, fresh []byte) {
	keptTree, keptErr := html.Parse(bytes.NewReader(kept))
	freshTree, freshErr := html.Parse(bytes.NewReader(fresh))
	if keptErr != nil || freshErr != nil {
		d.add(difference{kind: edit})
		return
	}
	d.children(keptTree, freshTree, setting{})
}

// nodes compares two that have the same shape.
func (d *differ) nodes(kept, fresh *html.Node, around setting) {
	d.node++
	switch kept.Type {
	case html.ElementNode:
		d.attributes(kept, fresh)
		d.children(kept, fresh, around.inside(kept))
	case html.TextNode:
		d.text(Place{Node: d.node}, around, kept.Data, fresh.Data)
	default:
		d.text(Place{Node: d.node}, setting{}, kept.Data, fresh.Data)
	}
}

func (s setting) inside(element *html.Node) setting {
	switch element.Data {
	case "body":
		s.visible = true
	case "title", "h1", "main", "article":
		s.isMain = true
	case "aside", "nav", "footer":
		s.isMain = false
	case "script", "style":
		return setting{isCode: true}
	}
	return s
}

func (d *differ) attributes(kept, fresh *html.Node) {
	if slices.Equal(kept.Attr, fresh.Attr) {
		return
	}
	label := attribute(kept, "name") + " " + attribute(kept, "id")
	for i, a := range kept.Attr {
		d.text(Place{Node: d.node, Attribute: a.Key}, setting{isCode: true, label: label + " " + a.Key}, a.Val, fresh.Attr[i].Val)
	}
}

func attribute(element *html.Node, name string) string {
	for _, a := range element.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func (d *differ) children(kept, fresh *html.Node, around setting) {
	keptChildren, freshChildren := slices.Collect(kept.ChildNodes()), slices.Collect(fresh.ChildNodes())
	if slices.EqualFunc(keptChildren, freshChildren, sameShape) {
		for i := range keptChildren {
			d.nodes(keptChildren[i], freshChildren[i], around)
		}
		return
	}
	found := difference{Place: Place{Node: d.node + 1}, kind: edit}
	for range kept.Descendants() {
		d.node++
	}
	found.LastNode = d.node
	if around.visible && !around.isMain && isReplaced(kept, fresh) {
		found.kind = Element
	}
	var content strings.Builder
	_ = html.Render(&content, fresh) // it is only to tell one content from another
	found.fresh = content.String()
	d.add(found)
}

func sameShape(a, b *html.Node) bool {
	sameName := func(a, b html.Attribute) bool { return a.Key == b.Key }
	return a.Type == b.Type && (a.Type != html.ElementNode || a.Data == b.Data && slices.EqualFunc(a.Attr, b.Attr, sameName))
}

// isReplaced reports whether an element has other content altogether. If some of
// it has stayed, then something was added or removed, and that is an edit.
func isReplaced(kept, fresh *html.Node) bool {
	before, after := contentOf(kept), contentOf(fresh)
	for piece := range before {
		if after[piece] {
			return false
		}
	}
	return len(before) > 0 && len(after) > 0
}

// contentOf returns the texts and the embedded URLs below an element.
func contentOf(element *html.Node) map[string]bool {
	content := map[string]bool{}
	for node := range element.Descendants() {
		piece := attribute(node, "src")
		if node.Type == html.TextNode {
			piece = strings.TrimSpace(node.Data)
		}
		if piece != "" {
			content[piece] = true
		}
	}
	return content
}
