package browse

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const listedHarvests, listedSeeds = 50, 3

type homePage struct {
	Whole       collection
	Collections []*collection
	Harvests    []harvest
	// Earlier counts the harvests that are not listed.
	Earlier int
}

type collection struct {
	Name             string
	Captures, Files  int
	Imported         int
	Size             int64
	Earliest, Latest time.Time
}

// Query finds the collection's pages.
func (c collection) Query() string { return query.Filter(query.Collection, c.Name) }

func (c *collection) add(f archive.File) {
	if c.Captures, c.Files, c.Size = c.Captures+f.Captures, c.Files+1, c.Size+f.Size; f.Imported {
		c.Imported++
	}
	if f.Captures > 0 && (c.Earliest.IsZero() || f.Earliest.Before(c.Earliest)) {
		c.Earliest = f.Earliest
	}
	if f.Latest.After(c.Latest) {
		c.Latest = f.Latest
	}
}

// A harvest has its latest run, and the start of its first.
type harvest struct {
	crawllog.Run
	Seeds     []string
	MoreSeeds bool
}

func (v *visit) home() error {
	files, err := v.archive.Files(v.ctx)
	if err != nil {
		return err
	}
	var p homePage
	byName := map[string]*collection{}
	for _, f := range files {
		byName[f.Collection] = cmp.Or(byName[f.Collection], &collection{Name: f.Collection})
		byName[f.Collection].add(f)
		p.Whole.add(f)
	}
	p.Collections = slices.SortedFunc(maps.Values(byName), func(a, b *collection) int { return cmp.Compare(a.Name, b.Name) })
	if p.Harvests, err = v.harvests(); err != nil {
		return err
	}
	p.Earlier = max(0, len(p.Harvests)-listedHarvests)
	p.Harvests = p.Harvests[:len(p.Harvests)-p.Earlier]
	for i := range p.Harvests {
		if err := v.addSeeds(&p.Harvests[i]); err != nil {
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

func (v *visit) report(id string) error {
	all, err := v.harvests()
	if err != nil {
		return err
	}
	at := slices.IndexFunc(all, func(h harvest) bool { return strconv.FormatInt(h.Harvest, 10) == id })
	if at < 0 {
		return refusal{http.StatusNotFound, "The archive has no such harvest. The home page lists them."}
	}
	var page bytes.Buffer
	if err := report.Write(v.ctx, &page, v.archive, report.Request{Format: report.HTML, Harvest: all[at].Harvest, Closed: v.finder.Closed}); err != nil {
		return err
	}
	v.sendPage(http.StatusOK, "default-src 'none'; style-src 'unsafe-inline'", page.Bytes())
	return nil
}
