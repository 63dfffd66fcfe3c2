package browse

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

const seedsOfCollection = 100

type collectionPage struct {
	collection.Collection
	Seeds     []seed
	MoreSeeds bool
}

// A seed has the start of the latest harvest that was given it.
type seed struct {
	URL  string
	Time time.Time
}

// collectionPath has the name as a parameter, since a browser would change a path such as "..".
func collectionPath(name string) string { return "/collection?name=" + url.QueryEscape(name) }

func (v *visit) collection() error {
	all, err := collection.All(v.ctx, v.archive)
	if err != nil {
		return err
	}
	name := v.r.URL.Query().Get("name")
	at := slices.IndexFunc(all, func(c collection.Collection) bool { return c.Name == name })
	if at < 0 {
		return refusal{http.StatusNotFound, "The archive has no such collection. The home page lists them."}
	}
	p := collectionPage{Collection: all[at]}
	if p.Seeds, err = v.seedsOf(name); err != nil {
		return err
	}
	if len(p.Seeds) > seedsOfCollection {
		p.Seeds = p.Seeds[:seedsOfCollection]
		p.MoreSeeds = true
	}
	return render(v, http.StatusOK, "collection", p)
}

// seedsOf returns the open seeds of a collection's harvests, and stops once it has too many to list.
func (v *visit) seedsOf(name string) ([]seed, error) {
	store := archivestore.Of(v.archive)
	runs, err := store.Runs.All(v.ctx)
	if err != nil {
		return nil, err
	}
	var seeds []seed
	seen := map[string]bool{}
	for _, run := range slices.Backward(runs) {
		if run.Collection != name || run.ID != run.Harvest || !run.IsWhole() || len(seeds) > seedsOfCollection {
			continue
		}
		given, err := store.Log.FirstSeeds(v.ctx, run.Harvest, 2*seedsOfCollection)
		if err != nil {
			return nil, err
		}
		for _, address := range given {
			if !seen[address] && !v.explainer.isClosed(address, run.Started) {
				seen[address] = true
				seeds = append(seeds, seed{URL: address, Time: run.Started})
			}
		}
	}
	return seeds, nil
}
