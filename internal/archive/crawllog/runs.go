package crawllog

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Setting is one option of a run, as it would be typed.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// The names of the settings that tell what kind of harvest a run was.
const (
	SettingCampaign = "campaign"
	// SettingSite is the part of the campaign, if it is not its common seeds.
	SettingSite = "site"
	// SiteOfAddedSeeds is the SettingSite of a round that has only the seeds which orders added.
	SiteOfAddedSeeds = "added seeds"
	SettingDryRun    = "dry-run"
	// SettingPatch is the ID of the harvest that it patched, or 0.
	SettingPatch = "patch"
	// SettingSteps comes once for each step, with its limit.
	SettingSteps = "steps"
)

// Run is one start of a harvest. A harvest that was resumed has several.
type Run struct {
	// Harvest is the ID of its harvest, which is the ID of that one's first run.
	ID         int64     `json:"id"`
	Harvest    int64     `json:"harvest"`
	Collection string    `json:"collection"`
	Settings   []Setting `json:"settings,omitzero"`
	// Ended is zero while it runs, and if it was killed.
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome,omitzero"`
}

// Setting returns the first value under a name, or "".
func (r Run) Setting(name string) string {
	for _, s := range r.Settings {
		if s.Name == name {
			return s.Value
		}
	}
	return ""
}

// Purpose says in a few words what sets it apart from a plain harvest, if anything does.
func (r Run) Purpose() string {
	words := []string{r.Setting(SettingCampaign), r.Setting(SettingSite)}
	if r.IsDry() {
		words = append(words, "dry run")
	} else if !r.IsWhole() {
		words = append(words, "patch of harvest "+r.Setting(SettingPatch))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}

// IsWhole reports whether it was meant to store all that it found, and so was neither a dry run nor a patch.
func (r Run) IsWhole() bool {
	return !r.IsDry() && r.Patched() == 0
}

// IsDry reports whether it counted URLs and stored none.
func (r Run) IsDry() bool { return r.Setting(SettingDryRun) == "true" }

// Patched returns the ID of the harvest that it patched, or 0.
func (r Run) Patched() int64 {
	id, _ := strconv.ParseInt(r.Setting(SettingPatch), 10, 64) // 0 if it has none
	return id
}

// State is how a run stands.
type State string

// The states.
const (
	StateRunning  State = "running"
	StatePaused   State = "paused"
	StateFinished State = "finished"
	// StateStopped is unfinished, by Ctrl-C, an order, or a limit of time or room.
	StateStopped State = "stopped"
	StateFailed  State = "failed"
	StateKilled  State = "killed"
	// StateUnknown is that of an earlier release's run which has no end.
	StateUnknown State = "running, or killed"
)

// EndState returns that of a run which has ended. Only its Outcome is stored, so it goes by how that begins.
func (r Run) EndState() State {
	if r.Outcome == "done" {
		return StateFinished
	}
	for _, beginning := range []string{"interrupted", "stopped", "the disk is nearly full"} {
		if strings.HasPrefix(r.Outcome, beginning) {
			return StateStopped
		}
	}
	return StateFailed
}

// Runs keeps the start and the end of each run. It may be shared between goroutines.
type Runs struct{ index index.Index }

// NewRuns returns the Runs of an archive.
func NewRuns(x index.Index) *Runs { return &Runs{x} }

// Begin adds a run to the index at once. resumes is the ID of the harvest that
// it continues, or 0.
func (r *Runs) Begin(ctx context.Context, collection string, settings []Setting, resumes int64) (Run, error) {
	encoded, _ := json.Marshal(settings) // strings cannot fail
	run := Run{Collection: collection, Settings: settings, Started: now()}
	err := r.index.Attempt(ctx, func(ctx context.Context) error {
		// A rebuilt index has forgotten the harvest, and may have given its ID to another.
		_, err := index.First(ctx, r.index, index.Into(&run.ID, &run.Harvest), `INSERT INTO runs (resumes, collection, settings, started)
			VALUES ((SELECT id FROM runs WHERE id = $1 AND resumes IS NULL AND collection = $2), $2, $3, $4) RETURNING id, coalesce(resumes, id)`,
			resumes, collection, string(encoded), run.Started.UnixMicro())
		return err
	})
	return run, err
}

func now() time.Time { return time.Now().Truncate(time.Microsecond).UTC() }

// EndedWith returns the run as one that has just ended.
func (r Run) EndedWith(outcome string) Run {
	r.Ended = now()
	r.Outcome = database.Storable(outcome)
	return r
}

// End updates the index at once with how a run ended.
func (r *Runs) End(ctx context.Context, run Run) error {
	end := index.Exec("UPDATE runs SET ended = $1, outcome = $2 WHERE id = $3", run.Ended.UnixMicro(), run.Outcome, run.ID)
	return r.index.Attempt(ctx, func(ctx context.Context) error { return index.Apply(ctx, r.index, end) })
}

// Unrecorded returns the IDs of the harvests of which the journal has nothing.
func (r *Runs) Unrecorded(ctx context.Context) (harvests []int64, err error) {
	err = r.index.Attempt(ctx, func(ctx context.Context) (err error) {
		harvests, err = index.All(ctx, r.index, index.Column[int64], `SELECT id FROM runs WHERE resumes IS NULL
			AND NOT EXISTS (SELECT 1 FROM journal WHERE kind = $1 AND subject = runs.id) ORDER BY id`, journal.KindLog)
		return err
	})
	return harvests, err
}

// All returns every run that has written into the archive, the earliest first.
func (r *Runs) All(ctx context.Context) ([]Run, error) {
	return index.All(ctx, r.index, scanRun,
		"SELECT id, coalesce(resumes, id), collection, settings, started, coalesce(ended, 0), coalesce(outcome, '') FROM runs ORDER BY id")
}

func scanRun(row index.Row, r *Run) error {
	var settings string
	var started, ended int64
	if err := row.Scan(&r.ID, &r.Harvest, &r.Collection, &settings, &started, &ended, &r.Outcome); err != nil {
		return err
	}
	r.Started = time.UnixMicro(started)
	if ended != 0 {
		r.Ended = time.UnixMicro(ended)
	}
	return json.Unmarshal([]byte(settings), &r.Settings)
}
