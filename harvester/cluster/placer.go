package cluster

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
)

const lookupsAtOnce = 256

// A placer puts the domains on one server into one batch, so that workers seldom
// wait for each other's leases, and aliases meet.
type placer struct {
	round    *round
	shared   *engine.Shared
	byServer map[string]int
	// load counts the domains of each batch.
	load    []int
	pending []route.Seed
}

func newPlacer(r *round, shared *engine.Shared) *placer {
	return &placer{round: r, shared: shared, byServer: map[string]int{}, load: make([]int, r.row.Batches)}
}

func (p *placer) add(ctx context.Context, seed route.Seed) error {
	p.pending = append(p.pending, seed)
	if len(p.pending) < seedsAtOnce {
		return nil
	}
	return p.flush(ctx)
}

func (p *placer) flush(ctx context.Context) error {
	servers, err := p.lookUpServers(ctx)
	if err != nil {
		return err
	}
	var domains []int64
	var batches []int
	for i, server := range servers {
		if server != "" {
			domains = append(domains, domainHash(p.pending[i].Domain()))
			batches = append(batches, p.place(server))
		}
	}
	p.pending = nil
	return p.round.cluster.exec("INSERT INTO sites SELECT $1, * FROM unnest($2::bigint[], $3::integer[]) ON CONFLICT DO NOTHING",
		p.round.row.ID, domains, batches)
}

// place gives a new server to the batch with the fewest domains.
func (p *placer) place(server string) (batch int) {
	batch, isKnown := p.byServer[server]
	if !isKnown {
		batch = slices.Index(p.load, slices.Min(p.load))
		p.byServer[server] = batch
	}
	p.load[batch]++
	return batch
}

func (p *placer) lookUpServers(ctx context.Context) ([]string, error) {
	servers := make([]string, len(p.pending))
	var lookups errgroup.Group
	lookups.SetLimit(lookupsAtOnce)
	for i, seed := range p.pending {
		lookups.Go(func() error {
			if ctx.Err() == nil {
				servers[i] = p.shared.Server(ctx, seed.URL)
			}
			return ctx.Err()
		})
	}
	return servers, lookups.Wait()
}
