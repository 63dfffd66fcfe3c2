package pipeline

import (
	"context"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
)

// InFlight has what is being fetched, so that a visit and a browser never both fetch it.
// Each channel is closed when its fetch has ended. Use it inside an update. It is nil in
// a crawl without a browser.
type InFlight map[frontier.Key]chan struct{}

func (f InFlight) begin(key frontier.Key) {
	if f != nil {
		f[key] = make(chan struct{})
	}
}

func (f InFlight) end(key frontier.Key) {
	if f != nil {
		close(f[key])
		delete(f, key)
	}
}

// robotsKey stands for the fetch of a host's robots.txt, with any redirects.
func robotsKey(h *host.Host) frontier.Key { return frontier.KeyOf(h.Origin, "robots") }

// A wait is a task that only waits for another's fetch. Its job is then planned again.
type wait struct{ ended <-chan struct{} }

func (wait) Begin() {}

func (w wait) Run(ctx context.Context) (scheduler.Processing, error) {
	select {
	case <-w.ended:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (wait) End() {}
