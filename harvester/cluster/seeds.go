package cluster

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
)

const (
	// A large harvest has a batch for so many domains.
	domainsPerBatch = 1000
	// Seeds are placed and sent so many at a time. Only a hash of each domain stays in memory.
	seedsAtOnce = 100_000
)

// A seeder divides a harvest into batches, and sends them their seeds.
type seeder struct {
	round  *round
	shared *engine.Shared
	notice func(text string)
	// ordered has the seeds of orders until they are sent, and lastOrder the ID of the last.
	ordered   []route.Seed
	lastOrder int64
}

func (s *seeder) addOrdered(order int64, seed route.Seed) {
	s.ordered = append(s.ordered, seed)
	s.lastOrder = order
}

// createRound creates the round and its batches, and places each seed's domain in one.
func (s *seeder) createRound(ctx context.Context, setup roundSetup) error {
	unplaced := map[int64]bool{}
	err := s.eachSeed(ctx, func(seed route.Seed) error {
		unplaced[domainHash(seed.Domain())] = true
		return nil
	})
	if err != nil {
		return err
	}
	batches := s.batchesFor(len(unplaced))
	if err := s.round.create(setup, batches); err != nil || batches == 1 {
		return err
	}
	if len(unplaced) > 10*domainsPerBatch {
		s.notice(fmt.Sprintf("looking up the servers of %d domains, for %d batches", len(unplaced), batches))
	}

	placer := newPlacer(s.round, s.shared)
	err = s.eachSeed(ctx, func(seed route.Seed) error {
		domain := domainHash(seed.Domain())
		if !unplaced[domain] {
			return nil
		}
		delete(unplaced, domain)
		return placer.add(ctx, seed)
	})
	if err != nil {
		return err
	}
	return placer.flush(ctx)
}

func (s *seeder) batchesFor(domains int) int {
	batches := s.round.cluster.settings.Batches
	// A broad harvest finds domains that are in no list.
	if !s.round.isBroad {
		batches = min(batches, max(1, domains))
	}
	return min(max(batches, domains/domainsPerBatch), maxBatches)
}

func (s *seeder) eachSeed(ctx context.Context, use func(route.Seed) error) error {
	for _, seed := range s.ordered {
		if err := use(seed); err != nil {
			return err
		}
	}
	return s.shared.SendSeeds(ctx, func(m route.Message) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch seed := m.(type) {
		case route.Seed:
			return use(seed)
		case route.FormerSeed:
			return use(route.Seed{URL: seed.URL})
		}
		return nil
	})
}

// sendAll may send some seeds twice, which does no harm.
func (s *seeder) sendAll(ctx context.Context) error {
	if err := s.sendOrdered(); err != nil {
		return err
	}
	var box outbox
	err := s.shared.SendSeeds(ctx, func(m route.Message) error {
		box.add(m)
		if box.count < seedsAtOnce {
			return ctx.Err()
		}
		err := s.send(&box, roundUpdate{})
		box = outbox{}
		return err
	})
	if err != nil {
		return err
	}
	return s.send(&box, roundUpdate{seeds: &s.shared.Fingerprint})
}

func (s *seeder) sendOrdered() error {
	if len(s.ordered) == 0 {
		return nil
	}
	var box outbox
	for _, seed := range s.ordered {
		box.add(seed)
	}
	if err := s.send(&box, roundUpdate{seedsThrough: &s.lastOrder}); err != nil {
		return err
	}
	s.ordered = nil
	s.round.row.SeedsThrough = s.lastOrder
	return nil
}

// A roundUpdate records which seeds have been sent. A nil field is left as it is.
type roundUpdate struct {
	seeds        *string
	seedsThrough *int64
}

func (s *seeder) send(box *outbox, update roundUpdate) error {
	stored := s.round.row
	return s.round.cluster.db.Transact(func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "UPDATE rounds SET seeds = coalesce($2, seeds), seeds_through = coalesce($3, seeds_through) WHERE id = $1",
			stored.ID, update.seeds, update.seedsThrough)
		if err != nil {
			return err
		}
		return box.send(ctx, tx, stored.ID, stored.Batches)
	})
}
