package review

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/reviews"
)

// missingIn returns the requests that the site would have answered, and replay cannot.
func (r *reviewer) missingIn(ctx context.Context, s subject, visited *session) (missing []reviews.Missing, err error) {
	hasUnknown, err := r.nameUnnamed(ctx, s, visited)
	if err != nil {
		return nil, err
	}
	if hasUnknown {
		missing = append(missing, reviews.Missing{
			URL: reviews.UnknownURL, Method: http.MethodGet, Reason: "a script sent a request to a host that is not archived, and whose name is too long for replay to identify",
		})
	}
	listed := map[string]bool{}
	for _, l := range visited.lookups {
		address := l.url.String()
		if l.isOptional || listed[address] {
			continue
		}
		reason, err := r.whyMissing(ctx, l)
		if err != nil {
			return nil, err
		}
		if reason != "" {
			listed[address] = true
			missing = append(missing, reviews.Missing{URL: address, Method: l.method, Reason: reason})
		}
	}
	slices.SortFunc(missing, func(a, b reviews.Missing) int { return strings.Compare(a.URL, b.URL) })
	return missing, nil
}

// whyMissing returns "" for a request that is not missing.
func (r *reviewer) whyMissing(ctx context.Context, l lookup) (string, error) {
	if reason, isSettled := whyMissingByReplay(l); isSettled {
		return reason, nil
	}
	isBeacon, err := r.isBeacon(ctx, l.url)
	if isBeacon || err != nil {
		return "", err
	}
	line, err := r.latestFate(ctx, l.url.String())
	switch {
	case err != nil || line.Status >= http.StatusBadRequest:
		return "", err
	case line.Fate == "":
		return "no harvest has requested it", nil
	case line.Reason == "":
		return "its fate in the log is " + string(line.Fate), nil
	}
	return fmt.Sprintf("%s: %s", strings.ReplaceAll(string(line.Fate), "-", " "), line.Reason), nil
}

// whyMissingByReplay settles all but a GET of which the archive has no capture.
func whyMissingByReplay(l lookup) (reason string, isSettled bool) {
	switch {
	case l.found != nil && l.found.Kind == archive.KindTruncated:
		return "its capture is truncated", true
	case l.found != nil || l.absence.Closed || l.absence.Gone != nil:
		return "", true
	case l.absence.Damaged != nil:
		return "its record is damaged", true
	case l.absence.Unreadable != nil:
		return "it is a revisit whose original is not in the archive", true
	case l.method == http.MethodPost:
		return "the archive has no POST with this body", true
	}
	return "", false
}

// latestFate returns a zero entry for a URL that has none.
func (r *reviewer) latestFate(ctx context.Context, address string) (crawllog.Entry, error) {
	log := archivestore.Of(r.archive).Log
	harvests, err := log.HarvestsOf(ctx, address)
	if err != nil {
		return crawllog.Entry{}, err
	}
	for _, harvest := range harvests {
		lines, err := log.EntriesOf(ctx, harvest, address)
		if err != nil {
			return crawllog.Entry{}, err
		}
		for _, line := range slices.Backward(lines) {
			if line.Fate.IsFinal() {
				return line, nil
			}
		}
	}
	return crawllog.Entry{}, nil
}

// isBeacon reports whether a URL, with another query, was answered with nothing or with one
// pixel. Such a request only counts visitors, and has a new query each time.
func (r *reviewer) isBeacon(ctx context.Context, u *url.URL) (bool, error) {
	const largestPixel = 100
	path, _, hasQuery := strings.Cut(u.String(), "?")
	if !hasQuery {
		return false, nil
	}
	looks := 0
	for e, err := range r.archive.Entries(ctx, archive.Selection{URL: path, Match: archive.MatchPrefix}) {
		const mostLooks = 200
		looks++
		if err != nil || looks > mostLooks {
			return false, err
		}
		if !strings.HasPrefix(e.URL, path+"?") || !e.Kind.HasPayload() {
			continue
		}
		isPixel := e.Status == http.StatusOK && strings.HasPrefix(e.MIME, "image/") && r.isSmallerThan(ctx, e, largestPixel)
		return e.Status == http.StatusNoContent || isPixel, nil
	}
	return false, nil
}

func (r *reviewer) isSmallerThan(ctx context.Context, e archive.Entry, size int64) bool {
	response, err := r.archive.Response(ctx, e)
	if err != nil {
		return false
	}
	defer response.Close()
	content, err := response.Content()
	if err != nil {
		return false
	}
	read, err := io.Copy(io.Discard, io.LimitReader(content, size))
	return err == nil && read < size
}

// nameUnnamed makes lookups of the requests to hosts that replay knows only by a hash of their
// names, where the page's markup or style sheets name them. It reports whether any are left.
func (r *reviewer) nameUnnamed(ctx context.Context, s subject, visited *session) (hasUnknown bool, err error) {
	if len(visited.unnamed) == 0 {
		return false, nil
	}
	named, err := r.namedEmbeds(ctx, s)
	if err != nil {
		return false, err
	}
	for _, request := range visited.unnamed {
		name, _ := replayhost.Parse(strings.TrimSuffix(request.Host, "."+replayDomain)) // replay has read it
		at := slices.IndexFunc(named, func(embed *url.URL) bool { return name.Match(embed) != nil })
		if at < 0 {
			hasUnknown = true
			continue
		}
		original := *request
		site := name.Match(named[at])
		original.Scheme = site.Scheme
		original.Host = site.Host
		visited.lookups = append(visited.lookups, lookup{url: &original, method: http.MethodGet, absence: &replay.Absence{}})
	}
	return hasUnknown, nil
}

// namedEmbeds returns URLs that the page names and the archive lacks, and those that its capture loaded.
func (r *reviewer) namedEmbeds(ctx context.Context, s subject) ([]*url.URL, error) {
	u, err := replay.ParseURL(s.capture.URL)
	if err != nil {
		return nil, err
	}
	finder := replay.Finder{Archive: r.archive}
	page, err := finder.Nearest(ctx, replay.Wish{URL: u, When: timestamp.Instant(s.capture.Time), Literal: true})
	if replay.AbsenceIn(err) != nil {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer page.Close()
	embeds, err := finder.Embeds(ctx, page)
	sources, _ := archivestore.Of(r.archive).Captures.Sources(s.view.PageInfo) // examine reports damage
	for _, source := range sources {
		if loaded, err := replay.ParseURL(source.URL); err == nil {
			embeds.Missing = append(embeds.Missing, loaded)
		}
	}
	return embeds.Missing, err
}
