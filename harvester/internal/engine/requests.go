package engine

import (
	"fmt"
	"sync"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A requestLog counts the fetcher's requests, and logs those that no stage will.
type requestLog struct {
	log   *storage.Log
	tally *progress.Tally
	// remark tells the user of a retry.
	remark             func(text string)
	certificateWarning sync.Once
}

func (r *requestLog) report(e fetch.Event) {
	if e.Retry != nil {
		r.log.Note(crawllog.Entry{URL: e.URL, Fate: crawllog.FateRetried, Reason: e.Retry.Error()})
		r.remark(fmt.Sprintf("trying again in %s: %v", e.Pause, e.Retry))
		return
	}
	entry := crawllog.Entry{URL: e.URL, Fate: crawllog.FateConsulted, Status: e.Status, Size: e.Size, Server: e.Server}
	if e.Dropped {
		r.log.Note(entry) // its request has been counted
		return
	}
	r.tally.Requested(e.Received)
	if e.CertificateFault != "" {
		entry.Reason = "bad certificate: " + e.CertificateFault
		r.certificateWarning.Do(func() {
			r.tally.Notice(e.URL + ": " + entry.Reason + "; such sites are captured and noted in the log, but are sent no login")
		})
	}
	if !e.Recorded {
		r.log.Note(entry)
	}
}
