package config

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A SeedList is one URL, or a copy of a file of seeds. The file may be a pipe, and
// is needed twice: to recognise an unfinished harvest, and to read the seeds.
type SeedList struct {
	Source Seeds

	content *spool.Spool
	sum     [sha256.Size]byte
}

// CopySeedLists reads the seeds whose servers may not be private. The caller must close each list.
func (p *Plan) CopySeedLists(spools *spool.Pool) ([]SeedList, error) {
	var lists []SeedList
	for _, source := range p.sources() {
		list := SeedList{Source: source, content: spools.New()}
		err := list.copyFile()
		lists = append(lists, list)
		if err != nil {
			for _, list := range lists {
				list.Close()
			}
			return nil, fmt.Errorf("reading the seeds: %w", err)
		}
	}
	return lists, nil
}

// sources puts the seeds with a priority first, so that it applies to a domain that is in two lists.
func (p *Plan) sources() []Seeds {
	all := slices.Clone(p.Options.Round.Seeds)
	for _, file := range p.Options.SeedFiles {
		all = append(all, Seeds{File: file})
	}
	order := []Priority{HighPriority, LowPriority, UsualPriority}
	slices.SortStableFunc(all, func(a, b Seeds) int { return slices.Index(order, a.Priority) - slices.Index(order, b.Priority) })
	return all
}

func (l *SeedList) copyFile() error {
	switch l.Source.File {
	case "":
		return nil
	case "-":
		return l.copyFrom(os.Stdin)
	}
	file, err := os.Open(l.Source.File)
	if err != nil {
		return err
	}
	defer file.Close()
	return l.copyFrom(file)
}

func (l *SeedList) copyFrom(r io.Reader) error {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(l.content, hash), r)
	hash.Sum(l.sum[:0])
	return err
}

// Reader returns a new reader of the file's content.
func (l SeedList) Reader() io.Reader { return l.content.Reader() }

// Close frees the copy.
func (l SeedList) Close() { l.content.Close() }

func (l SeedList) String() string {
	if l.Source.File == "" {
		return l.Source.URL
	}
	return fmt.Sprintf("%s (sha256:%x)", l.Source.File, l.sum)
}
