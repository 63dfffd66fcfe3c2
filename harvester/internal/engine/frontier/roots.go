package frontier

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
)

const cachedRoots = 8192

// Roots are the path prefixes of each site that the seeds have brought into scope.
type Roots struct {
	file  *file
	cache *lru.Cache[string, []string]
}

func newRoots(db *file) *Roots {
	cache, _ := lru.New[string, []string](cachedRoots) // it fails only for a bad size
	return &Roots{file: db, cache: cache}
}

// AddPrefix adds to the prefixes of a site.
func (r *Roots) AddPrefix(site, prefix string) {
	r.file.exec("INSERT OR IGNORE INTO roots VALUES (?, ?)", site, prefix)
	r.cache.Remove(site)
}

// Prefixes returns those that were added for a site. Do not change them.
func (r *Roots) Prefixes(site string) []string {
	prefixes, isCached := r.cache.Get(site)
	if isCached {
		return prefixes
	}
	for row := range r.file.rows("SELECT prefix FROM roots WHERE site = ?", site) {
		prefixes = append(prefixes, row.ColumnText(0))
	}
	r.cache.Add(site, slices.Clip(prefixes))
	return prefixes
}
