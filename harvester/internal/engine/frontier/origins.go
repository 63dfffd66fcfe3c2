package frontier

import "time"

// Rank orders the origins that are due.
type Rank int64

// The ranks.
const (
	High Rank = iota - 1
	Usual
	Low
)

// The states of an origin. They are written into the queries, since SQLite uses
// a partial index only for a literal.
const (
	idle      = "0" // it has nothing queued
	waiting   = "1"
	visiting  = "2"
	parked    = "3" // it waits for its server
	postponed = "4" // it waits for the next step
)

// Origins is the order in which origins are visited.
type Origins struct {
	file     *file
	counters *Counters
	visiting map[int64]bool
}

func newOrigins(db *file, counters *Counters) *Origins {
	return &Origins{file: db, counters: counters, visiting: map[int64]bool{}}
}

// endInterruptedVisits undoes the states that end with a process.
func (o *Origins) endInterruptedVisits() {
	o.file.exec("UPDATE origins SET state = " + waiting + " WHERE state IN (" + visiting + ", " + parked + ")")
}

// wake lets an origin wait for a visit, because it has a new entry.
func (o *Origins) wake(id int64, origin string, at Position) {
	if o.visiting[id] {
		return
	}
	due := time.Now().UnixMicro()
	if at.Urgent {
		due = 0
	}
	o.file.exec(`INSERT INTO origins (id, name, state, due, rank) VALUES (?1, ?2, `+waiting+`, ?3, ?4)
		ON CONFLICT DO UPDATE SET state = max(state, `+waiting+`), due = ?3, rank = ?4
		WHERE state = `+idle+` OR ?3 = 0 AND due != 0`, id, origin, due, int64(at.Rank))
	if at.Rank != Usual {
		o.counters.named(keyRankedOrigins).Add(1)
	}
}

// SetRank ranks the origins of a domain, unless it has a rank already.
func (o *Origins) SetRank(domain string, rank Rank) {
	stored := o.counters.named(keyDomainRank + domain)
	if rank != Usual && Rank(stored.Value()) == Usual {
		stored.Set(int64(rank))
		o.counters.named(keyRankedDomains).Add(1)
	}
}

// HasRanks reports whether any domain has a rank other than Usual.
func (o *Origins) HasRanks() bool { return o.counters.named(keyRankedDomains).Value() > 0 }

// Rank returns the rank of a domain.
func (o *Origins) Rank(domain string) Rank {
	return Rank(o.counters.named(keyDomainRank + domain).Value())
}

// Next returns the highest-ranking origin that is due, or else the one that is due first.
func (o *Origins) Next() (origin string, due time.Time, found bool) {
	ranks := []Rank{Usual}
	if o.counters.named(keyRankedOrigins).Value() > 0 {
		ranks = []Rank{High, Usual, Low}
	}
	for _, rank := range ranks {
		for row := range o.file.rows("SELECT name, due FROM origins WHERE state = "+waiting+" AND rank = ? ORDER BY due LIMIT 1", int64(rank)) {
			from := time.UnixMicro(row.ColumnInt64(1))
			if !found || from.Before(due) {
				origin, due, found = row.ColumnText(0), from, true
			}
		}
		if found && time.Until(due) <= 0 {
			break
		}
	}
	return origin, due, found
}

// Visit takes an origin out of the order, until Leave, Park or Postpone.
func (o *Origins) Visit(origin string) {
	o.visiting[hash(origin)] = true
	o.file.exec("UPDATE origins SET state = "+visiting+" WHERE id = ?", hash(origin))
}

// Leave lets an origin wait again, if it has anything queued.
func (o *Origins) Leave(origin string, due time.Time) {
	delete(o.visiting, hash(origin))
	o.file.exec("UPDATE origins SET state = iif(EXISTS (SELECT 1 FROM queue WHERE origin = ?1), "+waiting+", "+idle+"), due = ?2 WHERE id = ?1",
		hash(origin), due.UnixMicro())
}

// Park sets an origin aside while others use its server.
func (o *Origins) Park(origin, server string) {
	delete(o.visiting, hash(origin))
	o.file.exec("UPDATE origins SET state = "+parked+", server = ? WHERE id = ?", server, hash(origin))
}

// Parked returns the origin that has waited longest for a server.
func (o *Origins) Parked(server string) (origin string, found bool) {
	for row := range o.file.rows("SELECT name FROM origins WHERE state = "+parked+" AND server = ? ORDER BY rank, due LIMIT 1", server) {
		return row.ColumnText(0), true
	}
	return "", false
}

// HasParked reports whether any origin waits for its server.
func (o *Origins) HasParked() bool {
	return o.file.integer("SELECT 1 FROM origins WHERE state = "+parked+" LIMIT 1") != 0
}

// Unpark gives an origin its old place in the order.
func (o *Origins) Unpark(origin string) {
	o.file.exec("UPDATE origins SET state = "+waiting+" WHERE id = ?", hash(origin))
}

// Postpone sets an origin aside until Readmit.
func (o *Origins) Postpone(origin string) {
	delete(o.visiting, hash(origin))
	o.file.exec("UPDATE origins SET state = "+postponed+" WHERE id = ?", hash(origin))
}

// Readmit lets all postponed origins wait again, and reports whether there were any.
func (o *Origins) Readmit() bool {
	o.file.exec("UPDATE origins SET state = " + waiting + " WHERE state = " + postponed)
	return o.file.err == nil && o.file.conn.Changes() > 0
}
