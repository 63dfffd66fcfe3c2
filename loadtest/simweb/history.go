package simweb

import (
	"math/rand/v2"
	"time"
)

// An age is a time in which nothing changes.
type age struct {
	// began has an entry for this age and each before it.
	began       []time.Time
	faultsFixed bool
}

// Advance changes a nation: of the share that changes, a tenth go and a tenth appear.
func (w *Web) Advance() {
	w.changeAge(func(a *age) { a.began = append(a.began, time.Now().Truncate(time.Second)) })
}

// FixFaults ends a nation's faults.
func (w *Web) FixFaults() { w.changeAge(func(a *age) { a.faultsFixed = true }) }

func (w *Web) changeAge(change func(*age)) {
	next := *w.age.Load()
	change(&next)
	w.age.Store(&next)
}

// A version is the state of a resource.
type version struct {
	// number is the age in which it last changed.
	number int
	// isFirst says that it did not exist before that.
	exists, isFirst bool
}

// versionOf lets only resources that lead to no other go or appear.
func (w *Web) versionOf(s *site, n int) version {
	v := version{exists: true}
	if w.config.Nation == nil || s.kind(n) == redirectKind || s.kind(n) == logoKind {
		return v
	}
	random, change, isLeaf := rand.New(rand.NewPCG(^s.seed, uint64(n))), w.config.Nation.Change, n > 0 && fanOut*n+1 >= len(s.fetched)
	isLate := isLeaf && random.Float64() < change/10
	v.exists = !isLate
	for number := 1; number < len(w.age.Load().began); number++ {
		switch draw := random.Float64(); {
		case isLate && number == 1:
			v = version{number, true, true}
		case v.exists && draw < change*0.9:
			v = version{number, !isLeaf || draw >= change/10, false}
		}
	}
	return v
}

// isFailing picks the front page of some faulty sites, and the images of the others.
func (w *Web) isFailing(s *site, n int) bool {
	return s.isFaulty && !w.age.Load().faultsFixed && (n == 0 && s.seed%2 == 0 || s.kind(n) == imageKind)
}
