package replay

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// More of a page's embeds are not looked up.
const maxEmbeds = 400

// Embeds is what a page and its style sheets name as parts of it. Closed URLs are
// in none of its lists, and are not counted.
type Embeds struct {
	Checked     int
	Missing     []*url.URL
	Damaged     []*url.URL
	Approximate []ApproximateEmbed
	// More says that not all were checked.
	More bool
}

// An ApproximateEmbed is answered with a capture that is not exactly the page's own.
type ApproximateEmbed struct {
	URL           *url.URL
	Approximation Approximation
}

// Embeds looks each up as the page's own request for it would. What scripts load is not seen.
func (f Finder) Embeds(ctx context.Context, page *Found) (Embeds, error) {
	survey := embedSurvey{finder: f, when: timestamp.Instant(page.Time), seen: map[string]bool{}}
	survey.enqueue(embedsOf(page))
	for range maxEmbeds {
		if len(survey.queue) == 0 {
			break
		}
		next := survey.queue[0]
		survey.queue = survey.queue[1:]
		if err := survey.check(ctx, next); err != nil {
			return survey.result, err
		}
	}
	survey.result.More = len(survey.queue) > 0
	return survey.result, nil
}

// An embedSurvey goes through the embeds of one page.
type embedSurvey struct {
	finder Finder
	when   timestamp.Period
	queue  []*url.URL
	seen   map[string]bool
	result Embeds
}

func (s *embedSurvey) enqueue(embeds []*url.URL) {
	for _, embed := range embeds {
		if !s.seen[embed.String()] && s.finder.closure(embed) == nil {
			s.seen[embed.String()] = true
			s.queue = append(s.queue, embed)
		}
	}
}

// check counts one embed, and queues those of a style sheet.
func (s *embedSurvey) check(ctx context.Context, embed *url.URL) error {
	found, err := s.follow(ctx, embed)
	if absence := AbsenceIn(err); absence != nil {
		s.countAbsent(embed, absence)
		return nil
	}
	if err != nil {
		return err
	}
	defer found.Close()
	s.result.Checked++
	if found.Response.Status >= http.StatusMultipleChoices {
		s.result.Missing = append(s.result.Missing, embed)
		return nil
	}
	if found.Approximation != "" {
		s.result.Approximate = append(s.result.Approximate, ApproximateEmbed{embed, found.Approximation})
	}
	if format.Essence(found.Header.Get("Content-Type")) == "text/css" {
		s.enqueue(embedsOf(found))
	}
	return nil
}

func (s *embedSurvey) countAbsent(embed *url.URL, absence *Absence) {
	if absence.Closed {
		return
	}
	s.result.Checked++
	if absence.Damaged != nil {
		s.result.Damaged = append(s.result.Damaged, embed)
	} else {
		s.result.Missing = append(s.result.Missing, embed)
	}
}

// follow returns the capture at the end of an embed's redirects, with the first
// approximation on the way there.
func (s *embedSurvey) follow(ctx context.Context, u *url.URL) (*Found, error) {
	var approximation Approximation
	for redirects := 0; ; redirects++ {
		found, err := s.finder.Nearest(ctx, Wish{URL: u, When: s.when, Embed: true})
		if err != nil {
			return nil, err
		}
		approximation = cmp.Or(approximation, found.Approximation)
		u = links.Location(u, found.Response.Status, found.Header)
		if u == nil || redirects == maxRedirects {
			found.Approximation = approximation
			return found, nil
		}
		found.discard()
	}
}

func embedsOf(found *Found) (embeds []*url.URL) {
	mime := format.Essence(found.Header.Get("Content-Type"))
	base, err := ParseURL(found.URL)
	if err != nil || !format.IsHTML(mime) && mime != "text/css" {
		return nil
	}
	content, err := found.Content()
	if err != nil {
		return nil
	}
	for _, link := range links.Extract(links.Document{URL: base, Status: http.StatusOK, Header: http.Header{"Content-Type": {found.Header.Get("Content-Type")}}, Body: content}).Links {
		if link.Kind == links.Embed {
			embeds = append(embeds, link.URL)
		}
	}
	return embeds
}
