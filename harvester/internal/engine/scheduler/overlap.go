package scheduler

import (
	"context"
	"sync"
)

// An overlap lets a visit with one connection and no delay make its next request while
// the last response is processed.
//
// The order of the crawl does not depend on which of the two is quicker: the next task is
// chosen before the processing begins, and responses are processed one at a time.
// It is for the visit's own goroutine.
type overlap struct {
	visit *visit
	// waiting is the move whose response has come, and process is nil unless there is one.
	waiting    move
	process    Processing
	processing sync.WaitGroup
}

// suits is false where there is a delay, in which a response is processed anyway.
func (o *overlap) suits(m move) bool {
	options := o.visit.scheduler.options
	return options.Connections == 1 && options.Delay == 0 && !m.isOffline
}

// request runs a task. It returns once the response before has been processed too.
func (o *overlap) request(ctx context.Context, m move) {
	v := o.visit
	process, err := m.task.Run(ctx)
	v.abortOn(ctx, err)
	o.processing.Wait()
	v.scheduler.Update(func() {
		v.online--
		if process == nil {
			v.endTask(m)
			return
		}
		v.processing++
	})
	o.waiting = m
	o.process = process
}

// startProcessing gives any waiting response to start, which runs it on another goroutine.
func (o *overlap) startProcessing(ctx context.Context, start func(work func())) {
	v, m, process := o.visit, o.waiting, o.process
	if process == nil {
		return
	}
	o.process = nil
	o.processing.Add(1)
	start(func() {
		defer o.processing.Done()
		v.abortOn(ctx, process(ctx))
		v.scheduler.Update(func() {
			v.processing--
			v.endTask(m)
		})
	})
}
