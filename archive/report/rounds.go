package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A round is a harvest with its patches, which is what compare compares.
type round struct {
	first, last crawllog.Run
	harvests    []int64
}

// roundsOf returns the earliest first.
func roundsOf(runs []crawllog.Run) []*round {
	var rounds []*round
	byHarvest := map[int64]*round{}
	for _, run := range runs {
		r := byHarvest[run.Harvest]
		patched := byHarvest[run.Patched()]
		switch {
		case r != nil:
		case patched != nil && !run.IsDry():
			r = patched
			r.harvests = append(r.harvests, run.Harvest)
		default:
			r = &round{first: run, harvests: []int64{run.Harvest}}
			rounds = append(rounds, r)
		}
		byHarvest[run.Harvest] = r
		if run.Harvest == r.id() {
			r.last = run
		}
	}
	return rounds
}

func (r *round) id() int64 { return r.first.Harvest }

// isWhole reports whether it stored all that it found from all its seeds.
func (r *round) isWhole() bool {
	return r.first.IsWhole() && r.last.EndState() == crawllog.StateFinished && r.first.Setting(crawllog.SettingSite) != crawllog.SiteOfAddedSeeds
}

// repeats reports whether r set out to take at least what an earlier round did. Only
// then is a URL that it lacks gone.
func (r *round) repeats(earlier *round) bool {
	same := []string{crawllog.SettingCampaign, crawllog.SettingSite}
	isCampaign := r.first.Setting(crawllog.SettingCampaign) != ""
	if !isCampaign {
		same = append(same, "scope", "max-hops", "max-urls-per-host", "max-bytes-per-domain", "from", "until", "set")
	}
	differs := func(name string) bool { return !slices.Equal(r.values(name), earlier.values(name)) }
	if r.first.Collection != earlier.first.Collection || slices.ContainsFunc(same, differs) {
		return false
	}
	seeds := r.seeds()
	return isCampaign || !slices.ContainsFunc(earlier.seeds(), func(seed string) bool { return !slices.Contains(seeds, seed) })
}

func (r *round) values(name string) (values []string) {
	for _, setting := range r.first.Settings {
		if setting.Name == name && setting.Value != "" {
			values = append(values, setting.Value)
		}
	}
	return values
}

// seeds has each list by its name alone, since lists are edited between rounds.
func (r *round) seeds() []string {
	seeds := slices.Concat(r.values("url"), r.values("seeds"))
	for i, seed := range seeds {
		seed, _, _ = strings.Cut(seed, " (sha256:")
		seed = strings.TrimPrefix(strings.TrimPrefix(seed, "http://"), "https://")
		seeds[i] = strings.TrimSuffix(seed, "/")
	}
	return seeds
}

// roundsToCompare goes by the request, and else takes the latest whole round that repeats an earlier one.
func (s *source) roundsToCompare() (earlier, later *round, err error) {
	rounds := roundsOf(s.allRuns)
	find := func(harvest int64) *round {
		if i := slices.IndexFunc(rounds, func(r *round) bool { return slices.Contains(r.harvests, harvest) }); i >= 0 {
			return rounds[i]
		}
		return nil
	}
	against := find(s.request.Against)
	named := find(s.request.Harvest)
	switch {
	case s.request.Against != 0 && (against == nil || against == named):
		return nil, nil, fmt.Errorf("the archive has no other round with harvest %d; sheaf report harvests lists them", s.request.Against)
	case against != nil && named != nil:
		return against, named, nil
	case named != nil && !named.isWhole():
		return nil, nil, fmt.Errorf("harvest %d is not a complete round, so URLs that it never requested would seem gone; to compare it anyway, add --against ID", named.id())
	}

	var candidates []*round // the latest first
	for _, r := range slices.Backward(rounds) {
		if r == named || named == nil && r != against && r.isWhole() && r.first.Collection == s.runs[0].Collection {
			candidates = append(candidates, r)
		}
	}
	for _, later := range candidates {
		for _, r := range slices.Backward(rounds) {
			isEligible := r == against || against == nil && r.id() < later.id() && r.isWhole()
			if isEligible && later.repeats(r) {
				return r, later, nil
			}
		}
	}
	if against != nil && len(candidates) > 0 {
		return against, candidates[0], nil
	}
	return nil, nil, errors.New("the collection does not have two complete rounds with the same seeds; name two harvests with --harvest ID --against ID")
}
