package replay

// An Approximation says how a capture differs from what was asked for. It is a
// phrase that can follow the URL in a banner.
type Approximation string

// The approximations.
const (
	WithoutQuery     Approximation = "held only without its query"
	OtherCacheBuster Approximation = "held with another cache buster"
	OtherCallback    Approximation = "held with another callback name"
	OtherSession     Approximation = "held with another session id"
	OtherBody        Approximation = "held for a request with a slightly different body"
	OtherSpelling    Approximation = "held under another spelling"
	LaterHarvest     Approximation = "captured by a later harvest"
)

// A Callback has the name of the function that a JSONP capture calls, and the one
// that was asked for. Both are plain identifiers, perhaps joined by dots.
type Callback struct{ Captured, Wanted string }
