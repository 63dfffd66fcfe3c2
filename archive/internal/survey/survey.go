// Package survey goes through many captures for a table or a report. It works on several
// batches at once and keeps their order, in memory that does not depend on their number.
package survey

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"runtime"
	"slices"
	"sync"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
)

// Pages are those of [captures.Reader.Summaries] or the like. Closed captures are among them.
type Pages func(context.Context) iter.Seq2[[]captures.Summary, error]

// InAnyOrder is for work that needs only the index.
func InAnyOrder(reader *captures.Reader, s archive.Selection) Pages {
	return func(ctx context.Context) iter.Seq2[[]captures.Summary, error] {
		return reader.SummariesInAnyOrder(ctx, s)
	}
}

// ByURL is for work that gives a large result for each capture, and can spare the revisits
// of a URL. Its pages have no more than some captures.
func ByURL(reader *captures.Reader, s archive.Selection, most int) Pages {
	return func(ctx context.Context) iter.Seq2[[]captures.Summary, error] {
		return func(yield func([]captures.Summary, error) bool) {
			for page, err := range reader.Summaries(ctx, s) {
				if err != nil {
					yield(nil, err)
					return
				}
				for part := range slices.Chunk(page, most) {
					if !yield(part, nil) {
						return
					}
				}
			}
		}
	}
}

// Batches yields what work makes of each page, in their order. An error is the last thing that it yields.
func Batches[T any](ctx context.Context, pages Pages, work func(context.Context, []captures.Summary) (T, error)) iter.Seq2[T, error] {
	type outcome struct {
		result T
		err    error
	}
	return func(yield func(T, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		working, cancel := context.WithCancel(ctx)
		defer cancel()

		// The capacity limits the batches that are at work or waiting to be yielded.
		ordered := make(chan chan outcome, runtime.GOMAXPROCS(0))
		running.Go(func() {
			defer close(ordered)
			for batch, err := range pages(working) {
				done := make(chan outcome, 1)
				select {
				case ordered <- done:
				case <-working.Done():
					return
				}
				if err != nil {
					done <- outcome{err: err}
					return
				}
				running.Go(func() {
					result, err := work(working, batch)
					done <- outcome{result, err}
				})
			}
		})
		for done := range ordered {
			next := <-done
			if !yield(next.result, next.err) || next.err != nil {
				return
			}
		}
		if err := ctx.Err(); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// IsFile reports whether a capture is what a URL offers, and not an error page, a redirect or a part.
func IsFile(e archive.Entry) bool {
	return e.Kind.HasPayload() && (e.Status == http.StatusOK || e.Status == http.StatusNotModified && e.Kind == archive.KindRevisit)
}

// IsFault reports whether an error is about one capture alone, so that the others can go on.
func IsFault(err error) bool {
	return errors.Is(err, archive.ErrNoOriginal) || errors.Is(err, captures.ErrDamaged)
}

// A Described is a capture with all that is known of it.
type Described struct {
	captures.Summary
	Facts description.Facts
	// Fault is why its payload cannot be read, if that has been noticed. See IsFault.
	Fault error
}

// Describe completes some summaries, and adds what plugins have found.
func Describe(ctx context.Context, reader *captures.Reader, batch []captures.Summary) ([]Described, error) {
	described := make([]Described, len(batch))
	entries := make([]archive.Entry, len(batch))
	for i := range batch {
		d := &described[i]
		d.Summary = batch[i]
		d.Fault = reader.Complete(ctx, &d.Summary)
		if d.Fault != nil && !IsFault(d.Fault) {
			return nil, d.Fault
		}
		entries[i] = d.Subject()
	}
	facts, err := reader.Facts(ctx, entries)
	if err != nil {
		return nil, err
	}
	for i := range described {
		described[i].Facts = facts[i]
	}
	return described, nil
}
