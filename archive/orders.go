package archive

import (
	"cmp"
	"context"
	"database/sql"
	"iter"
	"math"
	"time"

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

// AddOrders stores all of them or none, and sets their ID and Time. It does not
// check them, as package campaign does.
func (a *Archive) AddOrders(ctx context.Context, orders []Order) error {
	return a.toLedger(ctx, func(ctx context.Context, t *database.Transaction) {
		if a.backend != nil {
			t.Exec(ctx, "LOCK orders IN EXCLUSIVE MODE") // a reader must never find a later order before an earlier
		}
		var id int64
		t.Find(ctx, "SELECT coalesce(max(id), ?) FROM orders", 0, &id)
		for i := range orders {
			o := &orders[i]
			o.ID, o.Time = id+int64(i)+1, time.Now()
			t.Exec(ctx, "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?)", o.ID, o.Time.UnixMicro(), string(o.Kind), o.Campaign, o.Site, o.Value, o.Reason, o.Author)
		}
	})
}

// Orders yields those that came after the one with an ID, the earliest first.
func (a *Archive) Orders(ctx context.Context, after int64) iter.Seq2[Order, error] {
	if a.draft != nil {
		return a.draft.of.Orders(ctx, after)
	}
	return a.ordersFrom(ctx, "SELECT * FROM orders WHERE id > ? ORDER BY id LIMIT ?", after, math.MaxInt)
}

// LatestOrders yields up to some orders, the latest first.
func (a *Archive) LatestOrders(ctx context.Context, most int) iter.Seq2[Order, error] {
	return a.ordersFrom(ctx, "SELECT * FROM orders WHERE id < ? ORDER BY id DESC LIMIT ?", math.MaxInt64, most)
}

func (a *Archive) ordersFrom(ctx context.Context, query string, id int64, most int) iter.Seq2[Order, error] {
	return func(yield func(Order, error) bool) {
		for id, left := id, most; left > 0; left -= pageSize {
			page, err := fromLedger(ctx, a, scanOrder, query, id, min(left, pageSize))
			if err != nil {
				yield(Order{}, err)
			}
			for _, o := range page {
				if id = o.ID; !yield(o, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func scanOrder(rows *sql.Rows, o *Order) error {
	var micros int64
	err := rows.Scan(&o.ID, &micros, &o.Kind, &o.Campaign, &o.Site, &o.Value, &o.Reason, &o.Author)
	o.Time = time.UnixMicro(micros).UTC()
	return err
}
