package htmlpage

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

func (a *anchors) end(page *Page) {
	if a == nil {
		return
	}
	if text := collapse(a.text); text != "" {
		page.Anchors = append(page.Anchors, Anchor{a.href, text})
	}
	a.href, a.text = "", a.text[:0]
}
