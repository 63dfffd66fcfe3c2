package chromium

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var (
	// watchScript runs among the page's own scripts, before them.
	//go:embed scripts/watch.js
	watchScript string

	// These run in an isolated world, which shares the document but none of the page's variables.
	//go:embed scripts/read.js
	readScript string
	//go:embed scripts/prod.js
	prodScript string

	worldScript = "{" + readScript + prodScript +
		"Object.assign(window, {readPage, pose, scrollOn, playOn, listRoutes, hoverOver, goToRoute})}; true"
)

// A frame is the top frame, or one inside it.
type frame struct {
	session cdp.Session
	id      cdp.FrameID
	world   runtime.ExecutionContextID
}

// call evaluates an expression in a frame's isolated world. A new document gets a new world.
func call[T any](ctx context.Context, f *frame, expression string) (T, error) {
	if f.world != 0 {
		value, err := evaluate[T](ctx, f.session, f.world, expression)
		if err == nil || ctx.Err() != nil {
			return value, err
		}
	}
	var zero T
	created, err := cdp.Call(ctx, f.session, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: f.id, WorldName: "sheaf"})
	if err != nil {
		return zero, err
	}
	f.world = created.ExecutionContextID
	if _, err := evaluate[bool](ctx, f.session, f.world, worldScript); err != nil {
		return zero, err
	}
	return evaluate[T](ctx, f.session, f.world, expression)
}

// evaluate waits for an expression's value. World 0 is that of the top frame's own scripts.
func evaluate[T any](ctx context.Context, session cdp.Session, world runtime.ExecutionContextID, expression string) (T, error) {
	var value T
	result, err := cdp.Call(ctx, session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: expression, ContextID: world, ReturnByValue: new(true), AwaitPromise: new(true), Silent: new(true),
	})
	if err != nil {
		return value, err
	}
	if result.ExceptionDetails != nil {
		return value, errors.New("a script failed: " + result.ExceptionDetails.Text)
	}
	err = json.Unmarshal(result.Result.Value, &value)
	return value, err
}

// foreignFrames returns some of the frames that the top frame's scripts cannot look into.
// Chromium runs those of other sites in processes of their own, each with its own session.
func (t *tab) foreignFrames(ctx context.Context) []*frame {
	const most = 12
	frames := framesOf(ctx, t.session, t.top.id)
	targets, _ := chromedp.Targets(t.ctx) // the page does without its frames
	for _, info := range targets {
		if info.Type != "iframe" || info.BrowserContextID != t.contextID || len(frames) >= most {
			continue
		}
		attached, detach := chromedp.NewContext(t.ctx,
			chromedp.WithTargetID(info.TargetID), chromedp.WithDetachOnCancel(), chromedp.WithRuntimeDisabled())
		// A frame that loops does not answer.
		watchdog := time.AfterFunc(framePatience, detach)
		err := chromedp.Do(attached)
		if err == nil {
			err = quieten(attached, chromedp.FromContext(attached).Target)
		}
		if watchdog.Stop() && err == nil {
			frames = append(frames, framesOf(attached, chromedp.FromContext(attached).Target, t.top.id)...)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return frames[:min(len(frames), most)]
}

// framePatience is how long a frame may take to answer.
const framePatience = 3 * time.Second

// framesOf returns those of a session's frames whose origin is not their parent's.
func framesOf(ctx context.Context, session cdp.Session, top cdp.FrameID) []*frame {
	ctx, cancel := context.WithTimeout(ctx, framePatience)
	defer cancel()
	result, err := cdp.Call(ctx, session, page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return nil
	}
	var frames []*frame
	var walk func(tree *page.FrameTree, parentOrigin string)
	walk = func(tree *page.FrameTree, parentOrigin string) {
		if tree.Frame.ID != top && tree.Frame.SecurityOrigin != parentOrigin && isWebURL(tree.Frame.URL) {
			frames = append(frames, &frame{session: session, id: tree.Frame.ID})
		}
		for _, child := range tree.ChildFrames {
			walk(child, tree.Frame.SecurityOrigin)
		}
	}
	walk(result.FrameTree, "")
	return frames
}
