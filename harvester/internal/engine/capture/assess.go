package capture

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
)

// A host is given up after so many failures in a row to connect.
const maxConnectFailures = 12

// An Outcome is what to do after an attempt.
type Outcome int

// The outcomes.
const (
	// Keep the response: it is sound, or the last that will come.
	Keep Outcome = iota
	Retry
	// Fail the job, which has no response.
	Fail
	// Drop a guess that was wrong, without a fate.
	Drop
)

// IsRoutine reports whether a result is sure to be kept and says nothing new about
// its host, so that Assess and its update can be skipped.
func IsRoutine(j *job.Job, result Result) bool {
	if result.Err != nil || j.IsGuess || j.FollowsFailure {
		return false
	}
	return faultOf(result) == nil && !asksForLongPause(result.Response)
}

// Assess decides what follows an attempt, and why. It notes in the host's state
// whether that can be reached, so call it inside an update.
func Assess(j *job.Job, site *host.State, result Result) (Outcome, error) {
	response := result.Response
	if j.IsGuess && (response == nil || response.Status >= http.StatusBadRequest) {
		return Drop, nil
	}
	fault := faultOf(result)
	if errors.Is(fault, fetch.ErrUnreachable) {
		site.ConnectFailures++
	} else {
		site.ConnectFailures = 0
	}
	switch {
	case site.ConnectFailures >= maxConnectFailures:
		site.GivenUp = fmt.Sprintf("its host was abandoned after %d failures to connect: %v", maxConnectFailures, fault)
	case response != nil && asksForLongPause(response):
		site.GivenUp = "its host was abandoned: " + tooBusy(response).Error()
		return Keep, nil
	}

	isTransient := fault != nil && !fetch.IsPermanent(fault)
	switch {
	case isTransient && j.Attempts+1 < fetch.Attempts:
		return Retry, fault
	case response != nil:
		return Keep, nil
	case isTransient:
		return Fail, fetch.GaveUp(fault)
	}
	return Fail, fault
}

func faultOf(result Result) error {
	if result.Err != nil {
		return result.Err
	}
	return cmp.Or(result.Response.Fault(), result.Response.Cut)
}

func asksForLongPause(r *fetch.Recording) bool { return r.RetryAfter > fetch.Patience }

func tooBusy(r *fetch.Recording) error {
	return fmt.Errorf("the server answered HTTP %d with a Retry-After of %s", r.Status, r.RetryAfter)
}
