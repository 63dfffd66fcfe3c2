package pulls

import (
	"context"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// DraftSchema is what a draft's index needs in addition: the endpoints whose state
// replaces the cluster's when the draft is published.
const DraftSchema = "CREATE TABLE endpoints (endpoint TEXT PRIMARY KEY) WITHOUT ROWID;"

// A Source is a cluster's database.
type Source interface {
	// CopyPullState copies an endpoint's rows of the tables items, owed and
	// progress, as they are at one moment.
	CopyPullState(ctx context.Context, endpoint string, to *database.Transaction) error
}

// A Draft copies the state of each endpoint from a cluster into a draft's index,
// the first time that it is needed. From then on only the copy is used.
type Draft struct {
	local     index.Index
	published index.Index
	source    Source

	mu     sync.Mutex
	loaded map[string]bool
}

// NewDraft takes the draft's index, and the cluster's with its Source.
func NewDraft(local, published index.Index, source Source) *Draft {
	return &Draft{local: local, published: published, source: source, loaded: map[string]bool{}}
}

func (d *Draft) load(ctx context.Context, endpoint string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loaded[endpoint] {
		return nil
	}
	err := d.published.Attempt(ctx, func(ctx context.Context) error {
		to := database.Begin(ctx, d.local.DB())
		defer to.Rollback()
		to.Exec(ctx, "INSERT INTO endpoints VALUES (?)", endpoint)
		if err := d.source.CopyPullState(ctx, endpoint, to); err != nil {
			return err
		}
		return to.Commit()
	})
	d.loaded[endpoint] = err == nil
	return err
}
