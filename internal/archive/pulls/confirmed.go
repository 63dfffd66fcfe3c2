package pulls

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// ConfirmedUntil returns the server's time up to which a collection's pulls have found no
// change to a version of an item. It is zero if the item has since changed, is pending or
// was withdrawn. Only a Sheaf endpoint counts, since others may report a change late or never.
func ConfirmedUntil(ctx context.Context, x index.Index, collection string, item Item) (time.Time, error) {
	type state struct {
		set      string
		progress Progress
	}
	scan := func(row index.Row, s *state) error {
		var encoded []byte
		if err := row.Scan(&s.set, &encoded); err != nil {
			return err
		}
		return json.Unmarshal(encoded, &s.progress)
	}
	states, err := index.All(ctx, x, scan, x.SQL(index.ProgressOfItem), item.Endpoint, collection, item.Identifier, item.Fingerprint, item.Datestamp.UnixMicro())
	var until time.Time
	for _, s := range states {
		if s.progress.Basis.StateID != "" && item.isIn(s.set) && s.progress.Mark.After(until) {
			until = s.progress.Mark
		}
	}
	return until, err
}

// isIn reports whether a list of a set has the item.
func (i Item) isIn(set string) bool {
	return set == "" || slices.ContainsFunc(i.Sets, func(own string) bool { return strings.HasPrefix(own+":", set+":") })
}
