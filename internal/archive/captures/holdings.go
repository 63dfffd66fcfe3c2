package captures

import (
	"context"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// A Queue takes changes for a run's next commit.
type Queue interface {
	Queue(changes ...index.Change)
}

// HoldingsOptions are the parts of the run that Holdings belong to.
type HoldingsOptions struct {
	Collection string
	Reader     *Reader
	WARCs      filestore.LocalWARCs
	Lookups    *index.Lookups
	Commits    Queue
}

// Holdings tell a run what its collection has that can still be read. They implement
// pulls.Holdings, and may be shared between goroutines.
type Holdings struct {
	reader  *Reader
	checker *checker
	history *history
	commits Queue

	// mu guards the result of the survey.
	mu                     sync.Mutex
	isSurveyed, hasSuspect bool
}

// NewHoldings returns the Holdings of a run.
func NewHoldings(o HoldingsOptions) *Holdings {
	checker := newChecker(o.WARCs, o.Lookups)
	return &Holdings{reader: o.Reader, checker: checker, history: newHistory(o.Collection, o.Lookups, checker), commits: o.Commits}
}

// Holds reports whether the collection's latest capture of a URL can be read, with its payload.
func (h *Holdings) Holds(ctx context.Context, url string) (bool, error) {
	latest, err := h.history.findInCollection(ctx, queryLatestOwn, url, plainGET())
	if latest == nil || !h.checker.seemsReadable(ctx, latest) {
		return false, err
	}
	if latest.Kind != KindRevisit {
		return true, nil
	}
	original, err := h.history.originalOf(ctx, url, latest.Digest, h.checker.seemsReadable)
	return original != nil, err
}

// MayHaveLosses is false if the files alone show that nothing has been lost, so that
// Holds need not be asked.
func (h *Holdings) MayHaveLosses(ctx context.Context) (bool, error) {
	if h.checker.warcs.Published != nil {
		return true, nil // a cluster has too many files to look at in every turn
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isSurveyed {
		return h.hasSuspect, nil
	}
	files, err := h.reader.Files(ctx)
	if err != nil {
		return false, err
	}
	for _, file := range files {
		if !file.Imported && h.isSuspect(ctx, file) {
			h.hasSuspect = true
		}
	}
	h.isSurveyed = ctx.Err() == nil
	return h.hasSuspect, ctx.Err()
}

// isSuspect reads no file of another collection, which can only have originals of this one's revisits.
func (h *Holdings) isSuspect(ctx context.Context, file File) bool {
	status := h.checker.statusOf(ctx, file.Name)
	switch {
	case status.state == fileIntact:
		return false
	case status.state == fileMissing || status.size < file.Size:
		return true
	case file.Collection != h.history.collection:
		return status.state == fileChanged
	case !h.isSound(ctx, file.Name):
		return true
	}
	status.state = fileIntact
	h.checker.files.Add(file.Name, status)
	h.commits.Queue(stampFile(file.Name, status.size, status.modified))
	return false
}

// isSound compares each of a file's records with the index.
func (h *Holdings) isSound(ctx context.Context, name string) bool {
	file, err := h.checker.warcs.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	for row, err := range h.reader.indexedRows(ctx, name) {
		if err != nil || !h.checker.hasRecord(file, row.place) {
			return false
		}
	}
	return true
}
