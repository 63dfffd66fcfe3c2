package captures

import (
	"cmp"
	"context"
	"net/http"
	"time"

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
	queryWithDigest   index.SharedSQL = ofRequest + "AND kind = 'content' AND digest = $5" + lastOne

	// These are about the run's own collection, which is $5.
	inCollection                         = ofRequest + "AND collection = $5 "
	queryLatestOwn       index.SharedSQL = inCollection + lastOne
	queryLatestOwnBefore index.SharedSQL = inCollection + "AND time < $6" + lastOne
	queryLatestInFull    index.SharedSQL = inCollection + "AND status != 304" + lastOne

	// These take only a digest.
	ofAnyURL                          = ownEntries + hasDigest + " AND " + isPlainGET
	queryAnyURL       index.SharedSQL = ofAnyURL + " LIMIT 1"
	queryLatestAnyURL index.SharedSQL = ofAnyURL + lastOne
)

// A history looks up what earlier captures a run can build on. Only those of its own
// collection can spare it a request. Any collection may have the original of a revisit.
type history struct {
	collection string
	lookups    *index.Lookups
	checker    *checker
	// unknown has the URLs for which latest has just found nothing, to save compare that lookup.
	unknown *lru.Cache[string, struct{}]
}

func newHistory(collection string, lookups *index.Lookups, checker *checker) *history {
	unknown, _ := lru.New[string, struct{}](10_000) // it fails only for a bad size
	return &history{collection: collection, lookups: lookups, checker: checker, unknown: unknown}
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
	args := append([]any{surt.Key(url), url, request.method, request.body.Digest}, more...)
	return h.find(ctx, query, args...)
}

// findInCollection runs a lookup about one URL in the run's collection.
func (h *history) findInCollection(ctx context.Context, query index.SharedSQL, url string, request requestKey, more ...any) (*Entry, error) {
	return h.findOf(ctx, query, url, request, append([]any{h.collection}, more...)...)
}

// last returns the last capture of a request in the run's collection, and in any. Either may be nil.
func (h *history) last(ctx context.Context, url string, request requestKey) (own, anywhere *Entry, err error) {
	anywhere, err = h.findOf(ctx, queryLatest, url, request)
	if anywhere == nil || anywhere.Collection == h.collection {
		return anywhere, anywhere, err
	}
	own, err = h.findInCollection(ctx, queryLatestOwn, url, request)
	return own, anywhere, err
}

// latest returns the collection's last capture of a plain GET for a URL, or nil.
func (h *history) latest(ctx context.Context, url string) (*Entry, error) {
	own, anywhere, err := h.last(ctx, url, plainGET())
	if anywhere == nil && err == nil {
		h.unknown.Add(url, struct{}{})
	} else {
		h.unknown.Remove(url)
	}
	return own, err
}

// previous returns the capture with which c is compared: its collection's last, or else any other's.
func (h *history) previous(ctx context.Context, c Capture) (*Entry, error) {
	if c.request == plainGET() {
		wasUnknown := h.unknown.Remove(c.URL)
		if wasUnknown && c.Item == nil {
			return nil, nil
		}
	}
	own, anywhere, err := h.last(ctx, c.URL, c.request)
	return cmp.Or(own, anywhere), err
}

// before is previous for a plain GET that was captured at some time.
func (h *history) before(ctx context.Context, url string, at time.Time) (*Entry, error) {
	own, err := h.findInCollection(ctx, queryLatestOwnBefore, url, plainGET(), at.UnixMicro())
	if own != nil || err != nil {
		return own, err
	}
	return h.findOf(ctx, queryLatestBefore, url, plainGET(), at.UnixMicro())
}

// A readCheck is one of a checker's methods.
type readCheck func(context.Context, *Entry) bool

// originalAt returns a readable record of a URL's own with a payload, or nil.
func (h *history) originalAt(ctx context.Context, url, digest string, canRead readCheck) (*Entry, error) {
	original, err := h.findOf(ctx, queryWithDigest, url, plainGET(), digest)
	if original == nil || !canRead(ctx, original) {
		return nil, err
	}
	return original, nil
}

// originalAnywhere returns a readable record of any URL with a payload, or nil.
func (h *history) originalAnywhere(ctx context.Context, digest string, canRead readCheck) (*Entry, error) {
	// If the first is lost, the latest is the one that was stored in its place.
	for _, query := range []index.SharedSQL{queryAnyURL, queryLatestAnyURL} {
		original, err := h.find(ctx, query, digest)
		if original == nil || canRead(ctx, original) {
			return original, err
		}
	}
	return nil, nil
}

// originalOf tries originalAt and then originalAnywhere.
func (h *history) originalOf(ctx context.Context, url, digest string, canRead readCheck) (*Entry, error) {
	original, err := h.originalAt(ctx, url, digest, canRead)
	if original != nil || err != nil {
		return original, err
	}
	return h.originalAnywhere(ctx, digest, canRead)
}

// compare returns c's fate, and any committed and readable record that it can be a revisit of.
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
		original, err = h.originalAt(ctx, c.URL, digest, h.checker.isReadable)
	}
	if original == nil && err == nil && c.mayRepeatAnyURL() {
		original, err = h.originalAnywhere(ctx, digest, h.checker.isReadable)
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
