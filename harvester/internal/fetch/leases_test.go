package fetch

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// handedOn is the leases of processes that run one after another.
type handedOn map[string]time.Time

func (h handedOn) Hold(_ context.Context, name string) (time.Time, error) { return h[name], nil }
func (h handedOn) Release(name string, pauseStart time.Time)              { h[name] = pauseStart }
func (handedOn) Confirm(context.Context) error                            { return nil }

func TestRetryAfterHoldsInTheNextProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leases, began := handedOn{}, time.Now()
		for range 2 {
			f, _ := newFetcher(t, Options{Delay: time.Second, Leases: leases})
			slot, err := f.pacer.await(t.Context(), "a", "server", siteDelay{})
			testkit.Must(t, err)
			slot.end(outcome{retryAfter: 5 * time.Minute})
		}
		if waited := time.Since(began); waited != 5*time.Minute {
			t.Errorf("the second waited for %s", waited)
		}
	})
}
