package browse

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const listedHarvests, listedSeeds = 50, 3

type homePage struct {
	Whole       collection.Collection
	Collections []collection.Collection
	Harvests    []harvest
	// Earlier counts the harvests that are not listed.
	Earlier int
}

// A harvest has its latest run, and the start of its first.
type harvest struct {
	crawllog.Run
	State     crawllog.State
	Seeds     []string
	MoreSeeds bool
}

func (v *visit) home() error {
	collections, err := collection.All(v.ctx, v.archive)
	if err != nil {
		return err
	}
	p := homePage{Whole: collection.Sum(collections), Collections: collections}
	if p.Harvests, err = v.harvests(); err != nil {
		return err
	}
	p.Earlier = max(0, len(p.Harvests)-listedHarvests)
	p.Harvests = p.Harvests[:len(p.Harvests)-p.Earlier]
	for i := range p.Harvests {
		h := &p.Harvests[i]
		if h.State, err = archivestore.Of(v.archive).StateOf(v.ctx, h.Run); err != nil {
			return err
		}
		if err := v.addSeeds(h); err != nil {
			return err
		}
	}
	return render(v, http.StatusOK, "home", p)
}

// harvests returns the latest first.
func (v *visit) harvests() ([]harvest, error) {
	runs, err := archivestore.Of(v.archive).Runs.All(v.ctx)
	byID := map[int64]harvest{}
	for _, run := range runs {
		if first, resumed := byID[run.Harvest]; resumed {
			run.Started = first.Started
		}
		byID[run.Harvest] = harvest{Run: run}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b harvest) int { return cmp.Compare(b.Harvest, a.Harvest) }), err
}

func (v *visit) addSeeds(h *harvest) error {
	seeds, err := archivestore.Of(v.archive).Log.FirstSeeds(v.ctx, h.Harvest, listedSeeds+1)
	h.MoreSeeds = len(seeds) > listedSeeds
	h.Seeds = slices.DeleteFunc(seeds[:min(len(seeds), listedSeeds)], func(seed string) bool { return v.explainer.isClosed(seed, h.Started) })
	return err
}
