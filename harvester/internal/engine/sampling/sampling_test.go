package sampling_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/sampling"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

func newSampler(t *testing.T) (*sampling.Sampler, *enginetest.Router, *frontier.Frontier) {
	t.Helper()
	f := enginetest.Frontier(t)
	router := &enginetest.Router{}
	return &sampling.Sampler{Notes: f.Notes, Counters: f.Counters, Facts: f.Seen, Router: router}, router, f
}

func pageJob(number int, page job.Page) *job.Job {
	return enginetest.Job(job.Entry{Kind: job.Render, URL: fmt.Sprint("http://site.test/", number), Page: page}, 0)
}

// opened goes through some pages, and those that come back. It returns the numbers of the ones that were opened.
func opened(t *testing.T, count int, describe func(number int) job.Page, hasMore func(number int) bool) (numbers []int) {
	t.Helper()
	s, router, _ := newSampler(t)
	consider := func(j *job.Job) {
		var number int
		_, _ = fmt.Sscanf(j.URL, "http://site.test/%d", &number)
		if d := s.Decide(j, ""); d.Opens {
			numbers = append(numbers, number)
			s.Learn(j, d, hasMore(number))
		}
	}
	for number := range count {
		consider(pageJob(number, describe(number)))
		for len(router.Messages) > 0 {
			again := router.Messages[0].(route.Enqueue)
			router.Messages = router.Messages[1:]
			consider(enginetest.Job(again.Entry, 0))
		}
	}
	slices.Sort(numbers)
	return numbers
}

func alike(int) job.Page { return job.Page{} }

func never(int) bool { return false }

func TestPagesThatNeedNoBrowserAreSampledLessAndLess(t *testing.T) {
	if got, want := opened(t, 700, alike, never), []int{0, 2, 7, 24, 89, 346, 603}; !slices.Equal(got, want) {
		t.Errorf("opened %v, want %v", got, want)
	}
}

func TestAFindBringsBackThePagesThatWereSkipped(t *testing.T) {
	const count = 100
	hasMore := func(number int) bool { return number > 2 && number%3 == 1 }
	got := opened(t, count, alike, hasMore)
	for number := range count {
		if hasMore(number) && !slices.Contains(got, number) {
			t.Errorf("page %d was not opened; opened %v", number, got)
		}
	}
	if len(slices.Compact(slices.Clone(got))) != len(got) {
		t.Errorf("some page was opened twice: %v", got)
	}
}

func TestOneFindDoesNotKeepTheBrowserInUse(t *testing.T) {
	if got, want := opened(t, 100, alike, func(number int) bool { return number == 0 }), []int{0, 1, 2, 3, 5, 10, 27, 92}; !slices.Equal(got, want) {
		t.Errorf("opened %v, want %v", got, want)
	}
}

func TestEndlessTemplatesCountAsOneButAShellIsStillOpened(t *testing.T) {
	const shell = 500
	got := opened(t, 1000, func(number int) job.Page { return job.Page{Template: uint64(number), IsShell: number == shell} }, never)
	if len(got) > 60 || !slices.Contains(got, shell) {
		t.Errorf("opened %v, want at most 60 and among them %d", got, shell)
	}
}

func TestWrongGuessesDoNotHideAnApplicationsRoutes(t *testing.T) {
	isRoute := func(number int) bool { return number%40 == 0 }
	got := opened(t, 200, func(number int) job.Page { return job.Page{IsShell: true, WasGuessed: !isRoute(number)} }, isRoute)
	if want := []int{0, 1, 3, 8, 25, 40, 80, 92, 120, 160}; !slices.Equal(got, want) {
		t.Errorf("opened %v, want %v", got, want)
	}
}

func TestPagesWaitForTheirTemplatesSample(t *testing.T) {
	s, _, _ := newSampler(t)
	first, second := pageJob(1, job.Page{}), pageJob(2, job.Page{})
	sample := s.Decide(first, "")
	waiting := s.Decide(second, "")
	if waiting.Opens || waiting.Pending == nil {
		t.Fatalf("while a sample is open: %+v", waiting)
	}
	s.Learn(first, sample, true)
	<-waiting.Pending
	if d := s.Decide(second, ""); !d.Opens {
		t.Errorf("after the sample has found more: %+v", d)
	}
}

func TestWhatAnEarlierHarvestHasLearnt(t *testing.T) {
	unchanged := job.Page{IsUnchanged: true}
	for _, tt := range []struct {
		name, formerRule string
		page             job.Page
		scriptChanged    bool
		opens            bool
	}{
		{"needed", crawllog.RuleBrowserNeeded, unchanged, false, true},
		{"not needed", crawllog.RuleBrowserNotNeeded, unchanged, false, false},
		{"skipped", crawllog.RuleBrowserSkipped, unchanged, false, false},
		{"relied on another page", crawllog.RuleBrowserShared, unchanged, false, true},
		{"there was no browser", crawllog.RuleBrowserFailed, unchanged, false, true},
		{"the page has changed", crawllog.RuleBrowserNotNeeded, job.Page{}, false, true},
		{"a script has changed", crawllog.RuleBrowserNotNeeded, unchanged, true, true},
		{"a shell", crawllog.RuleBrowserNotNeeded, job.Page{IsUnchanged: true, IsShell: true}, false, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, _, f := newSampler(t)
			if tt.scriptChanged {
				f.Seen.Record(frontier.ScriptChanged("http://site.test"))
			}
			if d := s.Decide(pageJob(1, tt.page), tt.formerRule); d.Opens != tt.opens {
				t.Errorf("decided %+v, want it opened: %t", d, tt.opens)
			}
		})
	}
}
