package engine

import (
	"context"
	"fmt"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/patch"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

// sendSeeds sends the messages with which a harvest begins.
func (h *harvest) sendSeeds(ctx context.Context, send func(route.Message) error) error {
	if patched := h.plan.Options.Patch; patched != 0 {
		if err := patch.SendSeeds(ctx, h.archive.Log, patched, send); err != nil {
			return err
		}
		return patch.SendReviewed(ctx, h.archive, patched, send)
	}
	for _, seed := range h.plan.Typed {
		if err := send(seedMessage(seed, frontier.Usual)); err != nil {
			return err
		}
	}
	for _, list := range h.seedLists {
		if err := sendList(list, send); err != nil {
			return err
		}
	}
	return nil
}

func sendList(list config.SeedList, send func(route.Message) error) error {
	rank := frontier.Rank(list.Source.Priority)
	file := list.Source.File
	if file == "" {
		seed, _ := seeds.Parse(list.Source.URL) // the plan has checked it
		return send(seedMessage(seed, rank))
	}
	for line, err := range seeds.Read(list.Reader()) {
		if err != nil {
			return fmt.Errorf("reading the seeds in %s: %w", file, err)
		}
		if line.Fault != nil {
			err = send(route.InvalidSeed{Line: line.Text, Reason: fmt.Sprintf("%s:%d: %v", file, line.Number, line.Fault)})
		} else {
			err = send(seedMessage(line.Seed, rank))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func seedMessage(seed seeds.Seed, rank frontier.Rank) route.Seed {
	return route.Seed{URL: seed.URL, IsBare: seed.Bare, Rank: rank}
}

// SeedOfOrder returns the seed that an operator's order adds, if it adds one.
func SeedOfOrder(order control.Order) (_ route.Seed, found bool) {
	if order.Kind != control.OrderSeed {
		return route.Seed{}, false
	}
	seed, err := seeds.Parse(order.Value)
	if err != nil {
		return route.Seed{}, false
	}
	return route.Seed{URL: seed.URL, IsBare: seed.Bare, IsUrgent: true}, true
}
