package crawl

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// PatchLetters posts the scope of the harvest to patch, and then what it missed.
func PatchLetters(ctx context.Context, a *archive.Archive, harvest int64, post func(Letter) error) error {
	err := errors.Join(
		forEach(a.Log(ctx, harvest, archive.ViewSeeds), func(seed archive.LogEntry) error { return postRoot(seed, post) }),
		forEach(a.HostNotes(ctx, harvest, archive.StandingNational), func(note archive.HostNote) error {
			if u, err := weburl.Parse("http://" + note.Host); err == nil {
				return post(letterAbout(letterNational, u))
			}
			return nil
		}),
		forEach(a.Stops(ctx, harvest), func(s archive.Stop) error {
			if s.Final {
				return post(Letter{Domain: s.Domain, Kind: letterSpent, Count: s.URLs, Bytes: s.Bytes})
			}
			return nil
		}))
	if err != nil {
		return err
	}
	return forEach(a.Log(ctx, harvest, archive.ViewMissed), func(line archive.LogEntry) error {
		// The others are a bad line of a seed list, or an endpoint's list.
		if u, err := weburl.Parse(line.URL); err == nil && !strings.HasSuffix(line.URL, restOfList) {
			return post(missedLetter(u, line))
		}
		return nil
	})
}

func postRoot(seed archive.LogEntry, post func(Letter) error) error {
	if u, err := weburl.Parse(seed.URL); err == nil {
		l := letterAbout(letterRoot, u)
		if isFront(u) && seed.Redirect == "" && seed.Fate.IsCaptured() {
			l.Text = seed.Digest
		}
		if to, err := weburl.Parse(seed.Redirect); err == nil {
			return errors.Join(post(l), post(movedLetter(l.URL, to)))
		}
		return post(l)
	}
	return nil
}

func forEach[T any](values iter.Seq2[T, error], use func(T) error) error {
	for value, err := range values {
		if err == nil {
			err = use(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func missedLetter(u *url.URL, line archive.LogEntry) Letter {
	l := letterAbout(letterMissed, u)
	l.Entry = entry{URL: l.URL, Via: line.Via, Rule: line.Rule, Trail: scope.Trail{Seed: true}}
	for _, hop := range []byte(strings.TrimPrefix(line.Hops, "+")) {
		l.Entry.Trail = l.Entry.Follow(links.Link{URL: u, Kind: links.Kind(hop)})
	}
	l.Entry.Missed = line.Cause != archive.CauseQuota || l.Entry.Part
	return l
}

// addRoot notes the front page, since its twin may be among what was missed.
func (c *Crawl) addRoot(u *url.URL, digest string) {
	c.Scope.AddSeed(u)
	if name := frontNote(scope.HostSite(u), digest); digest != "" && c.frontier.Note(name) == nil {
		c.frontier.SaveNote(name, []byte(weburl.Origin(u)))
	}
}

func (c *Crawl) addMissed(u *url.URL, e entry) {
	if e.Outside = 1; e.Seed || c.Scope.Contains(u) {
		e.Outside = 0
	}
	// A page that was over its domain's limit is taken only if that has been raised.
	if !e.Missed {
		if stop := c.stopAt(u); stop != nil && stop.Final || !c.Limits.hasSteps() && c.Limits.URLsPerHost+c.Limits.BytesPerDomain > 0 {
			return
		}
	}
	if key, _ := keyOf(u); c.frontier.Mark(key) == 0 {
		c.frontier.SetMark(key, markTaken|offer{entry: e}.marks()&^markHeld)
		c.push(u, e)
	}
}

// isPatched reports whether a patch crawl has no business with a link.
func (c *Crawl) isPatched(o offer) bool {
	if c.Patch == 0 {
		return false
	}
	met, captured, _ := c.archive.History(context.Background(), c.Patch, o.url.String()) // at worst it is fetched again
	return captured || met && !o.Part
}
