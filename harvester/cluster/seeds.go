package cluster

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const (
	// A large harvest has a batch for so many domains.
	domainsInBatch = 1000
	lookUpsAtOnce  = 256
	// Seeds are placed and posted so many at a time. Only a hash of each domain stays in memory.
	seedsAtOnce = 100_000
)

// divide makes the round and its batches. Sites on one server go into one batch,
// so that workers seldom wait for each other's leases, and aliases meet.
func (p *planner) divide(ctx context.Context, run crawllog.Run, options []byte, geoIP string) error {
	domains := map[int64]bool{}
	if err := p.eachSeed(ctx, func(l route.Seed) error { domains[domainHash(l.Domain())] = true; return nil }); err != nil {
		return err
	}
	// A broad harvest finds domains that are in no list.
	if p.Batches = p.settings.Batches; !p.options.Round.Broad {
		p.Batches = min(p.Batches, max(1, len(domains)))
	}
	p.Batches = min(max(p.Batches, len(domains)/domainsInBatch), maxBatches)
	made, _, err := row[struct{ ID int64 }](p.Cluster, `WITH made AS (
			INSERT INTO rounds (name, batches, options, geoip, harvest, run) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name) DO UPDATE SET run = $6 RETURNING id),
		numbered AS (INSERT INTO batches SELECT id, generate_series(0, $2 - 1) FROM made ON CONFLICT DO NOTHING)
		SELECT id FROM made`, p.shared.Name, p.Batches, options, geoIP, run.Harvest, run.ID)
	if p.ID = made.ID; err != nil || p.Batches == 1 {
		return err
	}
	if len(domains) > 10*domainsInBatch {
		p.notice("looking up the servers of %d domains, for %d batches", len(domains), p.Batches)
	}
	placing := placement{planner: p, byServer: map[string]int{}, load: make([]int, p.Batches)}
	err = p.eachSeed(ctx, func(l route.Seed) error {
		if domain := domainHash(l.Domain()); domains[domain] {
			delete(domains, domain)
			if placing.waiting = append(placing.waiting, l); len(placing.waiting) == seedsAtOnce {
				return placing.place(ctx)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return placing.place(ctx)
}

func (p *planner) eachSeed(ctx context.Context, use func(route.Seed) error) error {
	for _, l := range p.added {
		if err := use(l); err != nil {
			return err
		}
	}
	return p.shared.SendSeeds(ctx, func(l route.Message) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch seed := l.(type) {
		case route.Seed:
			return use(seed)
		case route.FormerSeed:
			return use(route.Seed{URL: seed.URL})
		}
		return nil
	})
}

type placement struct {
	*planner
	byServer map[string]int
	// load counts the domains of each batch.
	load    []int
	waiting []route.Seed
}

func (p *placement) place(ctx context.Context) error {
	servers := make([]string, len(p.waiting))
	var lookUps errgroup.Group
	lookUps.SetLimit(lookUpsAtOnce)
	for i, l := range p.waiting {
		lookUps.Go(func() error {
			if ctx.Err() == nil {
				servers[i] = p.shared.Server(ctx, l.URL)
			}
			return ctx.Err()
		})
	}
	if err := lookUps.Wait(); err != nil {
		return err
	}
	var domains []int64
	var batches []int
	for i, server := range servers {
		if server == "" {
			continue
		}
		batch, isKnown := p.byServer[server]
		if !isKnown {
			batch = slices.Index(p.load, slices.Min(p.load))
			p.byServer[server] = batch
		}
		p.load[batch]++
		domains, batches = append(domains, domainHash(p.waiting[i].Domain())), append(batches, batch)
	}
	p.waiting = nil
	return p.exec("INSERT INTO sites SELECT $1, * FROM unnest($2::bigint[], $3::integer[]) ON CONFLICT DO NOTHING", p.ID, domains, batches)
}

// postSeeds may post some twice, which does no harm.
func (p *planner) postSeeds(ctx context.Context) error {
	if err := p.postAdded(); err != nil {
		return err
	}
	var box outbox
	err := p.shared.SendSeeds(ctx, func(l route.Message) error {
		if box.add(l); box.count < seedsAtOnce {
			return ctx.Err()
		}
		defer func() { box = outbox{} }()
		return p.db.Transact(func(ctx context.Context, tx pgx.Tx) error { return box.post(ctx, tx, p.ID, p.Batches) })
	})
	if err != nil {
		return err
	}
	return p.post(&box, "UPDATE rounds SET seeds = $2 WHERE id = $1", p.shared.Fingerprint)
}

func (p *planner) postAdded() error {
	if len(p.added) == 0 {
		return nil
	}
	var box outbox
	for _, l := range p.added {
		box.add(l)
	}
	if err := p.post(&box, "UPDATE rounds SET seeds_through = $2 WHERE id = $1", p.addedThrough); err != nil {
		return err
	}
	p.added, p.SeedsThrough = nil, p.addedThrough
	return nil
}

// post also notes in the round's row that it has.
func (p *planner) post(box *outbox, note string, value any) error {
	return p.db.Transact(func(ctx context.Context, tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, note, p.ID, value); err != nil {
			return err
		}
		return box.post(ctx, tx, p.ID, p.Batches)
	})
}
