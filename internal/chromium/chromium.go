// Package chromium opens pages in Chromium or Chrome, and reports what they show.
//
// The browser has no way out of its own. Each visit has a fresh browser context,
// whose requests go to a proxy in this process and from there to the visit's
// handler. Nothing is clicked and no form is submitted.
package chromium

import (
	"errors"
	"net/http"
	"net/url"
	"time"
)

var (
	// ErrNotInstalled means that no browser was found.
	ErrNotInstalled = errors.New("no browser was found")
	// ErrCannotStart means that a browser was found, but does not run.
	ErrCannotStart = errors.New("the browser cannot start")
)

// DefaultTimeLimit is the time limit of a visit that sets none.
const DefaultTimeLimit = 45 * time.Second

// The size of the viewport, and so of a screenshot.
const (
	ViewportWidth  = 1280
	ViewportHeight = 800
)

// Options configure a Pool.
type Options struct {
	// Path is the browser's program. The default is the one that Find finds.
	Path string
	// Pages is how many may be open at once. The default is DefaultPages.
	Pages int
	// UserAgent replaces the browser's own.
	UserAgent string
}

// A Visit is a page to open.
type Visit struct {
	URL string
	// Handler answers every request of the page, its frames and its workers,
	// WebSocket upgrades too. It is called concurrently. A request's URL is
	// absolute, with the scheme http or https, and RequestURI is that URL as the
	// browser spelt it. After panic(http.ErrAbortHandler) the page sees a network
	// error, and the browser does not repeat the request.
	Handler http.Handler
	// TimeLimit is measured on the page's clock.
	TimeLimit time.Duration
	// IsWaiting reports whether Handler is holding a request back. Meanwhile the
	// page's clock stands still, unless the page is only polling. It may be nil.
	IsWaiting func() bool
	// MayFollow reports whether the top frame may go to another document, by a
	// redirect or by itself. If not, or if it is nil, the URL becomes MovedTo.
	MayFollow func(*url.URL) bool
	// AddedScript is the path of a script that Handler adds to pages, if it does.
	// What that script listens to says nothing about the page.
	AddedScript string
	// WantsRoute reports whether a single-page application should be taken to a route
	// that it links to. One visit tries only the first few that are wanted. Nil wants all.
	WantsRoute func(address string) bool
}

// A Result is what a page showed. A page with a Problem may have all of it, or any part.
type Result struct {
	// Screenshot is a PNG of the viewport at the top of the page.
	Screenshot []byte
	// Title and Text are as rendered, with open shadow roots and same-origin frames.
	Title, Text string
	// Links are absolute and have no fragment, unless it is a route. They include
	// the URLs that scripts put in the history, opened as windows or downloaded.
	Links []string
	// Embeds are named by the rendered document, but may not have been requested.
	Embeds []string
	// Routes are this document's URL with a fragment such as #/x or #!/x or, if the
	// page has a router, with one that names no element.
	Routes []string
	// RoutesTried are the links to which the application was taken.
	RoutesTried []string
	// Loaded has the responses from which the screenshot and the text were made.
	Loaded []Resource
	// MovedTo is where the top frame was not allowed to go.
	MovedTo string
	// Problem says why the visit was cut short, or what the page was kept from
	// doing. It is empty if all went well.
	Problem string
	// IsCutShort means that the Problem ended the visit before the page was read to its end.
	IsCutShort bool
	// BrowserDied means that the browser ended during the visit, perhaps through
	// no fault of this page. The next visit starts a new one.
	BrowserDied bool
}

// A Resource is a response that a page was given.
type Resource struct {
	URL         string
	Status      int
	ContentType string
}
