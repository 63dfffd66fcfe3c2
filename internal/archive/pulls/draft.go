package pulls

import (
	"context"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// DraftSchema is what a draft's index needs in addition: the endpoints whose state
// replaces the cluster's when the draft is published.
const DraftSchema = "CREATE TABLE endpoints (endpoint TEXT, collection TEXT, PRIMARY KEY (endpoint, collection)) WITHOUT ROWID;"

// A Source is a cluster's database.
type Source interface {
	// CopyPullState copies a collection's rows about an endpoint, of the tables items,
	// owed and progress, as they are at one moment.
	CopyPullState(ctx context.Context, collection, endpoint string, to *database.Transaction) error
}

// A Draft copies the state of each endpoint from a cluster into a draft's index,
// the first time that it is needed. From then on only the copy is used.
type Draft struct {
	local     index.Index
	published index.Index
	source    Source

	mu     sync.Mutex
	loaded map[stateKey]bool
}

type stateKey struct{ collection, endpoint string }

// NewDraft takes the draft's index, and the cluster's with its Source.
func NewDraft(local, published index.Index, source Source) *Draft {
	return &Draft{local: local, published: published, source: source, loaded: map[stateKey]bool{}}
}

func (d *Draft) load(ctx context.Context, key stateKey) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loaded[key] {
		return nil
	}
	err := d.published.Attempt(ctx, func(ctx context.Context) error {
		to := database.Begin(ctx, d.local.DB())
		defer to.Rollback()
		to.Exec(ctx, "INSERT INTO endpoints VALUES (?, ?)", key.endpoint, key.collection)
		if err := d.source.CopyPullState(ctx, key.collection, key.endpoint, to); err != nil {
			return err
		}
		return to.Commit()
	})
	d.loaded[key] = err == nil
	return err
}
