package frontier

import "strconv"

// A counter stays in memory for so many commits after its last use.
const maxIdleCommits = 2

// Counters are the numbers that a crawl keeps. Each begins at 0.
type Counters struct {
	file   *file
	cached map[string]*cachedCount
}

type cachedCount struct {
	value, saved int64
	idleCommits  int
}

func newCounters(db *file) *Counters { return &Counters{file: db, cached: map[string]*cachedCount{}} }

// Progress has the counters of the harvest as a whole.
type Progress struct {
	// HarvestID is 0 until the first run. Began is in Unix microseconds.
	HarvestID, Began Counter
	StepsDone        Counter
	// LastSeedOrder is the ID of the last order whose seed was queued.
	LastSeedOrder Counter
	// Settled counts the jobs that have ended with a fate.
	Settled      Counter
	SeedsReached Counter
	// Interruptions counts the runs that may have logged URLs which are still queued.
	Interruptions Counter
}

// Progress returns the counters of the harvest as a whole.
func (c *Counters) Progress() Progress {
	return Progress{
		HarvestID:     c.named(keyHarvestID),
		Began:         c.named(keyBegan),
		StepsDone:     c.named(keyStepsDone),
		LastSeedOrder: c.named(keyLastSeedOrder),
		Settled:       c.named(keySettled),
		SeedsReached:  c.named(keySeedsReached),
		Interruptions: c.named(keyInterruptions),
	}
}

// HostURLs counts the URLs requested from a host.
func (c *Counters) HostURLs(host string) Counter { return c.named(keyHostURLs + host) }

// DomainURLs counts the URLs charged to a domain.
func (c *Counters) DomainURLs(domain string) Counter { return c.named(keyDomainURLs + domain) }

// DomainBytes counts the bytes charged to a domain.
func (c *Counters) DomainBytes(domain string) Counter { return c.named(keyDomainBytes + domain) }

// InboundLinks counts the links to a host outside the scope.
func (c *Counters) InboundLinks(host string) Counter { return c.named(keyInboundLinks + host) }

// BlankPages counts an origin's dated pages that repeat the text of another.
func (c *Counters) BlankPages(origin string) Counter { return c.named(keyBlankPages + origin) }

// RepeatedLinkSets counts an origin's pages whose relative links have a sum, as have those of the page above.
func (c *Counters) RepeatedLinkSets(origin string, sum uint32) Counter {
	return c.named(keyRepeatedLinkSets + origin + " " + strconv.FormatUint(uint64(sum), 10))
}

// GuessHits counts the right guesses of a pattern or a document.
func (c *Counters) GuessHits(group string) Counter { return c.named(keyGuessHits + group) }

// GuessMisses counts the wrong ones.
func (c *Counters) GuessMisses(group string) Counter { return c.named(keyGuessMisses + group) }

// DeadLinkRetries counts the dead links of an origin that were due for another request.
func (c *Counters) DeadLinkRetries(origin string) Counter {
	return c.named(keyDeadLinkRetries + origin)
}

// PlainTemplates counts an origin's templates in a row whose first page needed no browser.
func (c *Counters) PlainTemplates(origin string) Counter { return c.named(keyPlainTemplates + origin) }

// Routes counts the hash routes of a page.
func (c *Counters) Routes(page string) Counter { return c.named(keyRoutes + page) }

func (c *Counters) named(name string) Counter { return Counter{counters: c, name: name} }

func (c *Counters) load(name string) *cachedCount {
	count := c.cached[name]
	if count == nil {
		stored := c.file.integer("SELECT value FROM counters WHERE name = ?", hash(name))
		count = &cachedCount{value: stored, saved: stored}
		c.cached[name] = count
	}
	count.idleCommits = 0
	return count
}

// save also evicts the counters that are no longer in use.
func (c *Counters) save() {
	for name, count := range c.cached {
		if count.value != count.saved {
			c.file.exec("INSERT OR REPLACE INTO counters VALUES (?, ?)", hash(name), count.value)
			count.saved = count.value
		}
		count.idleCommits++
		if count.idleCommits > maxIdleCommits {
			delete(c.cached, name)
		}
	}
}

// A Counter is one stored number.
type Counter struct {
	counters *Counters
	name     string
}

// Value returns the number.
func (c Counter) Value() int64 { return c.counters.load(c.name).value }

// Set replaces the number.
func (c Counter) Set(value int64) { c.counters.load(c.name).value = value }

// Add returns the new number.
func (c Counter) Add(amount int64) int64 {
	count := c.counters.load(c.name)
	count.value += amount
	return count.value
}
