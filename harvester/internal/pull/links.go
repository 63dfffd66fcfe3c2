package pull

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A cluster's database cannot index a longer entry.
const maxLinkEntry = 2500

// A Link is a file or page that a record names, or to which a listed resource redirects.
type Link struct {
	URL *url.URL
	// Via is the URL under which that record or resource is stored.
	Via string
	// since is the time after which a capture of the URL is current.
	since time.Time
}

func (l Link) encode() string { return fmt.Sprintf("%s %d %s", l.URL, l.since.UnixMicro(), l.Via) }

func decodeLink(entry string) (_ Link, isValid bool) {
	address, rest, _ := strings.Cut(entry, " ")
	since, via, _ := strings.Cut(rest, " ")
	u, urlErr := url.Parse(address)
	micros, err := strconv.ParseInt(since, 10, 64)
	return Link{URL: u, Via: via, since: time.UnixMicro(micros)}, urlErr == nil && err == nil
}

// pendingLinks keeps an endpoint's links among the archive's pending items, until
// a later harvest finds that they have been captured. The crawl's queue would not
// do: it is committed after the archive, and forgets what has failed.
type pendingLinks struct {
	archive  *archivestore.Writer
	endpoint string
}

func (p pendingLinks) key() string { return p.endpoint + "##links" }

// add must be called before the record is stored, so that no commit has only the record.
func (p pendingLinks) add(reference, via string, since time.Time) {
	base, err := url.Parse(via)
	if err != nil {
		return
	}
	u, err := weburl.Resolve(base, reference)
	if err != nil {
		return
	}
	entry := Link{URL: u, Via: via, since: since}.encode()
	if len(entry) <= maxLinkEntry {
		p.archive.Pulls.MarkPending(p.key(), entry, nil)
	}
}

// isDone reports whether a link needs no request. A capture by the current harvest
// does not count, since its own links may have been lost in a crash.
func (p pendingLinks) isDone(ctx context.Context, link Link, harvestBegan time.Time) (bool, error) {
	listed, err := p.archive.Pulls.StoredItem(ctx, p.endpoint, link.URL.String())
	if err != nil {
		return false, err
	}
	if listed != nil && !listed.Deleted && listed.URL == link.URL.String() {
		return true, nil
	}
	latest, _ := p.archive.Captures.LatestCapture(ctx, link.URL.String()) // a damaged capture is made again
	if latest == nil || latest.Status >= http.StatusInternalServerError || latest.Status == http.StatusTooManyRequests {
		return false, nil
	}
	return latest.Time.After(link.since) && latest.Time.Before(harvestBegan), nil
}

// Links calls use for each link of this or an earlier pull that has yet to be
// captured. It sees only what has been committed.
func (p *Pull) Links(ctx context.Context, harvestBegan time.Time, use func(Link)) error {
	pending := pendingLinks{archive: p.Archive, endpoint: p.Endpoint.URL()}
	after := ""
	for {
		entries, err := p.Archive.Pulls.Pending(ctx, pending.key(), "", after)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			after = entry
			link, isValid := decodeLink(entry)
			if !isValid {
				continue
			}
			isDone, err := pending.isDone(ctx, link, harvestBegan)
			if err != nil {
				return err
			}
			if isDone {
				p.Archive.Pulls.MarkSeen(pending.key(), entry)
			} else {
				use(link)
			}
		}
		if err := p.Archive.Checkpoint(ctx); err != nil {
			return err
		}
	}
}

// KeepPending has later pulls of an endpoint ask again for a file that a record's landing page links to.
func KeepPending(archive *archivestore.Writer, endpoint, file, landingPage string) {
	pendingLinks{archive: archive, endpoint: endpoint}.add(file, landingPage, time.Now())
}
