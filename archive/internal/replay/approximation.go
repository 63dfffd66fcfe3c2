package replay

// An Approximation says how a capture differs from what was asked for. It is a
// phrase that can follow the URL in a banner.
type Approximation string

// The approximations.
const (
	WithoutQuery     Approximation = "archived only without its query"
	OtherCacheBuster Approximation = "archived with another cache buster"
	OtherCallback    Approximation = "archived with another callback name"
	OtherSession     Approximation = "archived with another session id"
	OtherBody        Approximation = "archived for a request with a slightly different body"
	OtherSpelling    Approximation = "archived under another spelling"
	LaterHarvest     Approximation = "captured by a later harvest"
)

// A Callback has the name of the function that a JSONP capture calls, and the one
// that was asked for. Both are plain identifiers, perhaps joined by dots.
type Callback struct{ Captured, Wanted string }
