package opensearch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/store/outage"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	bulkBytes = 4 << 20
	// What a busy server turns away is sent again this often, each time after twice the pause.
	bulkRetries, firstPause = 5, 50 * time.Millisecond
)

// A bulk gathers documents. Since each has its own ID, sending it twice does no harm.
type bulk struct {
	*client
	items [][]byte
	size  int
}

// add leaves a document that has the same ID as it is.
func (b *bulk) add(ctx context.Context, id string, d document) error {
	return b.queue(ctx, fmt.Sprintf(`{"create":{"_id":%q}}`, id), d)
}

// addLink is add for a link. All links to one target go to one shard, which can then count them exactly.
func (b *bulk) addLink(ctx context.Context, id int64, link document) error {
	return b.queue(ctx, fmt.Sprintf(`{"create":{"_id":"link-%x","routing":"%x"}}`, id, link.Target), link)
}

// replace leaves a document only if it has the same version or a higher one.
func (b *bulk) replace(ctx context.Context, id string, version int64, d document) error {
	return b.queue(ctx, fmt.Sprintf(`{"index":{"_id":%q,"version":%d,"version_type":"external"}}`, id, version), d)
}

func (b *bulk) queue(ctx context.Context, action string, d document) error {
	source, err := json.Marshal(d)
	if err != nil {
		return err
	}
	b.items = append(b.items, fmt.Appendf(nil, "%s\n%s\n", action, source))
	if b.size += len(source); b.size < bulkBytes {
		return nil
	}
	return b.flush(ctx)
}

func (b *bulk) flush(ctx context.Context) error {
	for retry := 0; len(b.items) > 0; retry++ {
		answer, err := call[bulkAnswer](ctx, b.client, http.MethodPost, "/"+b.name+"/_bulk?require_alias=true&filter_path=items.*.status,items.*.error", bytes.Join(b.items, nil))
		if err == nil {
			err = b.keepRefused(answer)
		}
		if err != nil && (!outage.Is(err) || retry == bulkRetries || wait.For(ctx, firstPause<<retry) != nil) {
			return err
		}
	}
	b.size = 0
	return nil
}

type bulkAnswer struct {
	// Each item has one of the two.
	Items []struct{ Create, Index outcome }
}

type outcome struct {
	Status int
	Error  *fault
}

func (b *bulk) keepRefused(answer bulkAnswer) (failure error) {
	if len(answer.Items) != len(b.items) {
		return fmt.Errorf("%s answers for %d of %d documents", b.service, len(answer.Items), len(b.items))
	}
	refused := b.items[:0]
	for i, item := range answer.Items {
		result := cmp.Or(item.Create, item.Index)
		if status := result.Status; status != http.StatusCreated && status != http.StatusOK && status != http.StatusConflict {
			if refused = append(refused, b.items[i]); failure == nil || outage.Is(failure) {
				failure = b.explain(status, result.Error)
			}
		}
	}
	b.items = refused
	return failure
}
