package harvester

import (
	"context"
	"fmt"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/crawl"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

func (h *harvest) postSeeds(ctx context.Context, post func(crawl.Letter) error) error {
	if h.plan.Options.Patch != 0 {
		return crawl.PatchLetters(ctx, h.store, h.plan.Options.Patch, post)
	}
	for _, seed := range h.plan.Typed {
		if err := post(crawl.SeedLetter(seed, frontier.Usual, false)); err != nil {
			return err
		}
	}
	for _, list := range h.lists {
		if err := postList(list, post); err != nil {
			return err
		}
	}
	return nil
}

func postList(l config.SeedList, post func(crawl.Letter) error) error {
	rank := frontier.Rank(l.Source.Priority)
	if l.Source.File == "" {
		seed, _ := seeds.Parse(l.Source.URL) // it has been checked
		return post(crawl.SeedLetter(seed, rank, false))
	}
	for line, err := range seeds.Read(l.Reader()) {
		if err != nil {
			return fmt.Errorf("reading the seeds in %s: %w", l.Source.File, err)
		}
		if line.Fault != nil {
			err = post(crawl.RejectionLetter(l.Source.File, line))
		} else {
			err = post(crawl.SeedLetter(line.Seed, rank, false))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
