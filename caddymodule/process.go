package caddymodule

import (
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"golang.org/x/sync/semaphore"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/governor"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/plugins"
)

// For all sites together. Further requests for records get 503.
const maxHarvests = 8

// shared carries what must outlive a configuration across reloads.
var shared = caddy.NewUsagePool()

type (
	processKey struct{}
	stateKey   struct{ dir string }
)

// process holds the limits that all sites share.
type process struct {
	budget   *plugins.Budget
	harvests *semaphore.Weighted
	// spooled bounds the resources on their way out, in temporary files and memory together.
	spooled  *semaphore.Weighted
	governor governor.Governor

	provisioned atomic.Uint64
}

// joinProcess returns the process, and a number that is larger for every later
// caller. Leave it with shared.Delete.
func joinProcess() (*process, uint64) {
	value, _ := shared.LoadOrStore(processKey{}, &process{
		budget:   plugins.NewBudget(),
		harvests: semaphore.NewWeighted(maxHarvests),
		spooled:  semaphore.NewWeighted(tracker.MaxSpooled),
	})
	p, _ := value.(*process)
	return p, p.provisioned.Add(1)
}
