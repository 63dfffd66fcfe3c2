package htmlpage

import "github.com/sheaf-archive/sheaf/internal/content/charsets"

// More of a link's text is a teaser, or a link that was never closed.
const maxAnchorText = 200

// anchors gathers the text of the link that is open. A nil one does nothing.
type anchors struct {
	href string
	text []byte
}

func (a *anchors) begin(page *Page, href string) {
	a.end(page)
	a.href = href
}

func (a *anchors) add(text []byte) {
	if a != nil && a.href != "" && len(a.text) < maxAnchorText {
		a.text = append(a.text, text[:min(len(text), maxAnchorText)]...)
	}
}

func (a *anchors) addApart(text string) {
	if a != nil && a.href != "" {
		a.add([]byte(" " + text + " "))
	}
}

// addArea adds the link of a part of an image.
func (a *anchors) addArea(page *Page, href, alt string) {
	if a != nil {
		a.begin(page, href)
		a.addApart(alt)
		a.end(page)
	}
}

func (a *anchors) end(page *Page) {
	if a == nil {
		return
	}
	if a.href != "" {
		page.Anchors = append(page.Anchors, Anchor{a.href, collapse(charsets.WholeRunes(a.text))})
	}
	a.href, a.text = "", a.text[:0]
}
