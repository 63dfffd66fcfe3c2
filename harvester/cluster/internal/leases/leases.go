// Package leases lets one worker at a time talk to a server.
//
// A lease is a row that names its worker, and lasts as long as that worker's own row.
// It is kept until another worker wants it or it has long been idle, so most requests
// cost the database nothing. Only spans of time are exchanged, so clocks need not agree.
package leases

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// A lease that another wants is given up after this time, or as soon as it is idle.
	maxHold = 5 * time.Second
	// Between two requests, a lease is unused for less than this.
	requestGap = 20 * time.Millisecond
	// One that nobody wants is given up once it has been idle so long.
	longestIdle = 30 * time.Second
	// The database is asked so often while a lease is awaited, and while none is.
	fastPoll, slowPoll = 40 * time.Millisecond, 200 * time.Millisecond
)

// A Keeper holds the leases of one worker. It implements fetch.Leases, while Run runs.
type Keeper struct {
	pool    *pgxpool.Pool
	worker  string
	wakeups chan struct{}

	mu     sync.Mutex
	leases map[string]*lease
	// leaving are no longer used, but the database may not know it.
	leaving map[string]time.Time
	// validUntil is read on both clocks, since the monotonic one stands still in a sleeping machine.
	validUntil time.Time
	renewed    chan struct{}
}

type lease struct {
	users, waiters   int
	isHeld, isWanted bool
	since, lastUsed  time.Time
	// When the pause began after the last request of another worker, and of this one.
	theirLastRequest, ourLastRequest time.Time
	granted                          chan struct{}
}

// New returns a Keeper whose leases are not valid until Renew is called.
func New(pool *pgxpool.Pool, worker string) *Keeper {
	return &Keeper{pool: pool, worker: worker, wakeups: make(chan struct{}, 1), leases: map[string]*lease{}, leaving: map[string]time.Time{}, renewed: make(chan struct{})}
}

// Renew lets requests begin until some time.
func (k *Keeper) Renew(until time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.renewed)
	k.validUntil = until
	k.renewed = make(chan struct{})
}

// Confirm implements fetch.Leases.
func (k *Keeper) Confirm(ctx context.Context) error {
	for {
		k.mu.Lock()
		until, renewed := k.validUntil, k.renewed
		k.mu.Unlock()
		if now := time.Now(); now.Before(until) && now.Round(0).Before(until.Round(0)) {
			return nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Hold implements fetch.Leases.
func (k *Keeper) Hold(ctx context.Context, name string) (time.Time, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	l := k.lease(name)
	l.waiters++
	defer func() { l.waiters-- }()
	for !l.isHeld || l.isOverdue() {
		granted := l.granted
		k.wake()
		k.mu.Unlock()
		select {
		case <-granted:
		case <-ctx.Done():
		}
		k.mu.Lock()
		if ctx.Err() != nil {
			return time.Time{}, ctx.Err()
		}
	}
	l.users++
	return l.theirLastRequest, nil
}

// Release implements fetch.Leases.
func (k *Keeper) Release(name string, rested time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	l := k.leases[name]
	l.users--
	l.lastUsed = time.Now()
	if rested.After(l.ourLastRequest) {
		l.ourLastRequest = rested
	}
}

// Count returns how many leases are held, and how many awaited.
func (k *Keeper) Count() (held, awaited int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.leases {
		if l.isHeld {
			held++
		} else if l.waiters > 0 {
			awaited++
		}
	}
	return held, awaited
}

func (k *Keeper) lease(name string) *lease {
	if k.leases[name] == nil {
		k.leases[name] = &lease{granted: make(chan struct{})}
	}
	return k.leases[name]
}

func (l *lease) isOverdue() bool { return l.isWanted && time.Since(l.since) > maxHold }

func (l *lease) isSpare() bool {
	idle := time.Since(l.lastUsed)
	return l.users == 0 && (l.isOverdue() || l.waiters == 0 && (idle > longestIdle || l.isWanted && idle > requestGap))
}

func (k *Keeper) wake() {
	select {
	case k.wakeups <- struct{}{}:
	default:
	}
}

// Run asks for leases and hands them on, many at a time, until ctx ends. It tries
// again after an error, which the worker's own heartbeat meets too.
func (k *Keeper) Run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := slowPoll
		awaited, isContended := k.survey(false)
		if k.giveUp(ctx) == nil && k.take(ctx, awaited) == nil && isContended {
			pause = fastPoll
		}
		select {
		case <-k.wakeups:
			time.Sleep(2 * time.Millisecond) // others are about to ask too
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// Close gives up every lease. Run and all requests must have ended.
func (k *Keeper) Close(ctx context.Context) error {
	k.survey(true)
	return k.giveUp(ctx)
}

// survey stops using the leases that can be spared, or all.
func (k *Keeper) survey(all bool) (awaited []string, isContended bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, l := range k.leases {
		if l.isHeld && (all || l.isSpare()) {
			l.isHeld = false
			l.isWanted = false
			k.leaving[name] = l.ourLastRequest
		}
		if !l.isHeld && l.waiters == 0 {
			delete(k.leases, name)
		} else if !l.isHeld {
			awaited = append(awaited, name)
		}
		isContended = isContended || l.isWanted
	}
	slices.Sort(awaited) // all lock the rows in one order
	return awaited, isContended || len(awaited) > 0
}

func (k *Keeper) giveUp(ctx context.Context) error {
	if len(k.leaving) == 0 {
		return nil
	}
	var names []string
	var ages []*time.Duration
	for name, rested := range k.leaving {
		var age *time.Duration // nil if no request was made
		if !rested.IsZero() {
			age = new(time.Since(rested))
		}
		names = append(names, name)
		ages = append(ages, age)
	}
	_, err := k.pool.Exec(ctx, `WITH ours AS (SELECT name FROM leases WHERE name = ANY ($2) AND worker = $1 ORDER BY name FOR UPDATE)
		UPDATE leases SET worker = wanted_by, wanted_by = NULL, rested = greatest(rested, now() - age)
		FROM ours JOIN unnest($2::text[], $3::interval[]) AS given (name, age) USING (name) WHERE leases.name = ours.name`, k.worker, names, ages)
	if err == nil {
		clear(k.leaving)
	}
	return err
}

type grant struct {
	Name     string
	Age      *time.Duration
	IsWanted bool
}

// take also learns which of those that are held are wanted.
func (k *Keeper) take(ctx context.Context, awaited []string) error {
	if len(awaited) > 0 {
		_, err := k.pool.Exec(ctx, `INSERT INTO leases (name, worker) SELECT unnest($2::text[]), $1 ON CONFLICT (name) DO UPDATE
			SET worker = coalesce(leases.worker, $1), wanted_by = CASE WHEN leases.worker IS NULL THEN nullif(leases.wanted_by, $1) ELSE $1 END
			WHERE leases.worker IS NULL OR leases.worker != $1 AND leases.wanted_by IS NULL`, k.worker, awaited)
		if err != nil {
			return err
		}
	}
	// Apart, so that each has its index. Those with a worker may be thousands.
	found, _ := k.pool.Query(ctx, `SELECT name, now() - rested, wanted_by IS NOT NULL FROM (
		SELECT * FROM leases WHERE name = ANY ($2) UNION SELECT * FROM leases WHERE wanted_by IS NOT NULL) AS either WHERE worker = $1`, k.worker, awaited)
	grants, err := pgx.CollectRows(found, pgx.RowToStructByPos[grant])
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, g := range grants {
		l := k.lease(g.Name)
		l.isWanted = g.IsWanted
		if l.isHeld {
			continue
		}
		l.isHeld = true
		l.since = time.Now()
		l.lastUsed = l.since
		if g.Age != nil {
			l.theirLastRequest = l.since.Add(-*g.Age)
		}
		close(l.granted)
		l.granted = make(chan struct{})
	}
	return err
}
