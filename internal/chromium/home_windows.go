package chromium

import (
	"os"

	"github.com/chromedp/chromedp"
)

// A home is a browser's temporary folder.
type home struct {
	dir string
}

func newHome() (*home, error) {
	dir, err := os.MkdirTemp("", "sheaf-browser-*")
	return &home{dir: dir}, err
}

// processOptions has none to give: the browser ends by itself when its pipe closes.
func (h *home) processOptions() []chromedp.ExecAllocatorOption { return nil }

func (h *home) remove() error { return removeWhenUnused(h.dir) }
