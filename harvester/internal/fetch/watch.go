package fetch

import "context"

// A Watcher hears when a request has waited out the pace, and so is about to be sent.
// It calls the function that it is given back when that request has ended.
type Watcher func() (ended func())

type watcherKey struct{}

// WithWatcher returns a context whose requests are shown to a Watcher.
func WithWatcher(ctx context.Context, w Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, w)
}

func announceStart(ctx context.Context) (ended func()) {
	if watcher, found := ctx.Value(watcherKey{}).(Watcher); found {
		return watcher()
	}
	return func() {}
}
