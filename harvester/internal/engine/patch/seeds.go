package patch

import (
	"context"
	"iter"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/endpoint"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Log is the crawl log of earlier harvests.
type Log interface {
	Entries(ctx context.Context, harvest int64, view crawllog.View) iter.Seq2[crawllog.Entry, error]
	HostNotes(ctx context.Context, harvest int64, standing crawllog.Standing) iter.Seq2[crawllog.HostNote, error]
	Stops(ctx context.Context, harvest int64) iter.Seq2[crawllog.Stop, error]
}

// SendSeeds sends what a patch crawl begins with: the scope and the quotas of the
// earlier harvest, and then what it missed.
func SendSeeds(ctx context.Context, log Log, harvest int64, send func(route.Message) error) error {
	if err := sendEach(log.Entries(ctx, harvest, crawllog.ViewSeedsAndVariants), formerSeed, send); err != nil {
		return err
	}
	if err := sendEach(log.HostNotes(ctx, harvest, crawllog.StandingNational), nationalHost, send); err != nil {
		return err
	}
	if err := sendEach(log.Stops(ctx, harvest), formerUsage, send); err != nil {
		return err
	}
	return sendEach(log.Entries(ctx, harvest, crawllog.ViewMissed), missed, send)
}

func sendEach[Row any](rows iter.Seq2[Row, error], messagesOf func(Row) []route.Message, send func(route.Message) error) error {
	for row, err := range rows {
		if err != nil {
			return err
		}
		for _, m := range messagesOf(row) {
			if err := send(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func formerSeed(entry crawllog.Entry) []route.Message {
	u, err := weburl.Parse(entry.URL)
	if err != nil {
		return nil
	}
	seed := route.FormerSeed{URL: u}
	if job.IsFrontPage(u) && entry.Redirect == "" && entry.Fate.IsCaptured() {
		seed.FrontDigest = entry.Digest
	}
	if to, err := weburl.Parse(entry.Redirect); err == nil {
		return []route.Message{seed, route.SeedMoved{From: u, To: to}}
	}
	return []route.Message{seed}
}

func nationalHost(note crawllog.HostNote) []route.Message {
	u, err := weburl.Parse("http://" + note.Host)
	if err != nil {
		return nil
	}
	return []route.Message{route.NationalHost{URL: u}}
}

func formerUsage(stop crawllog.Stop) []route.Message {
	if !stop.Final {
		return nil
	}
	return []route.Message{route.FormerUsage{Name: stop.Domain, URLs: stop.URLs, Bytes: stop.Bytes}}
}

func missed(line crawllog.Entry) []route.Message {
	u, err := weburl.Parse(line.URL)
	// These are a bad line of a seed list, and an endpoint's list.
	if err != nil || strings.HasSuffix(line.URL, endpoint.ListSuffix) {
		return nil
	}
	entry := job.Entry{URL: u.String(), Via: line.Via, Rule: line.Rule, IsVariant: line.Rule == crawllog.RuleVariant, Trail: scope.Trail{Seed: true}}
	for _, hop := range []byte(strings.TrimPrefix(line.Hops, "+")) {
		entry.Trail = entry.Follow(links.Link{URL: u, Kind: links.Kind(hop)})
	}
	entry.WasMissed = line.Cause != crawllog.CauseQuota || entry.Part
	return []route.Message{route.Missed{URL: u, Entry: entry}}
}
