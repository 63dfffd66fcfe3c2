package harvester

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/sheaf-archive/sheaf/harvester/internal/crawl"
	"github.com/sheaf-archive/sheaf/harvester/internal/seeds"
	"github.com/sheaf-archive/sheaf/internal/spool"
)

// A seedList is a copy of a file, which may be a pipe, and is needed twice: to
// tell whether the harvest is an unfinished one, and to read.
type seedList struct {
	name    string
	content *spool.Spool
	sum     [sha256.Size]byte
}

func copySeedList(name string, content *spool.Spool) (seedList, error) {
	list, hash, file := seedList{name: name, content: content}, sha256.New(), os.Stdin
	var err error
	if name != "-" {
		if file, err = os.Open(name); err == nil {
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

func (l seedList) addTo(ctx context.Context, c *crawl.Crawl) error {
	for line, err := range seeds.Read(l.content.Reader()) {
		if err != nil {
			return fmt.Errorf("reading the seeds in %s: %w", l.name, err)
		}
		if line.Fault != nil {
			err = c.RejectSeed(ctx, l.name, line)
		} else {
			err = c.AddSeed(ctx, line.Seed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
