// Package blocking recognises a host that refuses the crawler, as opposed to a page
// that is closed to everyone.
//
// Such a refusal says nothing about the page, so it is never archived. To tell the
// two apart, a witness is requested again: a page that the host has given in this
// harvest. If that is refused too, the crawler backs off, and in the end gives up.
package blocking

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const (
	// After so many 403s in a row for new URLs, the witness is asked.
	suspiciousRun = 3
	// Without a witness, so many in a row are taken for a block.
	conclusiveRun = 10
	// A host is given up after so many blocked requests in a row.
	maxBlockedRequests = 8
	// The pause stops growing after so many.
	maxBackoffSteps = 3
	witnessReadSize = 64 << 10
)

// A Detector is a pipeline.Screen.
type Detector struct {
	Client   capture.Client
	Updater  pipeline.Updater
	Outcomes *pipeline.Outcomes
	Hosts    *host.Store
	Notice   func(text string)
}

// Screen implements pipeline.Screen.
func (d *Detector) Screen(ctx context.Context, j *job.Job, h *host.Host, result capture.Result) (isHandled bool) {
	response := result.Response
	if response == nil {
		return false
	}
	challenger := Challenger(response)
	// Servers often answer 403 for what does not exist.
	isGuessed := j.IsGuess || j.IsSpeculative && !result.WasLive()
	if challenger == "" && (response.Status != http.StatusForbidden || isGuessed) {
		return false
	}
	sign := d.SignOf(response)
	isSuspicious := challenger != "" || j.Seed || result.WasLive()
	if d.isHostBlocking(ctx, h, isSuspicious) {
		d.Updater.Update(func() { d.backOff(j, h, response, sign) })
		return true
	}
	if challenger == "" {
		return false // the page itself is closed
	}
	d.Updater.Update(func() { d.fail(j, response, "this URL is blocked for crawlers: "+sign) })
	return true
}

// isHostBlocking counts a refusal, and asks the witness if there is reason to.
func (d *Detector) isHostBlocking(ctx context.Context, h *host.Host, isSuspicious bool) bool {
	var state host.State
	d.Updater.Update(func() {
		h.State.Refusals++
		state = h.State
	})
	isSuspicious = isSuspicious || state.BlockedRequests > 0
	if state.Witness == "" {
		return isSuspicious || state.Refusals >= conclusiveRun
	}
	if !isSuspicious && state.Refusals < suspiciousRun {
		return false
	}
	if d.isRefused(ctx, state.Witness) {
		return true
	}
	d.Updater.Update(func() { h.State.NoteSuccess(state.Witness, true) })
	return false
}

func (d *Detector) isRefused(ctx context.Context, witness string) bool {
	u, err := url.Parse(witness)
	if err != nil {
		return true
	}
	response, err := d.Client.Try(ctx, fetch.Request{URL: u, Header: capture.NewHeader(), CutAt: witnessReadSize})
	if err != nil {
		return true // in doubt, nothing is archived
	}
	defer d.Outcomes.Log.Discard(u, response)
	return response.Status == http.StatusForbidden || response.Fault() != nil || Challenger(response) != ""
}

// SignOf implements pipeline.Blocking.
func (*Detector) SignOf(response *fetch.Recording) string {
	if challenger := Challenger(response); challenger != "" {
		return "it answers with a challenge by " + challenger
	}
	if response.Status == http.StatusForbidden {
		return "it answers HTTP 403"
	}
	return ""
}

// GiveUp implements pipeline.Blocking.
func (d *Detector) GiveUp(h *host.Host, sign string) {
	h.State.GivenUp = d.report(h, sign)
	h.State.GivenUpCause = crawllog.CauseBlocking
}

// report tells the user once of a host, and returns the reason for the crawl log.
func (d *Detector) report(h *host.Host, sign string) (reason string) {
	if !h.State.HasBlocked {
		h.State.HasBlocked = true
		d.Notice(fmt.Sprintf("%s is blocking the crawler: %s; backing off. Ask its webmaster to let the crawler's User-Agent or address in", h.URL.Host, sign))
	}
	return "its host is blocking the crawler: " + sign
}

func (d *Detector) backOff(j *job.Job, h *host.Host, response *fetch.Recording, sign string) {
	state := &h.State
	reason := d.report(h, sign)
	state.BlockedRequests++
	state.RetryAt = time.Now().Add(d.Outcomes.Backoff(min(state.BlockedRequests, maxBackoffSteps)))
	if state.BlockedRequests >= maxBlockedRequests || response.RetryAfter > fetch.Patience {
		d.GiveUp(h, sign)
	}
	d.Hosts.Save(h)

	if state.GivenUp == "" && j.Attempts+1 < fetch.Attempts {
		d.Outcomes.Retry(j, response, errors.New(reason))
	} else {
		d.fail(j, response, reason)
	}
}

// fail logs the request apart from the fate, which so has no status that a report could take for the page's.
func (d *Detector) fail(j *job.Job, response *fetch.Recording, reason string) {
	d.Outcomes.Log.Discard(j.Target, response)
	j.Fail(reason)
	j.Log.Cause = crawllog.CauseBlocking
	d.Outcomes.Refuse(j)
}
