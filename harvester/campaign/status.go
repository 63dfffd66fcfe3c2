package campaign

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

// A status is the state of a running campaign, which it saves in the archive.
// It may be shared between goroutines.
type status struct {
	store *archivestore.Archive
	// saving keeps an older state from overwriting a newer one.
	saving sync.Mutex

	mu sync.Mutex
	// campaign has a round for each part.
	campaign        control.Campaign
	unsaved, paused bool
	// lastSeed is the ID of the last order that added one.
	lastSeed int64
	// sitesLeft counts the parts after the first that have rounds to come.
	sitesLeft int
}

// A partStatus is a copy of all that one part needs to know.
type partStatus struct {
	round     control.Round
	paused    bool
	lastSeed  int64
	sitesLeft int
}

func newStatus(store *archivestore.Archive, campaign control.Campaign) *status {
	return &status{store: store, campaign: campaign, unsaved: true, sitesLeft: len(campaign.Rounds) - 1}
}

func (s *status) of(part int) partStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return partStatus{round: s.campaign.Rounds[part], paused: s.paused, lastSeed: s.lastSeed, sitesLeft: s.sitesLeft}
}

func (s *status) update(part int, change func(*control.Round)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.campaign.Rounds[part])
	s.unsaved = true
}

// endPart notes that a part runs no more rounds in this run.
func (s *status) endPart(part int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if part > 0 {
		s.sitesLeft--
	}
}

func (s *status) apply(o control.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch o.Kind {
	case control.OrderPause, control.OrderResume:
		s.paused = o.Kind == control.OrderPause
		s.unsaved = true
	case control.OrderSeed:
		s.lastSeed = o.ID
	default:
	}
}

// end sets the final state.
func (s *status) end(state control.CampaignState, detail string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.campaign.State = state
	s.campaign.Detail = detail
	s.unsaved = true
}

// save does nothing if nothing has changed. It works even after ctx has ended.
func (s *status) save(ctx context.Context) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	campaign, changed := s.takeUnsaved()
	if !changed {
		return nil
	}
	return s.store.Campaigns.Save(context.WithoutCancel(ctx), campaign)
}

func (s *status) takeUnsaved() (_ control.Campaign, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.unsaved {
		return control.Campaign{}, false
	}
	s.unsaved = false
	campaign := s.campaign
	campaign.Rounds = slices.Clone(campaign.Rounds)
	campaign.Updated = time.Now()
	campaign.State = s.state()
	return campaign, true
}

// state needs mu held.
func (s *status) state() control.CampaignState {
	switch {
	case s.campaign.State != "":
		return s.campaign.State
	case s.paused:
		return control.CampaignPaused
	case slices.ContainsFunc(s.campaign.Rounds, func(round control.Round) bool { return round.Running }):
		return control.CampaignRunning
	}
	return control.CampaignWaiting
}
