package browsertest

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
)

// A console keeps the errors of a tab and its frames.
type console struct {
	mu     sync.Mutex
	errors []string
}

// note takes any event of the DevTools protocol.
func (c *console) note(event any) {
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		c.add(describeException(event.ExceptionDetails))
	case *runtime.EventConsoleAPICalled:
		if event.Type == "error" {
			c.add(describeValues(event.Args...))
		}
	case *log.EventEntryAdded:
		if event.Entry.Level == "error" {
			c.add(event.Entry.Text + " " + event.Entry.URL)
		}
	}
}

func (c *console) add(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.errors, message) {
		c.errors = append(c.errors, message)
	}
}

func describeException(details *runtime.ExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	return details.Text + " " + describeValues(details.Exception)
}

func describeValues(values ...*runtime.RemoteObject) string {
	var texts []string
	for _, value := range values {
		texts = append(texts, cmp.Or(value.Description, string(value.Value)))
	}
	return strings.Join(texts, " ")
}

// ConsoleErrors returns the distinct errors so far: exceptions, failed
// requests, violations of a policy and calls of console.error. It can miss
// those of a frame that was replaced before the test first looked into it.
func (w *Watched) ConsoleErrors() []string {
	// A frame reports its earlier errors when its session starts.
	_, _ = w.frames()
	w.console.mu.Lock()
	defer w.console.mu.Unlock()
	return slices.Clone(w.console.errors)
}

func (w *Watched) logConsoleOnFailure() {
	if !w.tb.Failed() {
		return
	}
	for _, message := range w.ConsoleErrors() {
		w.tb.Logf("console: %.600s", message)
	}
}
