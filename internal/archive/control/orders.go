package control

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// OrderKind is what an Order asks for.
type OrderKind string

// The first four are for one campaign, and the others for every harvest into the archive.
const (
	OrderPause  OrderKind = "pause"
	OrderResume OrderKind = "resume"
	OrderStop   OrderKind = "stop"
	// OrderSeed has a seed as its Value.
	OrderSeed OrderKind = "seed"
	// OrderTrap has a regular expression, and perhaps a Site.
	OrderTrap OrderKind = "trap"
	// OrderSlow has the least pause between requests to its Site.
	OrderSlow  OrderKind = "slow"
	OrderBlock OrderKind = "block"
	OrderObey  OrderKind = "obey"
	// OrderUndo has the ID of the order that it lifts.
	OrderUndo OrderKind = "undo"
)

// An Order is a change that somebody made to running and later harvests.
type Order struct {
	ID       int64     `json:"id"`
	Time     time.Time `json:"time"`
	Kind     OrderKind `json:"kind"`
	Campaign string    `json:"campaign"`
	// Site is a host or a suffix, and takes in the names below it.
	Site   string `json:"site"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Author string `json:"author"`
}

// String says what it asks for, but not why.
func (o Order) String() string {
	switch o.Kind {
	case OrderSeed:
		return "add " + o.Value + " to " + o.Campaign
	case OrderTrap:
		return "leave out " + o.Value + " on " + cmp.Or(o.Site, "every site")
	case OrderSlow:
		return "wait " + o.Value + " between requests to " + o.Site
	case OrderObey:
		return "obey the robots rules of " + o.Site
	case OrderUndo:
		return "undo order " + o.Value
	default:
		return string(o.Kind) + " " + o.Campaign + o.Site
	}
}

// Orders is the list of all orders, which is only ever added to. It may be shared
// between goroutines.
type Orders struct{ ledger Ledger }

// NewOrders returns the Orders of an archive.
func NewOrders(ledger Ledger) *Orders { return &Orders{ledger} }

// Add stores all the orders or none, and sets their ID and Time. It does not
// validate them; package campaign does.
func (o *Orders) Add(ctx context.Context, orders []Order) error {
	err := o.ledger.write(ctx, func(ctx context.Context, t *database.Transaction) {
		// A reader must never find a later order before an earlier one.
		if lock := o.ledger.Database.SQL(index.LockOrders); lock != "" {
			t.Exec(ctx, lock)
		}
		var lastID int64
		t.Find(ctx, "SELECT coalesce(max(id), $1) FROM orders", 0, &lastID)
		for i := range orders {
			order := &orders[i]
			order.ID = lastID + int64(i) + 1
			order.Time = time.Now()
			order.insert(ctx, t)
		}
	})
	if err != nil || !o.ledger.HasJournal() {
		return err
	}
	if err := o.ledger.recordOrders(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the order is in force, but is not yet in the WARC files; the next harvest or sheaf index will write it: %w", err)
	}
	return nil
}

func (o Order) insert(ctx context.Context, t *database.Transaction) {
	t.Exec(ctx, "INSERT INTO orders VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
		o.ID, o.Time.UnixMicro(), string(o.Kind), o.Campaign, o.Site, o.Value, o.Reason, o.Author)
}

// After yields the orders that came after the one with an ID, the earliest first.
func (o *Orders) After(ctx context.Context, id int64) iter.Seq2[Order, error] {
	return o.list(ctx, "SELECT * FROM orders WHERE id > $1 ORDER BY id LIMIT $2", id, math.MaxInt)
}

// InForce returns the orders for sites that have not been undone, the earliest first.
func (o *Orders) InForce(ctx context.Context) ([]Order, error) {
	return readLedger(ctx, o.ledger, scanOrder, `SELECT * FROM orders WHERE campaign = '' AND kind != 'undo'
		AND CAST(id AS text) NOT IN (SELECT value FROM orders WHERE kind = 'undo') ORDER BY id`)
}

// IsPaused reports whether a campaign's last pause has not been resumed.
func (o *Orders) IsPaused(ctx context.Context, campaign string) (bool, error) {
	last, err := readLedger(ctx, o.ledger, index.Column[OrderKind],
		"SELECT kind FROM orders WHERE campaign = $1 AND kind IN ('pause', 'resume') ORDER BY id DESC LIMIT 1", campaign)
	return len(last) > 0 && last[0] == OrderPause, err
}

// Latest yields up to limit orders, the latest first.
func (o *Orders) Latest(ctx context.Context, limit int) iter.Seq2[Order, error] {
	return o.list(ctx, "SELECT * FROM orders WHERE id < $1 ORDER BY id DESC LIMIT $2", math.MaxInt64, limit)
}

// list pages through a query that takes the ID to start from and a page size.
func (o *Orders) list(ctx context.Context, query string, start int64, limit int) iter.Seq2[Order, error] {
	return func(yield func(Order, error) bool) {
		left := max(limit, 0)
		orders := index.Pages(func(last *Order) ([]Order, bool, error) {
			from := start
			if last != nil {
				from = last.ID
			}
			page, err := readLedger(ctx, o.ledger, scanOrder, query, from, min(left, index.PageSize))
			left -= len(page)
			return page, len(page) == index.PageSize && left > 0, err
		})
		orders(yield)
	}
}

func scanOrder(row index.Row, o *Order) error {
	var micros int64
	err := row.Scan(&o.ID, &micros, &o.Kind, &o.Campaign, &o.Site, &o.Value, &o.Reason, &o.Author)
	o.Time = time.UnixMicro(micros).UTC()
	return err
}
