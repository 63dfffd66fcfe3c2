package browsertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A point is in CSS pixels, from the corner of the tab's viewport.
type point struct{ x, y float64 }

// Click clicks with the mouse on the first element that matches a CSS selector
// and that the mouse can reach. It looks in the top page, then in every frame,
// and waits for such an element but not for what the click does.
func (w *Watched) Click(selector string) {
	w.tb.Helper()
	w.click(selector, fmt.Sprintf(`[...document.querySelectorAll(%s)]`, quote(selector)))
}

// ClickText is Click for a link or button with some text. Those whose whole
// text it is come before those that only contain it.
func (w *Watched) ClickText(text string) {
	w.tb.Helper()
	const find = `((text) => {
		const label = (element) => (element.innerText || element.value || "").replace(/\s+/g, " ").trim();
		const all = [...document.querySelectorAll("a, button, summary, input[type=submit], input[type=button]")];
		const containing = all.filter((element) => label(element).includes(text));
		return containing.sort((a, b) => label(a).length - label(b).length);
	})(%s)`
	w.click(text, fmt.Sprintf(find, quote(text)))
}

// quote returns a JavaScript string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

// click takes an expression that gives an array of candidate elements.
func (w *Watched) click(name, candidates string) {
	w.tb.Helper()
	w.bringToFront()
	var at point
	testkit.Eventually(w.tb, func() string {
		var err error
		at, err = w.hoverOverAny(candidates)
		if err != nil {
			return fmt.Sprintf("clicking on %q: %v", name, err)
		}
		return ""
	})
	ctx, cancel := context.WithTimeout(w.Tab, stepLimit)
	defer cancel()
	testkit.Must(w.tb, chromedp.Do(ctx, chromedp.MouseClickXY(at.x, at.y)))
}

func (w *Watched) hoverOverAny(candidates string) (point, error) {
	frames, err := w.frames()
	if err != nil {
		return point{}, err
	}
	faults := errors.New("no such element is within reach")
	for _, f := range frames {
		for i := 0; ; i++ {
			element, err := f.object(fmt.Sprintf("%s.filter((element) => element.getClientRects().length > 0)[%d]", candidates, i))
			if element == "" {
				faults = errors.Join(faults, err)
				break
			}
			at, err := w.hoverOver(f, element)
			if err == nil {
				return at, nil
			}
			faults = errors.Join(faults, err)
		}
	}
	return point{}, faults
}

// hoverOver moves the mouse to an element, and checks that it got there: the
// element may be covered or moving, and a new frame gets no input until it is drawn.
func (w *Watched) hoverOver(f *frame, element runtime.RemoteObjectID) (point, error) {
	_, err := call(f.session, dom.ScrollIntoViewIfNeeded, dom.ScrollIntoViewIfNeededParams{ObjectID: element})
	if err != nil {
		return point{}, err
	}
	at, err := f.centreOf(element)
	if err != nil {
		return point{}, err
	}
	_, err = call(w.Tab, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseMoved, X: at.x, Y: at.y})
	if err != nil {
		return point{}, err
	}
	// In quirks mode, :hover alone matches only links.
	isHovered, err := f.callOn(element, `this.matches(":not(no-such-element):hover")`)
	if err != nil {
		return point{}, err
	}
	if string(isHovered.Value) != "true" {
		return point{}, fmt.Errorf("something else is at %v in %s", at, f.url)
	}
	return at, nil
}

// centreOf returns the centre of an element's first box.
func (f *frame) centreOf(element runtime.RemoteObjectID) (point, error) {
	boxes, err := call(f.session, dom.GetContentQuads, dom.GetContentQuadsParams{ObjectID: element})
	if err != nil {
		return point{}, err
	}
	if len(boxes.Quads) == 0 {
		return point{}, errors.New("the element is not drawn")
	}
	// A quad has x and y of each corner, clockwise from the top left.
	quad := boxes.Quads[0]
	centre := point{(quad[0] + quad[4]) / 2, (quad[1] + quad[5]) / 2}
	// Each session measures from the corner of its own outermost frame.
	for inner := f; inner.parent != nil; inner = inner.parent {
		if !inner.isSessionRoot() {
			continue
		}
		owner, err := call(inner.parent.session, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: inner.id})
		if err != nil {
			return point{}, err
		}
		box, err := call(inner.parent.session, dom.GetBoxModel, dom.GetBoxModelParams{BackendNodeID: owner.BackendNodeID})
		if err != nil {
			return point{}, err
		}
		centre.x += box.Model.Content[0]
		centre.y += box.Model.Content[1]
	}
	return centre, nil
}
