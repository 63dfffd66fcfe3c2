package postgres

import (
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func listings(s *subject) {
	t, ctx := s.t, s.t.Context()
	var firstRound time.Time
	for round, fate := range []crawllog.Fate{crawllog.FateNew, crawllog.FateChanged} {
		s.run(func(w *archivestore.Writer) {
			for _, path := range []string{"a", "blocked", "c", "embargoed"} {
				s.add(w, s.fetched(path, "", 200, fmt.Sprint(path, round)), fate)
			}
		})
		if round == 0 {
			firstRound = s.clock
		}
	}
	s.run(func(w *archivestore.Writer) { s.add(w, s.fetched("form", "q=1", 200, "result"), crawllog.FateNew) })
	listing := s.archive.Captures.List(site, captures.MatchPrefix, []captures.Closure{
		{Keys: surt.Under(surt.Key(site + "b"))},
		{Keys: surt.Under(surt.Key(site + "e")), After: firstRound},
	})
	s.want("6 <nil>")(listing.Count(ctx))
	s.want("5")(len(collect(t, listing.Entries(ctx, captures.Filter{AnswersToGET: true}))))

	for skip, want := range map[int64]string{0: "true [c a a]", 3: "true [form embargoed c]", 5: "true [form]", 6: "false []"} {
		part, found, err := listing.Slice(ctx, skip, 3)
		testkit.Must(t, err)
		var paths []string
		for _, e := range collect(t, part.Entries(ctx, captures.Filter{Reverse: true})) {
			paths = append(paths, strings.TrimPrefix(e.URL, site))
		}
		s.want(want)(found, paths)
	}

	for limit, want := range map[int]string{2: "[a:2 c:2] <nil>", 9: "[a:2 c:2 embargoed:1] <nil>"} {
		summaries, err := listing.URLs(ctx, limit)
		var counts []string
		for _, summary := range summaries {
			counts = append(counts, fmt.Sprint(strings.TrimPrefix(summary.URL, site), ":", summary.Captures))
		}
		s.want(want)(counts, err)
	}
}
