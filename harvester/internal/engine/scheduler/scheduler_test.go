package scheduler_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A rig is a Worker and a Pace. Its entries are plain names, and its tasks take a second.
type rig struct {
	t         *testing.T
	frontier  *frontier.Frontier
	scheduler *scheduler.Scheduler
	// servers has those that differ from the host's name.
	servers map[string]string
	// adjust may change the plan for an entry, and run may fail it.
	adjust func(entry string, plan *scheduler.Plan)
	run    func(entry string) error
	// process, if not nil, is what each task leaves for after its request.
	process func(entry string) error

	began time.Time
	// events has "entry@second" for each task that has begun.
	events []string
}

func newRig(t *testing.T, options scheduler.Options) *rig {
	t.Helper()
	r := &rig{t: t, frontier: enginetest.Frontier(t), began: time.Now()}
	options.MaxVisits = cmp.Or(options.MaxVisits, 8)
	options.Connections = cmp.Or(options.Connections, 1)
	options.Pace = r
	r.scheduler = scheduler.New(r.frontier, options)
	return r
}

func (r *rig) push(host string, priority frontier.Priority, entries ...string) {
	for _, entry := range entries {
		r.scheduler.Push(enginetest.URL(r.t, "http://"+host), priority, false, []byte(entry))
	}
}

func (r *rig) want(events string) {
	r.t.Helper()
	testkit.Must(r.t, r.scheduler.Run(r.t.Context(), r))
	if got := strings.Join(r.events, " "); got != events {
		r.t.Errorf("tasks began as %q, want %q", got, events)
	}
}

func (r *rig) Server(_ context.Context, u *url.URL) (string, error) {
	// The order in which visits begin is then that of the hosts' first letters.
	time.Sleep(time.Duration(u.Host[0]) * time.Microsecond)
	return cmp.Or(r.servers[u.Host], u.Host), nil
}

func (*rig) Ready(*url.URL, string) (forHost, forServer time.Time) { return forHost, forServer }
func (*rig) Checkpoint(context.Context) error                      { return nil }
func (r *rig) BeginVisit(scheduler.Origin) scheduler.Planner       { return r }
func (*rig) EndVisit()                                             {}

func (r *rig) Plan(item frontier.Item, _ int) scheduler.Plan {
	plan := scheduler.Plan{Task: task{rig: r, item: item}}
	if r.adjust != nil {
		r.adjust(string(item.Entry), &plan)
	}
	return plan
}

type task struct {
	rig  *rig
	item frontier.Item
}

func (k task) Begin() {
	k.rig.events = append(k.rig.events, fmt.Sprintf("%s@%.0f", k.item.Entry, time.Since(k.rig.began).Seconds()))
}

func (k task) Run(context.Context) (scheduler.Processing, error) {
	entry := string(k.item.Entry)
	time.Sleep(time.Second)
	switch {
	case k.rig.run != nil:
		return nil, k.rig.run(entry)
	case k.rig.process != nil:
		return func(context.Context) error { return k.rig.process(entry) }, nil
	}
	return nil, nil
}

func (k task) End() { k.rig.scheduler.Remove(k.item) }

func TestJobsComeByPriorityAndOriginsSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, scheduler.Options{})
		r.push("a.test", 3, "a2", "a3")
		r.push("a.test", 1, "a1")
		r.push("b.test", 3, "b1")
		r.want("a1@0 b1@0 a2@1 a3@2")
	})
}

func TestWithoutADelayTheNextRequestOverlapsProcessingInAFixedOrder(t *testing.T) {
	tests := []struct {
		name              string
		delay, processing time.Duration
		want              string
	}{
		{"quick processing", 0, 0, "a1@0 a2@1 embed@2 a3@3"},
		{"slow processing", 0, 10 * time.Second, "a1@0 a2@1 embed@11 a3@21"},
		{"with a delay", time.Millisecond, 10 * time.Second, "a1@0 embed@11 a2@22 a3@33"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, scheduler.Options{Delay: tt.delay})
				r.process = func(entry string) error {
					time.Sleep(tt.processing)
					if entry == "a1" {
						r.scheduler.Update(func() { r.push("a.test", 0, "embed") })
					}
					return nil
				}
				r.push("a.test", 1, "a1", "a2", "a3")
				r.want(tt.want)
			})
		})
	}
}

func TestOriginsOnOneServerWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, scheduler.Options{MaxVisits: 2})
		r.servers = map[string]string{"a.test": "shared", "b.test": "shared"}
		r.push("a.test", 0, "a1", "a2")
		r.push("b.test", 0, "b1")
		time.Sleep(time.Millisecond)
		r.push("c.test", 0, "c1")
		r.want("a1@0 c1@0 a2@1 b1@2")
	})
}

func TestALongQueueYieldsToAWaitingOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, scheduler.Options{MaxVisits: 1})
		r.push("a.test", 0, slices.Repeat([]string{"a"}, 100)...)
		time.Sleep(time.Millisecond)
		r.push("b.test", 0, "b")
		testkit.Must(t, r.scheduler.Run(t.Context(), r))
		if len(r.events) != 101 || !slices.Contains(r.events, "b@30") {
			t.Errorf("tasks began as %v, want all, and b after half a minute", r.events)
		}
	})
}

func TestAnExclusiveTaskRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, scheduler.Options{Connections: 4})
		r.adjust = func(entry string, plan *scheduler.Plan) { plan.IsExclusive = entry == "alone" }
		r.push("a.test", 0, "a1", "a2", "alone", "a3", "a4")
		r.want("a1@0 a2@0 alone@1 a3@2 a4@2")
	})
}

func TestOfflineTasksNeedNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, scheduler.Options{})
		r.adjust = func(entry string, plan *scheduler.Plan) { plan.IsOffline = strings.HasPrefix(entry, "stored") }
		r.push("a.test", 0, "stored1", "stored2", "a1", "a2")
		r.want("stored1@0 stored2@0 a1@1 a2@2")
	})
}

func TestATaskWaitsForItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, scheduler.Options{})
		r.adjust = func(_ string, plan *scheduler.Plan) { plan.NotBefore = r.began.Add(time.Minute) }
		r.push("a.test", 0, "retry")
		r.want("retry@60")
	})
}

func TestAPostponedOriginKeepsItsQueueUntilItIsReadmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, scheduler.Options{})
		r.adjust = func(entry string, plan *scheduler.Plan) {
			if entry == "a2" {
				plan.Action = scheduler.Postpone
			}
		}
		r.push("a.test", 0, "a1", "a2")
		r.want("a1@0")
		r.adjust = nil
		r.frontier.Origins.Readmit()
		r.want("a1@0 a2@1")
	})
}

func TestDrainingStartsNoMoreTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := time.Now().Add(1500 * time.Millisecond)
		r := newRig(t, scheduler.Options{IsDraining: func() bool { return time.Now().After(end) }})
		r.push("a.test", 0, "a1", "a2", "a3")
		r.want("a1@0 a2@1")
	})
}

func TestATasksErrorStopsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errFull := errors.New("the disk is full")
		r := newRig(t, scheduler.Options{})
		r.run = func(string) error { return errFull }
		r.push("a.test", 0, "a1", "a2")
		if err := r.scheduler.Run(t.Context(), r); !errors.Is(err, errFull) || len(r.events) != 1 {
			t.Errorf("error %v after the tasks %v, want %v after one", err, r.events, errFull)
		}
	})
}

func TestTheFrontierIsCommittedOnlyAfterTheArchive(t *testing.T) {
	for _, archiveErr := range []error{nil, errors.New("the disk is full")} {
		path := filepath.Join(t.TempDir(), "frontier.sqlite")
		f, err := frontier.Open(t.Context(), path, frontier.Options{})
		testkit.Must(t, err)
		s := scheduler.New(f, scheduler.Options{})
		s.Push(enginetest.URL(t, "http://a.test"), 0, false, []byte("job"))
		if err := s.Commit(func() error { return archiveErr }); !errors.Is(err, archiveErr) {
			t.Errorf("Commit returned %v, want %v", err, archiveErr)
		}
		testkit.Must(t, f.Close())

		f, err = frontier.Open(t.Context(), path, frontier.Options{})
		testkit.Must(t, err)
		if isCommitted := f.Queue.Len() == 1; isCommitted != (archiveErr == nil) {
			t.Errorf("after the archive's error %v, committed is %t", archiveErr, isCommitted)
		}
		testkit.Must(t, f.Close())
	}
}
