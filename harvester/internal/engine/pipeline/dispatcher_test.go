package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/intake"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// quiet stands in for the archive, the orders and the user. It keeps the crawl log.
type quiet struct{ log []string }

func (q *quiet) Add(entry crawllog.Entry) {
	q.log = append(q.log, strings.TrimSpace(fmt.Sprint(entry.URL, " ", entry.Fate, " ", entry.Cause)))
}

func (*quiet) Retract(string)                   {}
func (*quiet) Checkpoint(context.Context) error { return nil }
func (*quiet) Edition() int64                   { return 0 }
func (*quiet) Advanced(int, int)                {}

type handlerFunc func(*job.Job, *host.Host)

func (f handlerFunc) Handle(_ context.Context, j *job.Job, h *host.Host) error {
	f(j, h)
	return nil
}

func TestANewKindOfCaptureNeedsOnlyAHandler(t *testing.T) {
	const browser job.Kind = "browser"
	f := enginetest.Frontier(t)
	q := &quiet{}
	s := scheduler.New(f, scheduler.Options{MaxVisits: 1, Connections: 1, Pace: enginetest.Fetcher(t, nil)})
	log := &storage.Log{Writer: q}
	queue := &intake.Queue{Scheduler: s, Progress: q}
	quotas := &admission.Quotas{Limits: admission.Limits{URLsPerHost: 2}, Usage: f.Counters}
	outcomes := &pipeline.Outcomes{Queue: queue, Log: log, Progress: f.Counters.Progress(), Backoff: func(int) time.Duration { return 0 }}
	dispatcher := &pipeline.Dispatcher{
		Admission: admission.Chain{quotas.RejectExhausted},
		Quotas:    quotas,
		Handlers: map[job.Kind]pipeline.Handler{browser: handlerFunc(func(j *job.Job, _ *host.Host) {
			s.Update(func() {
				if j.Target.Path == "/flaky" && j.Attempts == 0 {
					outcomes.Retry(j, nil, errors.New("the page crashed"))
					return
				}
				j.Log.Fate = crawllog.FateNew
				outcomes.Settle(j)
			})
		})},
		Robots: handlerFunc(func(_ *job.Job, h *host.Host) {
			q.log = append(q.log, "robots.txt")
			h.State.RobotsTime = time.Now()
		}),
		Outcomes:        outcomes,
		Hosts:           &host.Store{Notes: f.Notes},
		Marks:           f.Seen,
		Orders:          q,
		Archive:         q,
		MayFindEndpoint: func(*job.Job) bool { return false },
	}
	push := func(kind job.Kind, address string) {
		queue.Push(enginetest.URL(t, address), job.Entry{Kind: kind, URL: address})
	}
	push("unheard of", "http://a.test/unknown")
	push(browser, "http://a.test/flaky")
	push(browser, "http://a.test/sound")
	push(browser, "http://a.test/third")

	testkit.Must(t, s.Run(t.Context(), dispatcher))
	want := []string{
		"http://a.test/unknown failed",
		"robots.txt",
		"http://a.test/flaky retried",
		"http://a.test/sound new",
		"http://a.test/third left-out quota",
		"http://a.test/flaky new",
	}
	if !slices.Equal(q.log, want) || f.Queue.Len() != 0 {
		t.Errorf("the log is %q with %d jobs left, want %q with none", q.log, f.Queue.Len(), want)
	}
}
