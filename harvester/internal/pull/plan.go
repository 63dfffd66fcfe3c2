package pull

import (
	"fmt"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// Selection is what the user asked for.
type Selection struct {
	From, Until oaipmh.Datestamp
	Set         string
	Full        bool
	ByReference bool
	// Prefixes are the formats to keep. Without any, they are chosen.
	Prefixes []string
}

// IsPartial reports whether only some records are wanted.
func (s Selection) IsPartial() bool { return !s.From.IsZero() || !s.Until.IsZero() || s.Set != "" }

// A plan is the list that a pull asks for, and what follows from finishing it.
type plan struct {
	query oaipmh.Query
	// recheck stores a revisit even for a version that the archive has.
	recheck bool
	// lostBasis says that the mark was made for another state of the server.
	lostBasis bool
	// mark is the one that is still valid, or zero.
	mark time.Time
	// leavesGap says that the list starts after the mark.
	leavesGap bool
}

// makePlan begins an incremental list some overlap before the mark.
func makePlan(s Selection, prefix string, g oaipmh.Granularity, overlap time.Duration, before pulls.Progress, lostBasis bool) plan {
	p := plan{query: oaipmh.Query{Prefix: prefix, From: s.From, Until: s.Until, Set: s.Set}, lostBasis: lostBasis}
	if !lostBasis {
		p.mark = before.Mark
	}
	p.recheck = s.Full || p.lostBasis
	p.leavesGap = !s.From.IsZero() && (p.mark.IsZero() || s.From.First().After(p.mark))
	if s.From.IsZero() && !s.Full && !p.mark.IsZero() && p.query.Covers(p.mark) {
		p.query.From = oaipmh.NewDatestamp(p.mark.Add(-overlap), oaipmh.Seconds)
	}
	p.query = p.query.In(g)
	return p
}

// whole reports whether the list has every record, so that one which is absent
// may be gone.
func (p plan) whole() bool { return p.query.From.IsZero() && p.query.Until.IsZero() }

func (p plan) String() string {
	return fmt.Sprintf("%s from=%s until=%s recheck=%t", p.query.Prefix, p.query.From, p.query.Until, p.recheck)
}

// progressAfter returns the progress once the list that the server began at
// some time has been read to its end.
func (p plan) progressAfter(before pulls.Progress, basis pulls.Basis, began time.Time) pulls.Progress {
	reached := began
	if until := p.query.Until; !until.IsZero() && until.Last().Before(began) {
		reached = until.Last()
	}
	partial := !p.query.Until.IsZero()
	// After a lost state only a whole list can find the deletions.
	if began.IsZero() || p.leavesGap || partial && reached.Before(p.mark) || p.lostBasis && !p.whole() {
		return pulls.Progress{Mark: before.Mark, Basis: before.Basis, Withdrawals: before.Withdrawals}
	}
	return pulls.Progress{Mark: reached, Basis: basis, Withdrawals: before.Withdrawals}
}
