package replay

import (
	"context"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
)

// History is what became of a capture's page afterwards.
type History struct {
	// Confirmed is when the same content was last seen before it changed or went.
	// It is zero if it was not seen again.
	Confirmed time.Time
	// Gone is the first later entry to say that the page no longer exists, and Back
	// the first capture after that. Either may be nil.
	Gone, Back *archive.Entry
}

// History looks at the entries that follow a capture.
func (f Finder) History(ctx context.Context, found *Found) (History, error) {
	var history History
	later, err := f.appendOpen(ctx, nil, archive.Selection{URL: found.URL, From: found.Time.Add(time.Microsecond)}, 500, &Absence{})
	hasChanged := false
	for _, e := range later {
		hasChanged = hasChanged || IsGone(e) || e.Digest != found.Digest
		switch {
		case !hasChanged:
			history.Confirmed = e.Time
		case IsGone(e) && history.Gone == nil:
			history.Gone = &e
		case !IsGone(e) && history.Gone != nil && history.Back == nil:
			history.Back = &e
		}
	}
	return history, err
}
