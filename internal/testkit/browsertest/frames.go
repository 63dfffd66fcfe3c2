package browsertest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// A frame is the top page or a frame at any depth. Chromium runs a frame of
// another site in a process of its own, which needs its own DevTools session.
type frame struct {
	id      cdp.FrameID
	url     string
	parent  *frame
	session context.Context
}

// isSessionRoot reports whether the frame is the outermost of its session.
func (f *frame) isSessionRoot() bool {
	return f.parent == nil || f.parent.session != f.session
}

// top returns the tab's own page.
func (w *Watched) top() *frame {
	return &frame{session: w.Tab}
}

// frames lists the top page, then its frames, each after its parent.
func (w *Watched) frames() ([]*frame, error) {
	targets, err := chromedp.Targets(w.Tab)
	if err != nil {
		return nil, err
	}
	frames, err := framesOfSession(w.Tab, nil)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(frames); i++ {
		parent := frames[i]
		for _, info := range targets {
			if info.Type != "iframe" || info.ParentFrameID != parent.id {
				continue
			}
			// A frame may go away at any time, and the others are still of use.
			if children, err := w.framesOfTarget(info.TargetID, parent); err == nil {
				frames = append(frames, children...)
			}
		}
	}
	return frames, nil
}

func (w *Watched) framesOfTarget(id target.ID, parent *frame) ([]*frame, error) {
	session, isAttached := w.sessions[id]
	if !isAttached {
		var detach context.CancelFunc
		session, detach = chromedp.NewContext(w.Tab, chromedp.WithTargetID(id), chromedp.WithDetachOnCancel(), chromedp.WithListener(w.console.note))
		if err := chromedp.Do(session); err != nil {
			detach()
			return nil, err
		}
		// The session ends with the tab.
		context.AfterFunc(w.Tab, detach)
		w.sessions[id] = session
	}
	frames, err := framesOfSession(session, parent)
	if errors.Is(err, chromedp.ErrTargetDetached) {
		// The frame keeps its id when it leaves a process and comes back.
		delete(w.sessions, id)
	}
	return frames, err
}

func framesOfSession(session context.Context, parent *frame) ([]*frame, error) {
	result, err := call(session, page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return nil, err
	}
	return flatten(session, result.FrameTree, parent), nil
}

func flatten(session context.Context, tree *page.FrameTree, parent *frame) []*frame {
	root := &frame{id: tree.Frame.ID, url: tree.Frame.URL, parent: parent, session: session}
	frames := []*frame{root}
	for _, child := range tree.ChildFrames {
		frames = append(frames, flatten(session, child, root)...)
	}
	return frames
}

// firstFrame returns the frame that comes first in the top page's markup.
func (w *Watched) firstFrame() (*frame, error) {
	element, err := w.top().object(`document.querySelector("iframe, frame")`)
	if err != nil {
		return nil, err
	}
	if element == "" {
		return nil, errors.New("the page has no frame")
	}
	owner, err := call(w.Tab, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element})
	if err != nil {
		return nil, err
	}
	frames, err := w.frames()
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(frames, func(f *frame) bool { return f.id == owner.Node.FrameID })
	if index < 0 {
		return nil, errors.New("the first frame has no document")
	}
	return frames[index], nil
}

// document returns the frame's document as the page's own scripts see it.
func (f *frame) document() (runtime.RemoteObjectID, error) {
	if f.isSessionRoot() {
		result, err := call(f.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "document"})
		if err != nil {
			return "", err
		}
		return result.Result.ObjectID, nil
	}
	owner, err := call(f.session, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: f.id})
	if err != nil {
		return "", err
	}
	element, err := call(f.session, dom.DescribeNode, dom.DescribeNodeParams{BackendNodeID: owner.BackendNodeID})
	if err != nil {
		return "", err
	}
	if element.Node.ContentDocument == nil {
		return "", errors.New("the frame has moved to another process")
	}
	document, err := call(f.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: element.Node.ContentDocument.BackendNodeID})
	if err != nil {
		return "", err
	}
	return document.Object.ObjectID, nil
}

// callOn evaluates an expression in which "this" is an object of the frame. It waits for a promise.
func (f *frame) callOn(this runtime.RemoteObjectID, expression string) (*runtime.RemoteObject, error) {
	result, err := call(f.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		ObjectID:            this,
		FunctionDeclaration: "function () { return (" + expression + ") }",
		AwaitPromise:        new(true),
	})
	if err != nil {
		return nil, err
	}
	if result.ExceptionDetails != nil {
		return nil, errors.New(describeException(result.ExceptionDetails))
	}
	return result.Result, nil
}

func (f *frame) evaluate(expression string) (*runtime.RemoteObject, error) {
	document, err := f.document()
	if err != nil {
		return nil, err
	}
	return f.callOn(document, expression)
}

// object returns the object that an expression gives, or "" for any other value.
func (f *frame) object(expression string) (runtime.RemoteObjectID, error) {
	value, err := f.evaluate(expression)
	if err != nil {
		return "", err
	}
	return value.ObjectID, nil
}

// text returns the value of an expression as a string.
func (f *frame) text(expression string) (string, error) {
	const toString = "((value) => value instanceof Promise ? value.then(String) : String(value))"
	value, err := f.evaluate(toString + "(" + expression + ")")
	if err != nil {
		return "", err
	}
	var text string
	err = json.Unmarshal(value.Value, &text)
	return text, err
}
