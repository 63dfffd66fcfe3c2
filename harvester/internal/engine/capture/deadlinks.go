package capture

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const (
	day = 24 * time.Hour
	// The wait after a URL's first failure. It doubles with each further one.
	firstLinkWait  = day
	firstGuessWait = 7 * day
	longestWait    = 180 * day
)

// MissLog tells how often a URL has been requested in vain.
type MissLog interface {
	Misses(ctx context.Context, url string) (crawllog.Misses, error)
}

// DeadLinks retries the URLs that were not found on a growing schedule.
type DeadLinks struct {
	Log     MissLog
	Harvest job.Harvest
	// MayRetry rations the retries on a site whose endpoint would list a link that came alive.
	MayRetry func(*job.Job) bool
}

// reasonToWait returns why a URL that was not found before is not requested now, or "".
func (d *DeadLinks) reasonToWait(ctx context.Context, j *job.Job, latest *captures.LatestCapture) string {
	if !d.mayBeDead(j, latest) {
		return ""
	}
	misses, err := d.Log.Misses(ctx, j.URL)
	if err != nil || misses.Count == 0 {
		return "" // at worst it is requested again
	}
	last := misses.Last.UTC().Format(time.DateOnly)
	if due := misses.Last.Add(waitAfter(j, misses.Count)); time.Now().Before(due) {
		return fmt.Sprintf("it was not found on %s, and is not requested again before %s", last, due.UTC().Format(time.DateOnly))
	}
	if isCoveredByEndpoint(j) && !d.MayRetry(j) {
		return fmt.Sprintf("it was not found on %s, and the site's endpoint does not list it", last)
	}
	return ""
}

func (d *DeadLinks) mayBeDead(j *job.Job, latest *captures.LatestCapture) bool {
	if j.Seed || j.IsRefetch || j.WasMissed || j.IsListed() || j.Attempts > 0 {
		return false
	}
	if latest == nil {
		return j.IsOnlyGuessed()
	}
	isGone := latest.Status == http.StatusNotFound || latest.Status == http.StatusGone
	return isGone && latest.Collection == d.Harvest.Collection
}

func isCoveredByEndpoint(j *job.Job) bool { return j.HostHasEndpoint || j.ViaUnchanged }

func waitAfter(j *job.Job, misses int) time.Duration {
	first := firstLinkWait
	doublings := misses - 1
	switch {
	case j.IsOnlyGuessed():
		first = firstGuessWait
	case !isCoveredByEndpoint(j):
		// Only a request can tell that the link works now, so the next harvest makes one.
		doublings--
	}
	if doublings < 0 {
		return 0
	}
	return min(first<<min(doublings, 8), longestWait)
}
