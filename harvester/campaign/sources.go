package campaign

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

var (
	hasScheme = regexp.MustCompile(`(?i)^https?://`)
	// What is meant as a file, even if there is none. Any other name may be a host.
	fileLike = regexp.MustCompile(`(?i)^(?:\.{0,2}[/\\]|~|[a-z]:\\)|^(?:[^./]*[/\\])*[^/]*\.(?:txt|csv|tsv|zone|lst|list|xlsx?|gz)$`)
)

// fileIn returns "" for text that names no file.
func (b *builder) fileIn(s setting, text string) (string, error) {
	if hasScheme.MatchString(text) {
		return "", nil
	}
	path := b.campaign.pathIn(s, text)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return path, nil
	}
	if fileLike.MatchString(text) {
		return "", fmt.Errorf("there is no file %s; paths are relative to the campaign file's folder; if you mean a site, put https:// before it", path)
	}
	return "", nil
}

func (b *builder) addSeeds(s setting, priority harvester.Priority) (err error) {
	for _, item := range s.items() {
		if item.Kind == yaml.MappingNode && priority == harvester.UsualPriority {
			b.sites = append(b.sites, item)
			continue
		}
		err = errors.Join(err, s.withText(item, func(text string) (err error) {
			source := harvester.Seeds{Priority: priority}
			source.File, err = b.fileIn(s, text)
			if source.File == "" && err == nil {
				source.URL = text
				_, err = seeds.Parse(text)
			}
			b.part.round.Seeds = append(b.part.round.Seeds, source)
			return err
		}))
	}
	return err
}

// exclude treats a bad line in a list as an error, since skipping it would harvest
// a site that was meant to be excluded.
func (b *builder) exclude(s setting) error {
	add := func(text string) error {
		site, err := weburl.ParseSite(text)
		b.part.round.ExcludedSites = append(b.part.round.ExcludedSites, site)
		return err
	}
	return s.each(func(text string) error {
		file, err := b.fileIn(s, text)
		if err != nil {
			return err
		}
		if file == "" {
			return add(text)
		}
		for line, err := range seeds.ReadFile(file) {
			if err != nil {
				return err
			}
			if err := add(line.Text); err != nil {
				return fmt.Errorf("%s:%d: %w", file, line.Number, err)
			}
		}
		return nil
	})
}
