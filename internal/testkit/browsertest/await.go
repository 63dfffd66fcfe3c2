package browsertest

import (
	"fmt"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// Await waits until an expression, in the top page, gives a text that contains
// want. The expression sees the page's globals, and may give a promise.
func (w *Watched) Await(expression, want string) {
	w.tb.Helper()
	testkit.Eventually(w.tb, func() string {
		return w.top().check(expression, want)
	})
}

// AwaitInFrame is Await for the page's first frame, whatever its origin.
func (w *Watched) AwaitInFrame(expression, want string) {
	w.tb.Helper()
	testkit.Eventually(w.tb, func() string {
		first, err := w.firstFrame()
		if err != nil {
			return fmt.Sprintf("%s: %v", expression, err)
		}
		return first.check(expression, want)
	})
}

// AwaitInAnyFrame is Await for any frame at any depth, but not the top page.
func (w *Watched) AwaitInAnyFrame(expression, want string) {
	w.tb.Helper()
	testkit.Eventually(w.tb, func() string {
		frames, err := w.frames()
		if err != nil {
			return fmt.Sprintf("%s: %v", expression, err)
		}
		faults := []string{fmt.Sprintf("no frame gives %q", want)}
		for _, f := range frames[1:] {
			fault := f.check(expression, want)
			if fault == "" {
				return ""
			}
			faults = append(faults, "in "+f.url+", "+fault)
		}
		return strings.Join(faults, "\n")
	})
}

// Text returns what an expression gives in the top page.
func (w *Watched) Text(expression string) string {
	w.tb.Helper()
	text, err := w.top().text(expression)
	testkit.Must(w.tb, err)
	return text
}

// TextInFrame returns what an expression gives in the first frame, once it gives no error.
func (w *Watched) TextInFrame(expression string) string {
	w.tb.Helper()
	var text string
	testkit.Eventually(w.tb, func() string {
		first, err := w.firstFrame()
		if err == nil {
			text, err = first.text(expression)
		}
		return faultOf(err)
	})
	return text
}

func (f *frame) check(expression, want string) (fault string) {
	got, err := f.text(expression)
	if err != nil {
		return fmt.Sprintf("%s fails with %v; want %q", expression, err, want)
	}
	if !strings.Contains(got, want) {
		return fmt.Sprintf("%s gives %.1000q; want %q", expression, got, want)
	}
	return ""
}

// faultOf returns an error in the form that testkit.Eventually takes.
func faultOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
