package browsertest

import (
	"context"
	"sync"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A Download is a file that the browser has saved.
type Download struct {
	// Name is the file name that a reader would get.
	Name    string
	URL     string
	Content string
}

// downloads follows those of a whole browser. Each is saved in dir under its GUID.
type downloads struct {
	dir string

	mu       sync.Mutex
	begun    map[string]Download
	finished []string
}

func (d *downloads) watch(tab context.Context) error {
	d.begun = map[string]Download{}
	if err := chromedp.ListenBrowser(tab, d.note); err != nil {
		return err
	}
	_, err := chromedp.CallBrowser(tab, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior:      cdpbrowser.SetDownloadBehaviorBehaviorAllowAndName,
		DownloadPath:  d.dir,
		EventsEnabled: new(true),
	})
	return err
}

func (d *downloads) note(event any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch event := event.(type) {
	case *cdpbrowser.EventDownloadWillBegin:
		d.begun[event.GUID] = Download{Name: event.SuggestedFilename, URL: event.URL}
	case *cdpbrowser.EventDownloadProgress:
		if event.State == cdpbrowser.DownloadProgressStateCompleted {
			d.finished = append(d.finished, event.GUID)
		}
	}
}

// next takes the oldest finished download. Its guid is empty if there is none.
func (d *downloads) next() (guid string, download Download) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.finished) == 0 {
		return "", Download{}
	}
	guid = d.finished[0]
	d.finished = d.finished[1:]
	return guid, d.begun[guid]
}

// AwaitDownload waits until a download of any tab has finished, and returns each only once.
func (w *Watched) AwaitDownload() Download {
	w.tb.Helper()
	var guid string
	var download Download
	testkit.Eventually(w.tb, func() string {
		guid, download = w.browser.downloads.next()
		if guid == "" {
			return "no download has finished"
		}
		return ""
	})
	download.Content = testkit.ReadFile(w.tb, w.browser.downloads.dir, guid)
	return download
}
