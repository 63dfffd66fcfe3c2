package access

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

const decisions journal.Kind[Decision] = "closures"

// Action is what a Decision does.
type Action string

// The actions.
const (
	ActionClose  Action = "close"
	ActionReopen Action = "reopen"
)

// A Decision closes a target, or reopens it.
type Decision struct {
	// Action and Time are set when it is stored.
	Action Action    `json:"action"`
	Time   time.Time `json:"time"`
	Target Target    `json:"target"`
	// Until, if not zero, is when a closure ends by itself.
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason"`
	User   string    `json:"user"`
	// Lifted is the time at which a later decision reopened a closure. Only History sets it.
	Lifted time.Time `json:"lifted,omitzero"`
}

// InForce reports whether d is a closure that has been neither lifted nor outlived.
func (d Decision) InForce() bool {
	return d.Action == ActionClose && d.Lifted.IsZero() && (d.Until.IsZero() || time.Now().Before(d.Until))
}

// Overlaps reports whether two targets have any URL in common.
func (t Target) Overlaps(other Target) bool {
	others := other.spans()
	return slices.ContainsFunc(t.spans(), func(a surt.Span) bool {
		return slices.ContainsFunc(others, func(b surt.Span) bool { return a.First < b.End && b.First < a.End })
	})
}

// Validate explains what is wrong with a decision that is yet to be stored.
func (d Decision) Validate() error {
	switch {
	case !surt.IsWeb(d.Target.URL) || !slices.Contains([]Scope{ScopePrefix, ScopeExact, ScopeDomain}, d.Target.Scope):
		return errors.New("it has no target; make one with ParseTarget")
	case strings.TrimFunc(d.Reason, isInvisible) == "":
		return errors.New("give a reason, which is kept in the archive's records")
	case !d.Until.IsZero() && !d.Until.After(time.Now()):
		return fmt.Errorf("%s has passed, so nothing would be closed; name the day on which it is to open again", d.Until.Format(time.DateOnly))
	}
	return nil
}

// Close stores a closure. Once it returns, that holds for every reader of the archive.
// Closures add up, so a shorter one does not end a longer one.
func Close(ctx context.Context, a *archive.Archive, d Decision) error {
	return store(ctx, a, ActionClose, d)
}

// Reopen lifts the closures of a URL, exact or not, and returns them. It fails if none
// is in force. Those of wider or narrower targets stay.
func Reopen(ctx context.Context, a *archive.Archive, d Decision) (lifted []Decision, err error) {
	history, err := History(ctx, a)
	if err != nil {
		return nil, err
	}
	var others []string
	for _, earlier := range history {
		switch {
		case !earlier.InForce():
		case earlier.Target.isNamedBy(d.Target):
			lifted = append(lifted, earlier)
		case earlier.Target.Overlaps(d.Target):
			others = append(others, earlier.Target.String())
		}
	}
	switch {
	case len(lifted) > 0:
		return lifted, store(ctx, a, ActionReopen, d)
	case len(others) > 0:
		return nil, fmt.Errorf("%s has no closure of its own; name one as it was closed: %s", d.Target, strings.Join(others, ", "))
	}
	return nil, fmt.Errorf("%s is not closed; sheaf report closures lists what is, and a blocklist is changed in its file", d.Target)
}

func store(ctx context.Context, a *archive.Archive, action Action, d Decision) error {
	if err := d.Validate(); err != nil {
		return err
	}
	d.Action = action
	d.Time = time.Now().UTC().Truncate(time.Microsecond)
	d.Lifted = time.Time{}
	return decisions.Append(ctx, archivestore.Of(a).Journal, d)
}

// History returns an archive's decisions, the earliest first. They name what is closed,
// so they are not for its readers.
func History(ctx context.Context, a *archive.Archive) ([]Decision, error) {
	entries, err := decisions.All(ctx, archivestore.Of(a).Journal)
	if err != nil {
		return nil, fmt.Errorf("reading the archive's closures: %w", err)
	}
	var history []Decision
	for _, entry := range entries {
		if entry.Value.Action == ActionReopen {
			lift(history, entry.Value)
		}
		history = append(history, entry.Value)
	}
	return history, nil
}

func lift(history []Decision, reopening Decision) {
	for i, d := range history {
		if d.Action == ActionClose && d.Lifted.IsZero() && d.Target.isNamedBy(reopening.Target) {
			history[i].Lifted = reopening.Time
		}
	}
}

// Count returns the number of the target's captures in an archive, be they closed or not.
func (t Target) Count(ctx context.Context, a *archive.Archive) (int, error) {
	return archivestore.Of(a).Captures.ListKeys(t.spans()).CountFiltered(ctx, captures.Filter{})
}

// Entries yields the target's entries, be they closed or not. An error is the last thing that it yields.
func (t Target) Entries(ctx context.Context, a *archive.Archive) iter.Seq2[archive.Entry, error] {
	return archivestore.Of(a).Captures.ListKeys(t.spans()).Entries(ctx, captures.Filter{})
}
