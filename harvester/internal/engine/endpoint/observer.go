package endpoint

import (
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// Progress counts the work that is done, and all that is known.
type Progress interface{ Advanced(done, total int) }

// An observer implements pull.Observer. It adds one pull's progress to the harvest's.
type observer struct {
	progress Progress
	log      *storage.Log
	remark   func(text string)
	// What has been added so far.
	done, total int
}

func (o *observer) Notice(text string) { o.remark(text) }

func (o *observer) Settled(fate crawllog.Fate, size int64) { o.log.Count(fate, size) }

func (o *observer) Advanced(records, total int) {
	total = max(total, records)
	o.progress.Advanced(records-o.done, total-o.total)
	o.done = records
	o.total = total
}
