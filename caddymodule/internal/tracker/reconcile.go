package tracker

import (
	"context"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
)

// reconcile makes an inventory fit to be listed under a follower's rules. It
// comes after a scan, which has applied the exclusions and found the links.
func reconcile(ctx context.Context, f *follower) error {
	inv := f.inventory
	if !inv.Whole() && f.startedEmpty {
		return inv.MarkWhole(f.policy)
	}
	b, withdrawn := batch{f: f}, 0
	err := inv.EachEntry("", func(known inventory.Entry) error {
		seen := inventory.Sighting{Entry: known}
		switch isListed := f.lists(known); {
		case !isListed && known.Listed():
			// A deletion stays in the state, for a return to "list all".
			seen.Withdraw, seen.Hidden = true, known.Deleted
			withdrawn++
		case isListed && known.Hidden, inv.IsRestored(known):
			seen.Restamp = true
		}
		return b.add(ctx, known, seen)
	})
	if err != nil {
		return err
	}
	if err := b.flush(ctx); err != nil {
		return err
	}
	if err := inv.PurgeClosedParts(); err != nil {
		return err
	}
	if withdrawn > 0 {
		f.Log.Info("files that nothing links to were withdrawn from the lists; sheaf check shows them, and publish or list all brings them back", "count", withdrawn)
	}
	if inv.WasRestored() {
		f.Log.Warn("the state folder was restored or copied, so every record gets a new datestamp and harvesters will compare everything once")
	}
	return inv.MarkWhole(f.policy)
}
