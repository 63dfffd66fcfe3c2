package control

import (
	"cmp"
	"strings"
	"time"
)

// CampaignState is what a campaign is doing.
type CampaignState string

// The states. In the first three, a process is running the campaign.
const (
	CampaignRunning CampaignState = "running"
	// CampaignWaiting is between rounds.
	CampaignWaiting  CampaignState = "waiting"
	CampaignPaused   CampaignState = "paused"
	CampaignFinished CampaignState = "finished"
	CampaignStopped  CampaignState = "stopped"
	CampaignKilled   CampaignState = "killed"
)

// IsLive reports whether a process is running the campaign.
func (s CampaignState) IsLive() bool {
	return s == CampaignRunning || s == CampaignWaiting || s == CampaignPaused
}

// Campaign is how far a campaign has got. Its schedule is worked out from this.
type Campaign struct {
	Name     string        `json:"name"`
	Strategy string        `json:"strategy"`
	State    CampaignState `json:"state"`
	// DryRun says that it counts URLs and stores none.
	DryRun bool `json:"dry_run,omitempty"`
	// Detail says why it stopped.
	Detail  string    `json:"detail,omitempty"`
	Updated time.Time `json:"updated"`
	// Rounds has the latest for the common seeds, and for each site with settings of its own.
	Rounds []Round `json:"rounds"`
}

// A Round is one harvest of a campaign.
type Round struct {
	// Site is empty for the campaign's common seeds.
	Site     string `json:"site"`
	Schedule string `json:"schedule,omitempty"`
	// Number counts from 1. A round of added seeds alone has that of the one before.
	Number int       `json:"number"`
	Began  time.Time `json:"began,omitzero"`
	Ended  time.Time `json:"ended,omitzero"`
	Next   time.Time `json:"next,omitzero"`
	// Unfinished says that it has a queue to resume.
	Unfinished bool   `json:"unfinished"`
	Running    bool   `json:"running"`
	Outcome    string `json:"outcome,omitempty"`
	// AddedAfter, if not nil, says that it is only of the seeds added after the Order with that ID.
	AddedAfter *int64 `json:"added_after,omitempty"`
	// LastWhole is the ID of the latest harvest that was of all its seeds.
	LastWhole int64 `json:"last_whole,omitempty"`
	Activity
}

// State says in a word or two how it stands.
func (r Round) State() string {
	switch {
	case r.Running:
		return "running"
	case r.Began.IsZero():
		return "not begun"
	}
	return cmp.Or(strings.ReplaceAll(r.Outcome, "\n", "; "), "cut off")
}

// Activity is a harvest under way, over all its runs. crawllog.Counts defines its figures.
type Activity struct {
	Harvest  int64 `json:"harvest"`
	Captured int64 `json:"captured"`
	Counted  int64 `json:"counted"`
	Missing  int64 `json:"missing"`
	Failed   int64 `json:"failed"`
	LeftOut  int64 `json:"left_out"`
	Bytes    int64 `json:"bytes"`
	Queued   int64 `json:"queued"`
	// Visiting counts the hosts that are being worked on.
	Visiting int `json:"visiting"`
	// The rates are for each second of the last few.
	URLRate  float64 `json:"url_rate"`
	ByteRate float64 `json:"byte_rate"`

	// Step counts from 1.
	Step  int    `json:"step"`
	Steps []Step `json:"steps"`

	Slowest []HostStats `json:"slowest"`
	Largest []HostStats `json:"largest"`
	// Errors are the last few, the latest first.
	Errors []URLError `json:"errors"`
	// SeedsThrough is the ID of the last Order whose seed it has queued.
	SeedsThrough int64 `json:"seeds_through"`
}

// A Step is one pass over the domains, up to a limit.
type Step struct {
	Limit    string `json:"limit"`
	Captured int64  `json:"captured"`
	Counted  int64  `json:"counted,omitempty"`
	Bytes    int64  `json:"bytes"`
	// Stopped counts the domains that have reached a limit.
	Stopped int64 `json:"stopped"`
}

// HostStats has the mean time that a host takes to answer.
type HostStats struct {
	Host    string  `json:"host"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// URLError is a URL that failed or was cut off.
type URLError struct {
	Time   time.Time `json:"time"`
	URL    string    `json:"url"`
	Reason string    `json:"reason"`
}
