package scheduler

import "time"

const (
	// A visit yields, if any origin is waiting, after so many requests or so long.
	sliceRequests = 32
	sliceTime     = 30 * time.Second
	// With Options.LongVisits, both are multiplied by this.
	longVisitFactor = 16
	// A longer pause is spent in the frontier, and not in a visit.
	longestPause = 10 * time.Second
)

// A timeSlice is the share that a visit gets while other origins wait.
type timeSlice struct {
	factor   int
	began    time.Time
	requests int
}

func newTimeSlice(isLong bool) timeSlice {
	if isLong {
		return timeSlice{factor: longVisitFactor, began: time.Now()}
	}
	return timeSlice{factor: 1, began: time.Now()}
}

func (t timeSlice) isUsedUp(now time.Time) bool {
	if t.requests >= t.factor*sliceRequests {
		return true
	}
	return t.requests > 0 && now.Sub(t.began) > time.Duration(t.factor)*sliceTime
}

// mustYield reports whether the visit should end before a request, and when the
// origin is then due.
func (v *visit) mustYield(notBefore, now time.Time) (due time.Time, _ bool) {
	s := v.scheduler
	forHost, forServer := s.options.Pace.Ready(v.url, v.server)
	if notBefore.After(now) || forHost.Sub(now) > longestPause {
		return latest(notBefore, forHost), true
	}
	// Other origins on the server can use a pause that applies to this host alone.
	hasOwnPause := forHost.After(now) && forHost.Sub(forServer) > s.options.Delay/2
	isUsedUp := v.slice.isUsedUp(now)
	if (hasOwnPause || isUsedUp) && s.servers.isWanted(v.server) {
		return latest(now, forHost), true
	}
	if isUsedUp && s.hasOriginWaitingForAVisit(now) {
		return now, true
	}
	if isUsedUp {
		v.slice = newTimeSlice(s.options.LongVisits)
	}
	return now, false
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
