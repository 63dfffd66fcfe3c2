package engine

import (
	"context"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
	"github.com/sheaf-archive/sheaf/harvester/internal/orders"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

// An orderFollower puts operators' new orders into force, and queues their seeds.
type orderFollower struct {
	book      *orders.Book
	scheduler *scheduler.Scheduler
	router    route.Router
	// seedsAfter is the ID after which orders add seeds. If it is nil, none do.
	seedsAfter    *int64
	lastSeedOrder frontier.Counter
	// hasEnded leaves later seeds to the next harvest. It is used inside updates.
	hasEnded bool
}

func (f *orderFollower) follow(ctx context.Context) error {
	return f.book.Update(context.WithoutCancel(ctx), f.queueSeed)
}

func (f *orderFollower) queueSeed(order control.Order) {
	seed, found := SeedOfOrder(order)
	if !found || f.seedsAfter == nil {
		return
	}
	f.scheduler.Update(func() {
		isNew := order.ID > max(*f.seedsAfter, f.lastSeedOrder.Value())
		if isNew && !f.hasEnded {
			f.lastSeedOrder.Set(order.ID)
			f.router.Route(seed)
		}
	})
}
