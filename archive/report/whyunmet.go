package report

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// This file has what Why knows beside a URL's own lines of the log.

// held tells of the URL's imported captures, and of any others if the log has no line of it.
func (e *explanation) held(ctx context.Context, u *url.URL, isLogged bool) error {
	files, err := e.archive.Captures.Files(ctx)
	if err != nil {
		return err
	}
	isImported := map[string]bool{}
	for _, file := range files {
		isImported[file.Name] = file.Imported
	}
	var latest captures.Entry
	count := 0
	for entry, err := range e.archive.Captures.Entries(ctx, captures.Selection{URL: u.String()}) {
		if err != nil {
			return err
		}
		if entry.Kind.HasPayload() && (isImported[entry.WARC] || !isLogged) {
			latest = entry
			count++
		}
	}
	if count == 0 {
		return nil
	}
	day := latest.Time.UTC().Format(time.DateOnly)
	if isImported[latest.WARC] {
		e.say("It was imported into the collection %s: a capture of %s is in warcs/%s.", latest.Collection, day, latest.WARC)
	} else {
		e.say("The collection %s has a capture of %s, as %s, in warcs/%s.", latest.Collection, day, latest.URL, latest.WARC)
	}
	if count > 1 {
		e.say("That is the latest of %d.", count)
	}
	return nil
}

// orders tells of those that keep every harvest away from the URL.
func (e *explanation) orders(ctx context.Context, u *url.URL) error {
	orders, err := e.archive.Orders.InForce(ctx)
	sites := slices.Collect(weburl.Suffixes(u.Hostname()))
	for _, o := range orders {
		if o.Site != "" && !slices.Contains(sites, o.Site) {
			continue
		}
		day := o.Time.Format(time.DateOnly)
		switch {
		case o.Kind == control.OrderBlock:
			e.say("%s is blocked by order %d, since %s: %s", o.Site, o.ID, day, o.Reason)
		case o.Kind == control.OrderTrap && matches(o.Value, u):
			e.say("It matches the trap pattern of order %d, since %s: %s", o.ID, day, o.Reason)
		}
	}
	return err
}

func matches(pattern string, u *url.URL) bool {
	isMatch, _ := regexp.MatchString(pattern, u.String()) // it was checked when the order was given
	return isMatch
}

// frontPage explains a URL that was never met by what kept the harvest from its site, if anything did.
func (e *explanation) frontPage(ctx context.Context, u *url.URL) error {
	address, harvests, err := e.find(ctx, u.Host)
	if len(harvests) == 0 {
		return err
	}
	lines, err := e.archive.Log.EntriesOf(ctx, harvests[0], address)
	line := crawllog.Decisive(lines)
	if line.Fate == crawllog.FateFailed || line.Fate == crawllog.FateLeftOut || line.Fate == crawllog.FateOutstanding {
		e.say("No harvest found it. In harvest %d, its front page %s was %s", harvests[0], address, e.fateOf(line))
	}
	return err
}

func errNeverMet(address string) error {
	return fmt.Errorf("the log does not have %s: it was not a seed, and no captured page links to it; try sheaf why on a page that should link to it", address)
}
