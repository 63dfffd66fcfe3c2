package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// A turn also ends once it has so much to hand over.
	maxTurnMessages = 200_000
	maxTurnBytes    = 4 << 30
	// When a turn must end at once, its requests get so long to finish.
	gracePeriod      = 10 * time.Second
	deliveriesAtOnce = 64
)

// A link is the engine.Link of one turn. It carries its messages, and decides when it ends.
type link struct {
	turn         *turn
	figures      *turnFigures
	began        time.Time
	minFreeSpace int64

	// isOver lets the turn's requests finish, and isUrgent cuts them off after the grace period.
	isOver, isUrgent, isStopped atomic.Bool

	// received has the IDs of the deliveries that have been read. Only Receive sets it and failure.
	received []int64
	failure  error

	mu  sync.Mutex
	box outbox
}

func newLink(t *turn, minFreeSpace int64) *link {
	l := &link{
		turn:         t,
		figures:      &turnFigures{metrics: t.session.worker.metrics},
		began:        time.Now(),
		minFreeSpace: minFreeSpace,
		received:     []int64{}, // nil would be NULL in a query
	}
	l.isStopped.Store(t.claim.IsStopping)
	return l
}

func (l *link) IsDraining() bool { return l.isOver.Load() || l.isUrgent.Load() || l.isStopped.Load() }

func (l *link) IsStopped() bool { return l.isStopped.Load() }

func (l *link) Send(m route.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.box.add(m)
	if l.box.count >= maxTurnMessages {
		l.isOver.Store(true)
	}
}

// Receive keeps its error, since the crawl may have ended meanwhile and not return it.
func (l *link) Receive(receive func(route.Message) error) error {
	if l.failure != nil {
		return l.failure
	}
	hasMessages, err := l.checkIn()
	if hasMessages {
		err = l.readDeliveries(receive)
	}
	l.failure = err
	return err
}

type roundState struct{ IsWanted, IsStopping, HasMessages bool }

// checkIn stores the turn's live figures, and learns whether it should end.
func (l *link) checkIn() (hasMessages bool, _ error) {
	t := l.turn
	live := l.figures.live()
	state, isClaimed, err := row[roundState](t.cluster, `
		UPDATE batches SET live = $5, url_rate = $8, trouble = '' FROM rounds WHERE id = round AND `+isOurs+`
		RETURNING wanted_until > now() AND run = $6, stopping,
			EXISTS (SELECT FROM mail WHERE round = $1 AND batch = $2 AND id != ALL ($7))`,
		t.withFence(live, t.claim.Run, l.received, live.Activity.URLRate)...)
	if err != nil {
		return false, err
	}
	if !isClaimed {
		return false, errNotOurs
	}
	if state.IsStopping {
		l.isStopped.Store(true)
	}
	if state.IsStopping || !state.IsWanted {
		l.isUrgent.Store(true)
	}
	isLong := time.Since(l.began) > t.session.worker.options.Turn
	if isLong || live.Progress.Bytes > maxTurnBytes || t.checkFreeSpace(l.minFreeSpace) != nil {
		l.isOver.Store(true)
	}
	return state.HasMessages, nil
}

func (l *link) readDeliveries(receive func(route.Message) error) error {
	t := l.turn
	for {
		deliveries, err := rows[delivery](t.cluster,
			"SELECT id, letters FROM mail WHERE round = $1 AND batch = $2 AND id != ALL ($3) ORDER BY id LIMIT $4",
			t.round, t.batch, l.received, deliveriesAtOnce)
		if err != nil {
			return err
		}
		for _, d := range deliveries {
			l.received = append(l.received, d.ID)
			if err := d.each(receive); err != nil {
				return err
			}
		}
		if len(deliveries) < deliveriesAtOnce {
			return nil
		}
	}
}

// awaitDeadline returns when the turn's requests must be cut off. It needs a goroutine
// of its own, since Receive waits while the database is down.
func (l *link) awaitDeadline(ctx context.Context) {
	s := l.turn.session
	pause := min(s.worker.heartbeatInterval(), 100*time.Millisecond)
	lastCalm := time.Now()
	for !s.isAboutToExpire() && time.Since(lastCalm) < gracePeriod {
		if wait.For(ctx, pause) != nil {
			return
		}
		if s.draining.Err() != nil {
			l.isUrgent.Store(true)
		}
		if !l.isUrgent.Load() {
			lastCalm = time.Now()
		}
	}
}
