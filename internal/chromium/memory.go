package chromium

import (
	"os"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"
)

// maxRendererMemory is what the process of one page may hold. The limit on the
// scripts' heap does not cover buffers, images or the document.
const maxRendererMemory = 1536 << 20

// watchMemory ends renderers that grow too large, until the browser ends. Their tabs then count as crashed.
func (b *browser) watchMemory() {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-b.ctx.Done():
			return
		case <-ticker.C:
		}
		for _, pid := range b.processes("renderer") {
			if privateMemory(pid) <= maxRendererMemory {
				continue
			}
			if process, err := os.FindProcess(pid); err == nil {
				_ = process.Kill() // it may have just ended
			}
		}
	}
}

// processes returns the IDs of the browser's processes of one type.
func (b *browser) processes(processType string) (pids []int) {
	all, _ := chromedp.CallBrowser(b.ctx, systeminfo.GetProcessInfo, cdp.Empty{}) // a dead browser has none
	for _, info := range all.ProcessInfo {
		// A browser in a container of its own may number its processes differently.
		if info.Type == processType && b.owns(int(info.ID)) {
			pids = append(pids, int(info.ID))
		}
	}
	return pids
}

func (b *browser) owns(pid int) bool {
	return isInGroup(pid, chromedp.FromContext(b.ctx).Browser.Process().Pid)
}
