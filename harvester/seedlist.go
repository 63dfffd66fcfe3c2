package harvester

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/sheaf-archive/sheaf/harvester/internal/crawl"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

// A seedList is one URL with no content, or else a copy of a file, which may be a pipe, and is needed twice: to
// tell whether the harvest is an unfinished one, and to read.
type seedList struct {
	Seeds
	content *spool.Spool
	sum     [sha256.Size]byte
}

func (h *harvest) copySeedLists() error {
	for _, source := range h.sources() {
		list, err := copySeedList(source, h.fetch.Spools.New())
		if h.lists = append(h.lists, list); err != nil {
			return err
		}
	}
	return nil
}

func copySeedList(source Seeds, content *spool.Spool) (seedList, error) {
	list, hash, file := seedList{Seeds: source, content: content}, sha256.New(), os.Stdin
	var err error
	if source.File == "" {
		return list, nil
	} else if source.File != "-" {
		if file, err = os.Open(source.File); err == nil {
			defer file.Close()
		}
	}
	if err == nil {
		_, err = io.Copy(io.MultiWriter(content, hash), file)
	}
	if err != nil {
		return list, fmt.Errorf("reading the seeds: %w", err)
	}
	hash.Sum(list.sum[:0])
	return list, nil
}

func (h *harvest) postSeeds(ctx context.Context, post func(crawl.Letter) error) error {
	if h.Patch != 0 {
		return crawl.PatchLetters(ctx, h.store, h.Patch, post)
	}
	for _, seed := range h.typed {
		if err := post(crawl.SeedLetter(seed, frontier.Usual, false)); err != nil {
			return err
		}
	}
	for _, list := range h.lists {
		if err := list.postTo(post); err != nil {
			return err
		}
	}
	return nil
}

func (l seedList) postTo(post func(crawl.Letter) error) error {
	rank := frontier.Rank(l.Priority)
	if l.File == "" {
		seed, _ := seeds.Parse(l.URL) // it has been checked
		return post(crawl.SeedLetter(seed, rank, false))
	}
	for line, err := range seeds.Read(l.content.Reader()) {
		if err != nil {
			return fmt.Errorf("reading the seeds in %s: %w", l.File, err)
		}
		if line.Fault != nil {
			err = post(crawl.RejectionLetter(l.File, line))
		} else {
			err = post(crawl.SeedLetter(line.Seed, rank, false))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l seedList) String() string {
	if l.File == "" {
		return l.URL
	}
	return fmt.Sprintf("%s (sha256:%x)", l.File, l.sum)
}
