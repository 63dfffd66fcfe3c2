package frontier

// A Mark is what the crawl knows of a URL, as bits. 0 means that it is new.
type Mark uint16

// The bits of a Mark.
const (
	// Taken is a URL that is queued or done.
	Taken Mark = 1 << iota
	LeftOut
	// Disallowed is one that was taken, and then left out because of robots.txt.
	Disallowed
	// Embedded is one that some page needs in order to display.
	Embedded
	// Endorsed is one that some page links to without nofollow.
	Endorsed
	// Listed is one whose current version an endpoint has delivered.
	Listed
	// Confirmed is one that a real link names, and not only a guess.
	Confirmed
	// FailedGuess is one that was taken as a guess, and then left out.
	FailedGuess
	// Seeded is one that the user gave.
	Seeded

	// The rest is set only in a crawl with a browser.

	// Settled is one whose job has ended, and Held one of which the archive then had an answer.
	Settled
	Held
	// FoundByBrowser is one that plain extraction had not found.
	FoundByBrowser
)

// Has reports whether any of the bits is set.
func (m Mark) Has(bits Mark) bool { return m&bits != 0 }

const cachedMarks = 1 << 17

type cachedMark struct {
	key  Key
	mark Mark
}

// Seen is the set of URLs and facts that a crawl has met.
type Seen struct {
	file *file
	// cache is direct-mapped: most links of a page were on the page before.
	cache []cachedMark
}

func newSeen(db *file) *Seen { return &Seen{file: db, cache: make([]cachedMark, cachedMarks)} }

func (s *Seen) slot(k Key) *cachedMark { return &s.cache[uint64(k.Origin^k.Name)%cachedMarks] }

// Mark returns a URL's mark.
func (s *Seen) Mark(k Key) Mark {
	slot := s.slot(k)
	if slot.key != k {
		stored := s.file.integer("SELECT mark FROM marks WHERE origin = ? AND name = ?", k.Origin, k.Name)
		*slot = cachedMark{key: k, mark: Mark(stored)}
	}
	return slot.mark
}

// SetMark replaces a URL's mark.
func (s *Seen) SetMark(k Key, m Mark) {
	slot := s.slot(k)
	if slot.key == k && slot.mark == m {
		return
	}
	*slot = cachedMark{key: k, mark: m}
	s.file.exec("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", k.Origin, k.Name, int64(m))
}

// Knows reports whether a fact has been recorded.
func (s *Seen) Knows(f Fact) bool { return s.Mark(Key(f)) != 0 }

// Record records a fact, and reports whether it is new.
func (s *Seen) Record(f Fact) (isNew bool) {
	isNew = !s.Knows(f)
	s.SetMark(Key(f), Taken)
	return isNew
}

// Forget undoes Record.
func (s *Seen) Forget(f Fact) { s.SetMark(Key(f), 0) }
