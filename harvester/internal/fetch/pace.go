package fetch

import (
	"maps"
	"net/url"
	"sync"
	"time"
)

const (
	// The pause after a request is this many times its response time.
	delayFactor = 5
	// Slow responses and errors lengthen a pause to at most this.
	maxAdaptedPause = 30 * time.Second
	// MaxCrawlDelay is the longest Crawl-delay that is obeyed in full.
	MaxCrawlDelay = 5 * time.Minute
	maxPenalty    = 10
)

// A throttle paces the requests to one host, one slowed site, or one server.
type throttle struct {
	// open holds a token for each open request.
	open chan struct{}

	// users counts the requests that are open or waiting.
	users            int
	ended, notBefore time.Time
	// penalty is how often the delay is doubled. It rises with each error and falls with each success.
	penalty    int
	crawlDelay time.Duration
}

func (t *throttle) holdUntil(until time.Time) {
	if until.After(t.notBefore) {
		t.notBefore = until
	}
}

// isExpired reports whether the throttle may be forgotten.
func (t *throttle) isExpired(now time.Time) bool {
	if t.users > 0 || !now.After(t.notBefore) {
		return false
	}
	isSlowed := t.penalty > 0 || t.crawlDelay > 0
	return !isSlowed || now.Sub(t.notBefore) > time.Minute
}

// throttleKey has one of its fields.
type throttleKey struct{ host, site, server string }

// A Pace remembers when hosts and servers may be asked again. Fetchers that share
// one are as polite together as each is alone. The zero value is ready for use.
type Pace struct {
	mu        sync.Mutex
	throttles map[throttleKey]*throttle
	// sweepAt is the number of throttles at which the expired ones are removed.
	sweepAt int
}

// add needs mu held.
func (p *Pace) add(key throttleKey, t *throttle) {
	if p.throttles == nil {
		p.throttles = map[throttleKey]*throttle{}
	} else if len(p.throttles) >= p.sweepAt {
		now := time.Now()
		maps.DeleteFunc(p.throttles, func(_ throttleKey, t *throttle) bool { return t.isExpired(now) })
		p.sweepAt = max(1024, 2*len(p.throttles))
	}
	p.throttles[key] = t
}

// notBefore needs mu held.
func (p *Pace) notBefore(key throttleKey) time.Time {
	if t := p.throttles[key]; t != nil {
		return t.notBefore
	}
	return time.Time{}
}

// A pacer is one Fetcher's use of a Pace. It hands out request slots.
type pacer struct {
	pace        *Pace
	policy      Policy
	leases      Leases // nil on one machine
	delay       time.Duration
	connections int
	// resumedAt, if not zero, is when another process may last have asked any server.
	resumedAt time.Time
}

func newPacer(options Options) *pacer {
	p := &pacer{pace: options.Pace, policy: options.Policy, leases: options.Leases, delay: options.Delay, connections: options.Connections}
	if p.pace == nil {
		p.pace = new(Pace)
	}
	if p.policy == nil {
		p.policy = allowAll{}
	}
	if options.Resumes {
		p.resumedAt = time.Now()
	}
	return p
}

// throttle needs the mutex of the Pace held.
func (p *pacer) throttle(key throttleKey) *throttle {
	if t := p.pace.throttles[key]; t != nil {
		return t
	}
	capacity := p.connections
	if key.site != "" {
		capacity = 1
	}
	t := &throttle{open: make(chan struct{}, capacity), ended: p.resumedAt, notBefore: time.Now()}
	p.pace.add(key, t)
	return t
}

// pause returns the time to leave after a request.
func (p *pacer) pause(t *throttle, responseTime time.Duration) time.Duration {
	if p.delay == 0 {
		return 0
	}
	adapted := max(delayFactor*responseTime, min(p.delay, maxAdaptedPause)<<t.penalty)
	return max(p.delay, t.crawlDelay, min(adapted, maxAdaptedPause))
}

func (p *pacer) setCrawlDelay(host string, delay time.Duration, asked time.Time) {
	p.pace.mu.Lock()
	defer p.pace.mu.Unlock()
	t := p.throttle(throttleKey{host: host})
	t.crawlDelay = min(delay, MaxCrawlDelay)
	if t.ended.IsZero() {
		t.ended = asked // its throttle has expired since then
	}
	t.holdUntil(t.ended.Add(p.pause(t, 0)))
}

func (p *pacer) ready(u *url.URL, server string) (forHost, forServer time.Time) {
	slow := p.siteDelay(u, AddressOf(server).String())
	p.pace.mu.Lock()
	defer p.pace.mu.Unlock()
	forHost = latest(p.pace.notBefore(throttleKey{host: u.Host}), p.pace.notBefore(throttleKey{site: slow.site}))
	return forHost, p.pace.notBefore(throttleKey{server: server})
}
