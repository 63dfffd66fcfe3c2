package archivestore

import (
	"context"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
)

// StateOf tells how a run stands, and so its harvest if it is the last.
func (a *Archive) StateOf(ctx context.Context, run crawllog.Run) (crawllog.State, error) {
	if !run.Ended.IsZero() {
		return run.EndState(), nil
	}
	// A run takes its lock while it holds the journal's. One of an earlier release has neither.
	isBeginning, err := a.locker.IsLocked(ctx, locks.Journal)
	if err != nil {
		return "", err
	}
	isRunning, err := a.locker.IsLocked(ctx, locks.Run(run.ID))
	switch {
	case err != nil:
		return "", err
	case a.NeedsMigration():
		return crawllog.StateUnknown, nil
	case !isRunning && (!isBeginning || time.Since(run.Started) > time.Minute):
		return crawllog.StateKilled, nil
	}
	campaigns, err := a.Campaigns.All(ctx)
	isPaused := slices.ContainsFunc(campaigns, func(c control.Campaign) bool {
		return c.Name == run.Setting(crawllog.SettingCampaign) && c.State == control.CampaignPaused
	})
	if isPaused {
		return crawllog.StatePaused, err
	}
	return crawllog.StateRunning, err
}

// ShownCampaigns is Campaigns.All for people. A round that was cut off has the figures of its log.
func (a *Archive) ShownCampaigns(ctx context.Context) ([]control.Campaign, error) {
	all, err := a.Campaigns.All(ctx)
	if err != nil {
		return nil, err
	}
	for i, c := range all {
		for j, round := range c.Rounds {
			if c.State != control.CampaignKilled || round.Harvest == 0 || !round.Ended.IsZero() {
				continue
			}
			steps, err := a.stepsAt(ctx, killedRound{round.Harvest, c.Updated.UnixMicro()})
			if err != nil {
				return nil, err
			}
			c.Rounds[j].Activity = round.Recounted(steps)
		}
		all[i] = c.Shown()
	}
	return all, nil
}

type killedRound struct{ harvest, updated int64 }

// stepsAt reads the log once, since the live page asks again and again.
func (a *Archive) stepsAt(ctx context.Context, round killedRound) ([]crawllog.Counts, error) {
	a.killedMu.Lock()
	defer a.killedMu.Unlock()
	if steps, isKnown := a.killed[round]; isKnown {
		return steps, nil
	}
	_, steps, err := a.Stats.Steps(ctx, round.harvest)
	if err == nil {
		a.killed[round] = steps
	}
	return steps, err
}
