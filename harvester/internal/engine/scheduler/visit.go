package scheduler

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
)

// A visit works through the queue of one origin.
type visit struct {
	scheduler *Scheduler
	worker    Worker
	origin    string
	url       *url.URL
	// abort ends the whole run.
	abort context.CancelCauseFunc

	// The scheduler's lock guards the rest.
	planner Planner
	server  string
	slice   timeSlice
	// running has the numbers of the items whose tasks have not ended.
	running []int64
	// online counts those of them that make requests, and background is as in Plan.
	online, background int
	// processing counts those that the next request overlaps.
	processing        int
	isExclusive       bool
	hasReleasedServer bool
}

func newVisit(s *Scheduler, worker Worker, origin string, abort context.CancelCauseFunc) *visit {
	front, err := url.Parse(origin + "/")
	if err != nil {
		front = &url.URL{} // its jobs will fail one by one
	}
	return &visit{scheduler: s, worker: worker, origin: origin, url: front, abort: abort, slice: newTimeSlice(s.options.LongVisits)}
}

// A move is what a visit does next: run a task, or else wait or end.
type move struct {
	task Task
	item frontier.Item
	// isOffline and isBackground are as in Plan.
	isOffline, isBackground bool
	// isSettled says that the head of the queue needed no task.
	isSettled bool
	// If the visit ends here, the origin is postponed or else due again at some time.
	isPostponed bool
	due         time.Time
}

func (v *visit) run(ctx context.Context) {
	defer v.scheduler.Wake()
	server, _ := v.scheduler.options.Pace.Server(ctx, v.url) // the first request meets any error again
	if !v.begin(server) {
		return
	}
	last := v.work(ctx)
	v.end(last)
}

func (v *visit) begin(server string) (hasBegun bool) {
	s := v.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.servers.acquire(v.origin, server) {
		s.visits--
		return false
	}
	v.server = server
	v.planner = v.worker.BeginVisit(Origin{Name: v.origin, URL: v.url, Server: server, ReleaseServer: v.releaseServer})
	return true
}

func (v *visit) releaseServer() {
	v.scheduler.servers.release(v.server)
	v.server = ""
	v.hasReleasedServer = true
	v.scheduler.Wake()
}

func (v *visit) end(last move) {
	s := v.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits--
	v.releaseServer()
	v.planner.EndVisit()
	if last.isPostponed {
		s.frontier.Origins.Postpone(v.origin)
	} else {
		s.frontier.Origins.Leave(v.origin, last.due)
	}
}

// work returns once no task is running and none may start.
func (v *visit) work(ctx context.Context) (last move) {
	connections := v.scheduler.options.Connections
	ended := make(chan struct{}, v.scheduler.maxTasks+v.scheduler.options.MaxBackground)
	unfinished := 0
	start := func(work func()) {
		unfinished++
		go func() {
			work()
			ended <- struct{}{}
		}()
	}
	overlap := overlap{visit: v}
	for {
		next := v.nextMove(ctx)
		overlap.startProcessing(ctx, start)
		switch {
		case next.task != nil && overlap.suits(next):
			overlap.request(ctx, next)
		case next.task != nil && connections == 1 && !next.isOffline:
			v.runTask(ctx, next)
		case next.task != nil:
			start(func() { v.runTask(ctx, next) })
		case unfinished > 0:
			<-ended
			unfinished--
		default:
			return next
		}
		// Keep the channel empty, so that no task blocks on it.
		for len(ended) > 0 {
			<-ended
			unfinished--
		}
	}
}

func (v *visit) nextMove(ctx context.Context) move {
	for ctx.Err() == nil {
		next := v.planHead()
		if !next.isSettled {
			return next
		}
		if err := v.worker.Checkpoint(ctx); err != nil {
			v.abort(err)
		}
	}
	return move{due: time.Now()}
}

func (v *visit) planHead() move {
	s := v.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	hasFreeConnection := v.online < s.options.Connections
	if v.isExclusive || v.hasReleasedServer || !hasFreeConnection || v.foreground() >= s.maxTasks {
		return move{due: now}
	}
	item, found := s.frontier.Queue.Head(v.origin, v.running)
	if !found {
		return move{due: now}
	}
	if s.options.IsDraining() {
		// Another process may make the next visit, and must keep this pause.
		forHost, _ := s.options.Pace.Ready(v.url, v.server)
		return move{due: latest(now, forHost)}
	}
	plan := v.planner.Plan(item, len(v.running))
	if plan.Action != Start {
		return move{due: now, isSettled: plan.Action == Continue, isPostponed: plan.Action == Postpone}
	}
	return v.startTask(item, plan, now)
}

func (v *visit) startTask(item frontier.Item, plan Plan, now time.Time) move {
	if plan.IsBackground && v.background >= v.scheduler.options.MaxBackground {
		return move{due: now}
	}
	if !plan.IsOffline {
		if v.foreground()-v.processing >= v.scheduler.options.Connections {
			return move{due: now}
		}
		if due, mustYield := v.mustYield(plan.NotBefore, now); mustYield {
			return move{due: due}
		}
		v.slice.requests++
	}
	if plan.IsExclusive && len(v.running) > 0 {
		return move{due: now}
	}
	v.running = append(v.running, item.Number)
	if !plan.IsOffline {
		v.online++
	}
	if plan.IsBackground {
		v.background++
	}
	v.isExclusive = plan.IsExclusive
	plan.Task.Begin()
	return move{task: plan.Task, item: item, isOffline: plan.IsOffline, isBackground: plan.IsBackground}
}

func (v *visit) foreground() int { return len(v.running) - v.background }

func (v *visit) runTask(ctx context.Context, m move) {
	v.abortOn(ctx, RunWhole(ctx, m.task))
	v.scheduler.Update(func() {
		if !m.isOffline {
			v.online--
		}
		v.endTask(m)
	})
}

func (v *visit) abortOn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		v.abort(err)
	}
}

// endTask is called inside an update.
func (v *visit) endTask(m move) {
	v.running = slices.DeleteFunc(v.running, func(number int64) bool { return number == m.item.Number })
	if m.isBackground {
		v.background--
	}
	v.isExclusive = false
	m.task.End()
}
