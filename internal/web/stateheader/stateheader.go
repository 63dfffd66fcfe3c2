// Package stateheader has the HTTP headers by which an endpoint tells harvesters
// that its state was restored from a backup, or that it has withdrawn records.
package stateheader

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// gapsHeader has pairs of Unix times, like "100-160, 500-520".
const gapsHeader = "Sheaf-Gaps"

// A Gap is a time in which a server's state gave no reply, both ends excluded. If
// a harvester's last responseDate lies in one, the state has been rolled back.
type Gap struct{ After, Before time.Time }

// SetGaps adds them to the header of a reply.
func SetGaps(header http.Header, gaps []Gap) {
	var pairs []string
	for _, gap := range gaps {
		pairs = append(pairs, fmt.Sprintf("%d-%d", gap.After.Unix(), gap.Before.Unix()))
	}
	if len(pairs) > 0 {
		header.Set(gapsHeader, strings.Join(pairs, ", "))
	}
}

// InGap reports whether a time lies in a gap that the header of a reply names.
func InGap(header http.Header, t time.Time) bool {
	for pair := range strings.SplitSeq(header.Get(gapsHeader), ",") {
		var after, before int64
		if _, err := fmt.Sscanf(pair, "%d-%d", &after, &before); err == nil && after < t.Unix() && t.Unix() < before {
			return true
		}
	}
	return false
}

// Withdrawals has a random value that changes whenever a server takes
// names out of its lists without a deletion. It is absent until the first time.
const Withdrawals = "Sheaf-Withdrawals"
