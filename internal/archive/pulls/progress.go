package pulls

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// Progress is how far the pulls of one endpoint and set have got.
type Progress struct {
	// Mark is the server's time up to which everything is stored or pending.
	Mark time.Time `json:"mark,omitzero"`
	// Basis is what the mark was made for. With another, it means nothing.
	Basis Basis `json:"basis,omitzero"`
	// Withdrawals is the server's name for its last withdrawal that has been taken into account.
	Withdrawals string `json:"withdrawals,omitempty"`
	// Unfinished is a list that was interrupted.
	Unfinished *UnfinishedList `json:"unfinished,omitempty"`
}

// Basis is what must stay the same for one pull to build on another.
type Basis struct {
	StateID string `json:"state_id,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	Format  string `json:"format,omitempty"`
}

// UnfinishedList is all that is needed to resume a list.
type UnfinishedList struct {
	Basis Basis `json:"basis"`
	// Request tells whether a later pull would ask for the same list.
	Request string `json:"request"`
	Token   string `json:"token"`
	Records int    `json:"records"` // read so far
	// Began is the server's time on the first page, and FirstHarvest the ID of
	// the harvest that read it.
	Began        time.Time `json:"began"`
	FirstHarvest int64     `json:"first_harvest"`
}

// Progress returns the zero value for a pull that has never run. A pull begins with
// it, so it also makes the items pending whose captures are lost.
func (w *Writer) Progress(ctx context.Context, endpoint, set string) (Progress, error) {
	var p Progress
	if err := w.readState(ctx, endpoint, set, &p); err != nil {
		return p, err
	}
	if w.draft != nil && p.Unfinished != nil {
		return p, nil // the turn that began the list has looked for losses
	}
	isReset, err := w.findLosses(ctx, endpoint)
	if isReset {
		return Progress{}, err
	}
	return p, err
}

// SaveProgress commits p together with all that was added before it.
func (w *Writer) SaveProgress(ctx context.Context, endpoint, set string, p Progress) error {
	if err := w.queueState(endpoint, set, p); err != nil {
		return err
	}
	return w.commits.Await(ctx)
}

// Announcement is the endpoint that a seed's site has announced, and the page that did so.
type Announcement struct {
	Endpoint string `json:"endpoint"`
	Page     string `json:"page"`
}

// Announcements are kept beside the progress of pulls, under a set that no repository can have.
const announcementSet = "#announcement"

// Announcement returns the zero value for a seed that has led to no endpoint.
func (w *Writer) Announcement(ctx context.Context, seed string) (Announcement, error) {
	var a Announcement
	err := w.readState(ctx, seed, announcementSet, &a)
	return a, err
}

// SaveAnnouncement lets later harvests of a seed skip the request for its page.
func (w *Writer) SaveAnnouncement(seed string, a Announcement) {
	_ = w.queueState(seed, announcementSet, a) // two strings cannot fail to encode
}

// readState leaves state as it is if none has been saved.
func (w *Writer) readState(ctx context.Context, endpoint, set string, state any) error {
	if err := w.Load(ctx, endpoint); err != nil {
		return err
	}
	var encoded []byte
	found, err := index.First(ctx, w.index, index.Into(&encoded), "SELECT state FROM progress WHERE endpoint = ? AND set_spec = ? AND collection = ?", endpoint, set, w.collection)
	if !found {
		return err
	}
	return json.Unmarshal(encoded, state)
}

func (w *Writer) queueState(endpoint, set string, state any) error {
	encoded, err := json.Marshal(state)
	if err != nil {
		return err
	}
	w.queue(endpoint, index.Exec("INSERT OR REPLACE INTO progress VALUES (?, ?, ?, ?)", endpoint, set, string(encoded), w.collection))
	return nil
}
