package captures

import (
	"context"
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// The lookups of a history. Those about one URL take its key, the URL itself, and
// a requestKey. Imported files are left out, because nobody has checked their digests.
const (
	ownEntries = selectEntries + "NOT imported AND "
	ofRequest  = ownEntries + "key = $1 AND url = $2 AND method = $3 AND body_digest = $4 AND kind != '' "
	lastOne    = " ORDER BY time DESC LIMIT 1"

	queryLatest       index.SharedSQL = ofRequest + lastOne
	queryLatestBefore index.SharedSQL = ofRequest + "AND time < $5" + lastOne
	queryLatestInFull index.SharedSQL = ofRequest + "AND status != 304" + lastOne
	queryWithDigest   index.SharedSQL = ofRequest + "AND kind = 'content' AND digest = $5" + lastOne
	queryAnyURL       index.SharedSQL = ownEntries + hasDigest + " AND " + isPlainGET + " LIMIT 1"
)

// A history looks up what earlier captures a run can build on.
type history struct {
	lookups *index.Lookups
	// unknown has the URLs for which latest has just found nothing, to save compare that lookup.
	unknown *lru.Cache[string, struct{}]
}

func newHistory(lookups *index.Lookups) *history {
	unknown, _ := lru.New[string, struct{}](10_000) // it fails only for a bad size
	return &history{lookups: lookups, unknown: unknown}
}

// find returns nil if there is no row.
func (h *history) find(ctx context.Context, query index.SharedSQL, args ...any) (*Entry, error) {
	var e Entry
	found, err := h.lookups.Find(ctx, func(row index.Row) error { return scanEntry(row, &e) }, query, args...)
	if !found {
		return nil, err
	}
	return &e, nil
}

// findOf runs a lookup about one URL.
func (h *history) findOf(ctx context.Context, query index.SharedSQL, url string, request requestKey, more ...any) (*Entry, error) {
	args := append([]any{surt.Key(url), url, request.method, request.bodyDigest}, more...)
	return h.find(ctx, query, args...)
}

// latest returns the last capture of a plain GET for a URL, or nil.
func (h *history) latest(ctx context.Context, url string) (*Entry, error) {
	latest, err := h.findOf(ctx, queryLatest, url, plainGET())
	if latest == nil && err == nil {
		h.unknown.Add(url, struct{}{})
	} else {
		h.unknown.Remove(url)
	}
	return latest, err
}

// previous returns the last capture of the same request as c's, or nil.
func (h *history) previous(ctx context.Context, c Capture) (*Entry, error) {
	if c.request == plainGET() {
		wasUnknown := h.unknown.Remove(c.URL)
		if wasUnknown && c.Item == nil {
			return nil, nil
		}
	}
	return h.findOf(ctx, queryLatest, c.URL, c.request)
}

// compare returns c's fate, and any committed record that it can be a revisit of.
func (h *history) compare(ctx context.Context, c Capture) (fate crawllog.Fate, original *Entry, err error) {
	if c.Item != nil && c.Item.Deleted {
		return crawllog.FateDeleted, nil, nil
	}
	previous, err := h.previous(ctx, c)
	if err != nil {
		return "", nil, err
	}
	if c.Payload == nil {
		return fateAfter(previous, ""), nil, nil
	}
	if c.Payload.truncation() != "" {
		return crawllog.FateTruncated, nil, nil
	}
	digest := warc.Digest(c.Payload.SHA256)
	if previous != nil && c.mayBeRevisit() {
		original, err = h.findOf(ctx, queryWithDigest, c.URL, c.request, digest)
	}
	if original == nil && err == nil && c.mayRepeatAnyURL() {
		original, err = h.find(ctx, queryAnyURL, digest)
	}
	return fateAfter(previous, digest), original, err
}

// fateAfter takes nil for no capture before.
func fateAfter(before *Entry, digest string) crawllog.Fate {
	switch {
	case before == nil || before.Kind == KindDeletion || before.Status >= http.StatusBadRequest:
		return crawllog.FateNew
	case before.Digest == digest:
		return crawllog.FateUnchanged
	}
	return crawllog.FateChanged
}

// mayBeRevisit also says whether a later revisit may refer to c. A revisit names its
// original by URL and date, which leads other programs only to a plain GET.
func (c Capture) mayBeRevisit() bool {
	return c.Payload != nil && c.Payload.truncation() == "" && c.request == plainGET()
}

// mayRepeatAnyURL is false for a pulled resource, which stays beside its metadata,
// and for an empty body, which would save nothing.
func (c Capture) mayRepeatAnyURL() bool {
	if !c.mayBeRevisit() {
		return false
	}
	return c.Payload.isReference() || c.Item == nil && c.Payload.Size > 0
}
