package patch

import (
	"context"
	"hash/crc64"
	"net/http"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/reviews"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// ruleReview is why a URL was taken, in the crawl log.
const ruleReview = "review"

// SendReviewed sends what reviews have found missing from the pages of the earlier harvest.
func SendReviewed(ctx context.Context, archive *archivestore.Archive, harvest int64, send func(route.Message) error) error {
	reviewed, err := reviews.FindHarvest(ctx, archive, harvest)
	if err != nil {
		return err
	}
	return sendEach(reviewed.Incomplete(ctx), missingFrom, send)
}

func missingFrom(page reviews.Page) (messages []route.Message) {
	needsBrowser := false
	for _, missing := range page.Missing {
		// Only the page itself can make a POST, or name an unknown host.
		if missing.Method != http.MethodGet || missing.URL == reviews.UnknownURL {
			needsBrowser = true
			continue
		}
		line := crawllog.Entry{URL: missing.URL, Via: page.Document(), Hops: string(rune(links.Embed)), Rule: ruleReview}
		messages = append(messages, missed(line)...)
	}
	u, err := weburl.Parse(page.Document())
	if !needsBrowser || err != nil {
		return messages
	}
	// With a template of its own, the page is not skipped for being like another.
	template := crc64.Checksum([]byte(page.URL), crc64.MakeTable(crc64.ISO))
	entry := job.Entry{Kind: job.Render, URL: page.URL, Rule: ruleReview, Page: job.Page{Template: template, IsShell: true}}
	return append(messages, route.Missed{URL: u, Entry: entry})
}

// reopen queues a captured page for the browser.
func (p *Patch) reopen(m route.Missed) {
	if p.MayRender && p.Seen.Record(frontier.RenderQueued(weburl.Origin(m.URL), m.Entry.URL)) {
		p.Router.Route(route.Enqueue(m))
	}
}
