package chromium

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// visitsPerBrowser bounds what a long-lived browser can leak.
const visitsPerBrowser = 500

// A Pool opens pages in a browser that it starts when first needed, and again
// if it dies. It may be shared between goroutines.
type Pool struct {
	options Options
	slots   chan struct{}
	// life ends when the pool is closed.
	life    context.Context
	end     context.CancelFunc
	closing sync.Once

	mu       sync.Mutex
	current  *browser
	stopErrs error
}

// NewPool returns a pool that has started nothing yet.
func NewPool(options Options) *Pool {
	if options.Pages <= 0 {
		options.Pages = DefaultPages()
	}
	life, end := context.WithCancel(context.Background())
	return &Pool{options: options, slots: make(chan struct{}, options.Pages), life: life, end: end}
}

// Close cancels the visits that are under way, ends the browser and removes its files.
func (p *Pool) Close() error {
	p.closing.Do(func() {
		p.end()
		for range cap(p.slots) {
			p.slots <- struct{}{}
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.retire()
	})
	return p.stopErrs
}

// Open visits a page, once fewer than Options.Pages are open. It returns when
// every call of the visit's handler has returned. It fails only if the context
// ends, the pool is closed or no browser starts: a bad page gives a Problem.
func (p *Pool) Open(ctx context.Context, v Visit) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()

	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}

	// A browser may die while it is idle, which is no fault of this page.
	const attempts = 3
	var failure error
	for range attempts {
		b, err := p.acquire(ctx)
		if err != nil {
			return Result{}, err
		}
		result, err := visit(ctx, b, v)
		p.release(b)
		if ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		if err == nil {
			return result, nil
		}
		failure = err
	}
	return Result{}, fmt.Errorf("%w: it opens no tab: %v", ErrCannotStart, failure) //nolint:errorlint // the cause may be a cancellation that is not the caller's
}

// acquire returns a running browser.
func (p *Pool) acquire(ctx context.Context) (*browser, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := errors.Join(ctx.Err(), p.life.Err()); err != nil {
		return nil, err
	}
	if p.current != nil && (p.current.isDead() || p.current.visits >= visitsPerBrowser) {
		p.retire()
	}
	if p.current == nil {
		started, err := startBrowser(ctx, p.options)
		if err != nil {
			return nil, err
		}
		p.current = started
	}
	p.current.visits++
	p.current.openPages++
	return p.current, nil
}

func (p *Pool) release(b *browser) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.openPages--
	if b != p.current {
		p.stopIfIdle(b)
	}
}

// retire gives the current browser no more visits. It ends with its last one.
func (p *Pool) retire() {
	if p.current != nil {
		p.stopIfIdle(p.current)
		p.current = nil
	}
}

func (p *Pool) stopIfIdle(b *browser) {
	if b.openPages == 0 {
		p.stopErrs = errors.Join(p.stopErrs, b.stop())
	}
}
