package cluster

import (
	"fmt"
	"sync"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

const maxTurnNotices = 100

// turnFigures collects what a turn's crawl reports. It may be shared between goroutines.
type turnFigures struct {
	metrics *metrics

	mu      sync.Mutex
	figures figures
	// droppedNotices counts those beyond the limit.
	droppedNotices int
}

func (f *turnFigures) addNotice(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.figures.Notices) < maxTurnNotices {
		f.figures.Notices = append(f.figures.Notices, text)
	} else {
		f.droppedNotices++
	}
}

func (f *turnFigures) setProgress(now harvester.Progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.metrics.progressed(f.figures.Progress.Summary, now.Summary)
	f.figures.Progress = now
}

func (f *turnFigures) setActivity(now control.Activity) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.figures.Activity = now
}

// live returns the figures of a turn that is running.
func (f *turnFigures) live() figures {
	f.mu.Lock()
	defer f.mu.Unlock()
	return figures{Activity: f.figures.Activity, Progress: f.figures.Progress}
}

// final returns the figures of a turn that has ended, without those that cannot be added up.
func (f *turnFigures) final(result engine.PartResult) figures {
	f.mu.Lock()
	defer f.mu.Unlock()
	final := f.figures
	final.Verdict = result.Verdict
	final.Progress.Summary = result.Summary
	final.Progress.Outstanding = 0
	final.Activity.Visiting = 0
	final.Activity.URLRate = 0
	final.Activity.ByteRate = 0
	if f.droppedNotices > 0 {
		final.Notices = append(final.Notices, fmt.Sprintf("and %d more; see sheaf report failed", f.droppedNotices))
	}
	return final
}
