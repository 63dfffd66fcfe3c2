package pulls

import (
	"context"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// Holdings tell what the run's collection has that can still be read.
type Holdings interface {
	// MayHaveLosses is false if Holds need not be asked.
	MayHaveLosses(ctx context.Context) (bool, error)
	Holds(ctx context.Context, url string) (bool, error)
}

// findLosses makes the items whose captures are lost pending, since their endpoint
// will not list them again. It does so once for an endpoint. If most are lost, it
// also resets the progress: a whole list takes fewer requests than the items one by one.
func (w *Writer) findLosses(ctx context.Context, endpoint string) (isReset bool, _ error) {
	if _, isChecked := w.checked.Load(endpoint); isChecked {
		return false, nil
	}
	mayHaveLosses, err := w.holdings.MayHaveLosses(ctx)
	if err != nil || !mayHaveLosses {
		return false, err
	}
	lost, held, err := w.markLost(ctx, endpoint)
	if err != nil {
		return false, err
	}
	w.checked.Store(endpoint, true)
	if lost == 0 {
		return false, nil
	}
	isReset = lost > held
	if isReset {
		w.queue(endpoint, index.Exec("DELETE FROM progress WHERE collection = ? AND endpoint = ? AND set_spec != ?", w.collection, endpoint, announcementSet))
	}
	return isReset, w.commits.Await(ctx)
}

func (w *Writer) markLost(ctx context.Context, endpoint string) (lost, held int, _ error) {
	const isItem = " WHERE collection = ? AND endpoint = ? AND identifier = ?"
	items := index.Pages(func(last *LiveItem) ([]LiveItem, bool, error) {
		after := ""
		if last != nil {
			after = last.Identifier
		}
		page, err := index.All(ctx, w.index, scanLiveItem, selectLiveItems+" ORDER BY identifier LIMIT 500", endpoint, after, w.collection)
		return page, true, err
	})
	for item, err := range items {
		if err != nil {
			return 0, 0, err
		}
		isHeld, err := w.holdings.Holds(ctx, item.URL)
		if err != nil {
			return 0, 0, err
		}
		if isHeld {
			held++
			continue
		}
		lost++
		// Without a fingerprint, no version that comes is taken for the stored one.
		w.queue(endpoint,
			index.Exec(makePending+isItem, w.collection, endpoint, item.Identifier),
			index.Exec("UPDATE items SET fingerprint = ''"+isItem, w.collection, endpoint, item.Identifier))
		if err := w.commits.Checkpoint(ctx); err != nil {
			return 0, 0, err
		}
	}
	return lost, held, nil
}
