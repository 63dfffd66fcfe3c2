package control

import (
	"context"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// The journal's copies of what is in the ledger.
const (
	KindOrders    journal.Kind[Order]    = "orders"
	kindCampaigns journal.Kind[Campaign] = "campaigns"
)

// A campaign's status changes every second, and the journal takes a file for each copy.
const statusInterval = 10 * time.Minute

// Reconcile gives the journal the orders and campaigns that only the ledger has, as after a
// kill or an upgrade, and gives a lost or restored ledger those that only the journal has.
// It writes nothing if they agree.
func (l Ledger) Reconcile(ctx context.Context) error {
	if !l.HasJournal() {
		return nil
	}
	if err := l.reconcileOrders(ctx); err != nil {
		return err
	}
	return l.reconcileCampaigns(ctx)
}

func (l Ledger) reconcileOrders(ctx context.Context) error {
	recorded, _, err := l.Journal.LastSubject(ctx, string(KindOrders))
	if err != nil {
		return err
	}
	given, err := readLedger(ctx, l, index.Column[int64], "SELECT coalesce(max(id), 0) FROM orders")
	switch {
	case err != nil || given[0] == recorded:
		return err
	case given[0] > recorded:
		return l.recordOrders(ctx)
	}
	entries, err := KindOrders.All(ctx, l.Journal)
	if err != nil {
		return err
	}
	return l.write(ctx, func(ctx context.Context, t *database.Transaction) {
		for _, entry := range entries {
			entry.Value.insert(ctx, t)
		}
	})
}

func (l Ledger) recordOrders(ctx context.Context) error {
	lock, err := l.Journal.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	recorded, _, err := l.Journal.LastSubject(ctx, string(KindOrders))
	if err != nil {
		return err
	}
	orders, err := readLedger(ctx, l, scanOrder, "SELECT * FROM orders WHERE id > $1 ORDER BY id", recorded)
	if len(orders) == 0 {
		return err
	}
	record, err := KindOrders.Record(orders...)
	if err != nil {
		return err
	}
	record.Subject = orders[len(orders)-1].ID
	return l.Journal.Write(ctx, journal.Only(record))
}

func (l Ledger) reconcileCampaigns(ctx context.Context) error {
	recorded, isRecorded, err := l.Journal.LastSubject(ctx, string(kindCampaigns))
	if err != nil {
		return err
	}
	saved, err := readLedger(ctx, l, scanCampaign, "SELECT status FROM campaigns ORDER BY name")
	isCurrent := func(c Campaign) bool { return c.Updated.UnixMicro() >= recorded }
	switch {
	case err != nil || !isRecorded && len(saved) == 0:
		return err
	case !isRecorded:
		return l.recordCampaigns(ctx, saved...)
	case slices.ContainsFunc(saved, isCurrent):
		return nil
	}
	entries, err := kindCampaigns.All(ctx, l.Journal)
	if err != nil {
		return err
	}
	return l.write(ctx, func(ctx context.Context, t *database.Transaction) {
		for _, entry := range entries {
			isLater := func(c Campaign) bool { return c.Name == entry.Value.Name && c.Updated.After(entry.Value.Updated) }
			if !slices.ContainsFunc(saved, isLater) {
				entry.Value.save(ctx, t)
			}
		}
	})
}

func (l Ledger) recordCampaigns(ctx context.Context, campaigns ...Campaign) error {
	record, err := kindCampaigns.Record(campaigns...)
	if err != nil {
		return err
	}
	for _, c := range campaigns {
		record.Subject = max(record.Subject, c.Updated.UnixMicro())
	}
	return l.Journal.Append(ctx, record)
}

// record copies a status to the journal when the campaign starts, pauses, resumes or
// ends, and now and then when a round has begun or ended.
func (c *Campaigns) record(ctx context.Context, now Campaign) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, isRecorded := c.recorded[now.Name]
	if isRecorded && !now.isNewsAfter(last) || !c.ledger.HasJournal() {
		return nil
	}
	if err := c.ledger.recordCampaigns(ctx, now); err != nil {
		return err
	}
	c.recorded[now.Name] = now
	return nil
}

func (c Campaign) isNewsAfter(last Campaign) bool {
	isActive := func(s CampaignState) bool { return s == CampaignRunning || s == CampaignWaiting }
	if c.State != last.State && (!isActive(c.State) || !isActive(last.State)) {
		return true
	}
	isSame := func(a, b Round) bool { return a.Number == b.Number && a.Running == b.Running && a.Harvest == b.Harvest }
	if slices.EqualFunc(c.Rounds, last.Rounds, isSame) {
		return false
	}
	// With many sites the status is large, and some round is always ending.
	onlyRoundHasEnded := len(c.Rounds) == 1 && c.State == CampaignWaiting
	return onlyRoundHasEnded || c.Updated.Sub(last.Updated) >= statusInterval
}
