package caddymodule

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// How many records are prepared while one is being sent.
const readAhead = 16

type prepared struct {
	record oaipmh.Record
	err    error
}

func (p prepared) discard() {
	if closer, ok := p.record.Metadata.(io.Closer); ok {
		_ = closer.Close() // it only frees a spool
	}
}

// records yields the entries' records in order. It leaves out those that have
// just left the query: a later list has them.
func (r *repository) records(ctx context.Context, entries []inventory.Entry, q oaipmh.Query) iter.Seq2[oaipmh.Record, error] {
	return func(yield func(oaipmh.Record, error) bool) {
		ahead, cancel := context.WithCancel(ctx)
		queue := make(chan chan prepared, readAhead)
		go r.prepareAll(ahead, entries, q.Prefix, queue)
		defer func() {
			cancel()
			for pending := range queue {
				(<-pending).discard()
			}
		}()
		for pending := range queue {
			next := <-pending
			switch {
			case errors.Is(next.err, tracker.ErrWithdrawn):
			case next.err == nil && (!q.Covers(next.record.Datestamp) || !oaipmh.InSet(next.record.Sets[0], q.Set)):
				next.discard()
			case !yield(next.record, r.unavailable(next.err)):
				return
			}
		}
	}
}

// prepareAll reserves spool space in the order of sending. Were a later record
// to get it first, it could wait for ever behind one that has none.
func (r *repository) prepareAll(ctx context.Context, entries []inventory.Entry, prefix string, queue chan<- chan prepared) {
	defer close(queue)
	// A goroutine for each record would spend much of its time on growing its stack.
	jobs := make(chan func())
	defer close(jobs)
	for range min(len(entries), readAhead+1) {
		go runEach(jobs)
	}
	for _, entry := range entries {
		pending := make(chan prepared, 1)
		queue <- pending
		release, err := r.reserveSpool(ctx, entry, prefix)
		if err != nil {
			pending <- prepared{err: err}
			return
		}
		jobs <- func() {
			record, err := r.prepare(ctx, recordRequest{entry: entry, prefix: prefix, isListed: true}, release)
			pending <- prepared{record, err}
		}
	}
}

func runEach(jobs <-chan func()) {
	for job := range jobs {
		job()
	}
}

func (r *repository) reserveSpool(ctx context.Context, e inventory.Entry, prefix string) (release func(), err error) {
	var size int64
	if r.need(e, prefix) != tracker.NeedHead && e.Size <= tracker.MaxSpooled {
		size = e.Size
	}
	if size == 0 {
		return func() {}, ctx.Err()
	}
	if err := r.site.process.spooled.Acquire(ctx, size); err != nil {
		return nil, err
	}
	return func() { r.site.process.spooled.Release(size) }, nil
}
