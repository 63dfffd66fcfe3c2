package discovery

import (
	"encoding/binary"
	"net/http"
	"net/url"
	"slices"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// How many dated pages of a host may repeat another's text before it is taken
// to have an endless calendar.
const maxBlankPages = 100

// A Router takes what is found.
type Router interface{ Route(route.Message) }

// Facts remember what has happened once.
type Facts interface {
	Record(frontier.Fact) (isNew bool)
}

// Counters count the signs of a trap on each origin.
type Counters interface {
	BlankPages(origin string) frontier.Counter
	RepeatedLinkSets(origin string, sum uint32) frontier.Counter
}

// Policy says whether a page's nofollow is obeyed.
type Policy interface {
	ObeysNoFollow(page *url.URL, tags robots.Tags, isEmbed bool) bool
}

// Log takes the fate of a redirect that is not followed.
type Log interface{ Replace(crawllog.Entry) }

// A Follower routes the links of pages. Call it inside an update.
type Follower struct {
	Router   Router
	Facts    Facts
	Counters Counters
	Policy   Policy
	Log      Log
	// Observers are shown every link.
	Observers []func(from *url.URL, link links.Link)
}

// Follow routes each link of a job's page.
func (f *Follower) Follow(j *job.Job, page *Page) {
	template := f.linkFrom(j, page)
	linkSum := descendingSum(j.Target, page.Links)
	template.From.IsSoft404 = page.Status == http.StatusOK && f.isSoft404(j, linkSum)
	template.From.IsEmbed = j.Part
	noFollow := page.Tags.General.And(page.Tags.Named).NoFollow
	obeysNoFollow := f.Policy.ObeysNoFollow(j.Target, page.Tags, j.IsEmbedded())
	location := links.Location(j.Target, page.Status, page.Header)

	var link route.Link // one for all, since a page may have thousands
	for _, found := range page.Links {
		for _, observe := range f.Observers {
			observe(j.Target, found)
		}
		link = template
		link.URL = found.URL
		link.Entry.Trail = j.Follow(found)
		isRedirect := found.Kind == links.Redirect
		if isRedirect && location != nil && *found.URL == *location {
			link.Entry.CookieSet = j.CookieSet || page.setsCookie
			f.followLocation(j, &link)
			continue
		}
		if isRedirect {
			f.followRedirect(j, &link)
			continue
		}
		link.Entry.IsSpeculative = found.Kind == links.Guess && !found.IsImport
		if linkSum != 0 && weburl.Descent(j.Target, found.URL) != "" {
			link.Entry.ViaLinks = linkSum
		}
		if link.Entry.Part {
			link.Entry.ImportPrefixes = page.importPrefixes
		} else {
			link.NoFollow = noFollow
			link.ObeysNoFollow = obeysNoFollow
		}
		f.Router.Route(&link)
	}
}

// linkFrom returns what all links of a page have in common, with the signs of a trap.
func (f *Follower) linkFrom(j *job.Job, page *Page) route.Link {
	entry := job.Entry{Via: j.URL, ViaSum: binary.BigEndian.Uint32(page.SHA256[:]), ViaUnchanged: page.IsUnchanged, RecordOf: j.RecordOf}
	if entry.ViaSum == j.ViaSum && page.Status == http.StatusOK {
		entry.Echoes = j.Echoes + 1
	}
	return route.Link{Entry: entry, From: scope.Source{URL: j.Target, Echoes: entry.Echoes, BlankCalendar: f.isBlankCalendar(j, page)}}
}

func (f *Follower) isBlankCalendar(j *job.Job, page *Page) bool {
	if page.textSum == 0 || len(page.Links) == 0 {
		return false
	}
	origin := weburl.Origin(j.Target)
	if f.Facts.Record(frontier.PageTextSeen(origin, page.textSum)) {
		return false
	}
	return f.Counters.BlankPages(origin).Add(1) > maxBlankPages
}

func (f *Follower) followRedirect(j *job.Job, link *route.Link) {
	if j.Seed {
		f.Router.Route(route.SeedMoved{From: j.Target, To: link.URL})
	}
	f.Router.Route(link)
}

// followLocation follows an HTTP redirect. A chain may come back to a URL once, if
// it has set a cookie or changed the URL's spelling, as sites do that begin a session.
func (f *Follower) followLocation(j *job.Job, link *route.Link) {
	chain := append(slices.Clone(j.Redirects), j.Key)
	link.Entry.Redirects = chain
	link.Entry.IsGuess = j.IsGuess
	link.Entry.IsSpeculative = j.IsOnlyGuessed()
	link.Entry.ImportPrefixes = j.ImportPrefixes

	key := job.KeyOf(link.URL)
	first := slices.Index(chain, key)
	if first < 0 {
		f.followRedirect(j, link)
		return
	}
	link.Entry.URL = link.URL.String()
	isFirstReturn := !slices.Contains(chain[first+1:], key)
	isRespelled := key == j.Key && link.Entry.URL != j.URL
	if isFirstReturn && (link.Entry.CookieSet || isRespelled) {
		f.refetch(j, link)
		return
	}
	loop := scope.Trap("it is part of a redirect loop", weburl.Shape(link.URL))
	f.Log.Replace(job.Rejected(link.Entry.LogEntry(), loop))
}

func (f *Follower) refetch(j *job.Job, link *route.Link) {
	entry := link.Entry
	entry.IsRefetch = true
	entry.Rule = j.Rule
	if j.Rule == crawllog.RuleSeed || j.Rule == crawllog.RuleVariant {
		entry.Rule = scope.RuleSeedRedirect
	}
	f.Facts.Record(frontier.SpellingSeen(weburl.Origin(link.URL), entry.URL))
	f.Router.Route(route.Enqueue{URL: link.URL, Entry: entry})
}
