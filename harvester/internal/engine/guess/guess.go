// Package guess limits the requests for URLs that were only guessed, such as the
// strings in a script that look like file names.
//
// A guess that fails is no capture. Failures count against the guess's pattern and
// against the document that it came from, and each success earns a few more.
package guess

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	missesPerPattern  = 5
	missesPerDocument = 20
	// Each success allows so many more failures.
	missesPerHit = 2
)

// Counters count the guesses of a group: a pattern, or a document's URL.
type Counters interface {
	GuessHits(group string) frontier.Counter
	GuessMisses(group string) frontier.Counter
}

// A Budget is an admission rule and a pipeline.Screen.
type Budget struct {
	Counters Counters
	Marks    admission.Marks
	Updater  pipeline.Updater
	Outcomes *pipeline.Outcomes
}

var digits = regexp.MustCompile(`\d+`)

// patternOf returns a URL's folder and extension, such as https://example.org/emoji/N/*.png.
func patternOf(u *url.URL) string {
	folder, name := path.Split(u.EscapedPath())
	return weburl.Origin(u) + digits.ReplaceAllString(folder, "N") + "*" + path.Ext(name)
}

// RejectOverBudget is an admission.Rule.
func (b *Budget) RejectOverBudget(j *job.Job, _ *host.Host) {
	if !j.IsOnlyGuessed() {
		return
	}
	pattern := patternOf(j.Target)
	switch {
	case b.isSpent(pattern, missesPerPattern):
		b.reject(j, "it was only guessed, and other guesses like "+pattern+" have failed")
	case b.Counters.GuessHits(pattern).Value() > 0:
		// A pattern that works goes on, whatever else its document holds.
	case b.isSpent(j.Via, missesPerDocument):
		b.reject(j, "it was only guessed, and other guesses from the same document have failed")
	}
}

func (b *Budget) isSpent(group string, allowed int64) bool {
	return b.Counters.GuessMisses(group).Value() >= allowed+missesPerHit*b.Counters.GuessHits(group).Value()
}

// reject marks the URL, so that a real link to it is still followed.
func (b *Budget) reject(j *job.Job, reason string) {
	j.Reject(scope.Decision{Rule: j.Rule, Cause: crawllog.CauseGuess, Reason: reason})
	b.Marks.SetMark(j.Key, b.Marks.Mark(j.Key)|frontier.FailedGuess)
}

// Screen implements pipeline.Screen. It ends the job of a guess that has failed.
func (b *Budget) Screen(_ context.Context, j *job.Job, _ *host.Host, result capture.Result) (isHandled bool) {
	if !j.IsOnlyGuessed() || result.Response != nil && result.Response.Fault() != nil {
		return false
	}
	failure := failureOf(j, result)
	b.Updater.Update(func() {
		// A link may have confirmed it during the request.
		isConfirmed := b.Marks.Mark(j.Key).Has(frontier.Confirmed)
		switch {
		case failure == "" && !isRedirect(result):
			b.Counters.GuessHits(patternOf(j.Target)).Add(1)
			b.Counters.GuessHits(j.Via).Add(1)
		case failure == "":
		case isConfirmed && result.Response == nil:
			isHandled = true // the job stays queued, and is next planned as a link
		case !isConfirmed:
			b.drop(j, result, failure)
			isHandled = true
		}
	})
	return isHandled
}

func isRedirect(result capture.Result) bool {
	return result.Response != nil && result.Response.Status/100 == 3 && result.Response.Status != http.StatusNotModified
}

// failureOf returns "" unless a guess has proved wrong.
func failureOf(j *job.Job, result capture.Result) string {
	response := result.Response
	switch {
	case result.StillDead != "":
		return result.StillDead
	case response == nil || result.WasLive() && response.Status >= http.StatusBadRequest:
		return "" // it was right once, so its deletion is recorded
	case response.Status >= http.StatusBadRequest:
		return fmt.Sprintf("the server answered HTTP %d", response.Status)
	case response.Status == http.StatusOK && j.Part && format.IsHTML(format.Essence(response.Payload.ContentType)):
		return "the server answered with an HTML page instead of that type of file"
	}
	return ""
}

func (b *Budget) drop(j *job.Job, result capture.Result, failure string) {
	b.Counters.GuessMisses(patternOf(j.Target)).Add(1)
	b.Counters.GuessMisses(j.Via).Add(1)
	if result.Response != nil {
		// The next harvest knows the failure by this line.
		b.Outcomes.Log.Note(result.Response.Discard(crawllog.Entry{URL: j.URL, Fate: crawllog.FateConsulted, Cause: crawllog.CauseGuess}))
	}
	b.reject(j, "it was only guessed, and "+failure)
	b.Outcomes.Settle(j)
}
