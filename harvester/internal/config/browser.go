package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/chromium"
)

// BrowserUse says which pages are opened in a browser, after they have been fetched.
type BrowserUse string

// The uses. The zero value is BrowserNever.
const (
	// BrowserAuto opens a sample of each site's pages, and then those like the ones that needed it.
	BrowserAuto   BrowserUse = "auto"
	BrowserAlways BrowserUse = "always"
	BrowserNever  BrowserUse = "never"
)

// A larger value is most likely a typing mistake.
const maxBrowsers = 256

func (p *Plan) parseBrowser() error {
	o := &p.Options
	o.Browser = cmp.Or(o.Browser, BrowserNever)
	o.MaxPageTime = cmp.Or(o.MaxPageTime, chromium.DefaultTimeLimit)
	switch {
	case !slices.Contains([]BrowserUse{BrowserAuto, BrowserAlways, BrowserNever}, o.Browser):
		return fmt.Errorf("--browser %q is not known; use auto, always or never", o.Browser)
	case o.Browsers < 0 || o.Browsers > maxBrowsers:
		return fmt.Errorf("--browsers %d is out of range; use 1 to %d", o.Browsers, maxBrowsers)
	case o.MaxPageTime < 0:
		return fmt.Errorf("--max-page-time %s is negative; write it like 90s", o.MaxPageTime)
	case o.DryRun && o.Browser == BrowserAlways:
		return errors.New("a dry run stores nothing for a browser to open; leave out --browser always")
	case o.Mode == ModeOAI && o.Browser == BrowserAlways:
		return errors.New("--mode oai sends requests only to the endpoint, but a page in a browser may request any URL; leave out --mode oai, and the endpoint is still used")
	case o.DryRun || o.Mode == ModeOAI:
		o.Browser = BrowserNever
	}
	return nil
}
