package control

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// ErrCampaignRuns means that another process has claimed a campaign.
var ErrCampaignRuns = errors.New("it is running in another process")

// Campaigns keeps the status of each campaign. It may be shared between goroutines.
type Campaigns struct {
	ledger Ledger
	locker locks.Locker

	mu sync.Mutex
	// recorded has the status of each campaign that this process last gave the journal.
	recorded map[string]Campaign
}

// NewCampaigns returns the Campaigns of an archive.
func NewCampaigns(ledger Ledger, locker locks.Locker) *Campaigns {
	return &Campaigns{ledger: ledger, locker: locker, recorded: map[string]Campaign{}}
}

func lockName(campaign string) string {
	return fmt.Sprintf("%s%.8x", locks.CampaignPrefix, sha256.Sum256([]byte(campaign)))
}

// Claim makes this the one process that runs a campaign, until the claim is
// closed or the process dies.
func (c *Campaigns) Claim(ctx context.Context, name string) (io.Closer, error) {
	// A reader holds the lock for a moment, to see whether it is free.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock, err := c.locker.Lock(brief, lockName(name))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, ErrCampaignRuns
	}
	return lock, err
}

// Save replaces the status of the campaign with that name.
func (c *Campaigns) Save(ctx context.Context, campaign Campaign) error {
	if err := c.ledger.write(ctx, campaign.save); err != nil {
		return err
	}
	return c.record(ctx, campaign)
}

func (c Campaign) save(ctx context.Context, t *database.Transaction) {
	status, err := json.Marshal(c)
	t.Fail(err)
	t.Exec(ctx, "INSERT INTO campaigns VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET status = excluded.status", c.Name, string(status))
}

// All returns every campaign that has run, in the order of their names.
func (c *Campaigns) All(ctx context.Context) ([]Campaign, error) {
	all, err := readLedger(ctx, c.ledger, scanCampaign, "SELECT status FROM campaigns ORDER BY name")
	if err != nil {
		return nil, err
	}
	for i := range all {
		if all[i].State.IsLive() && !c.mayBeClaimed(ctx, all[i].Name) {
			all[i].markKilled()
		}
	}
	return all, nil
}

func (c *Campaigns) mayBeClaimed(ctx context.Context, name string) bool {
	locked, err := c.locker.IsLocked(ctx, lockName(name))
	return locked || err != nil
}

func (c *Campaign) markKilled() {
	c.State = CampaignKilled
	for i := range c.Rounds {
		c.Rounds[i].Running = false
	}
}

func scanCampaign(row index.Row, c *Campaign) error {
	var status []byte
	if err := row.Scan(&status); err != nil {
		return err
	}
	return json.Unmarshal(status, c)
}
