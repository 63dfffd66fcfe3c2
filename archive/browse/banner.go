package browse

import (
	"net/http"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// A banner tells a reader that this is the archive, and what is on show.
type banner struct {
	URL, Stamp string
	// Capture is nil where Absent is not.
	Capture        *moment
	Absent         *explanation
	Collection     string
	Status         int
	Previous, Next *moment
	// Gone says that the page went after this capture.
	Gone         *departure
	Truncated    bool
	WithoutQuery bool
	// Captured is the capture's own URL.
	Captured string
	Embeds   replay.Embeds
}

func (v *visit) bannerOf(w wish, found *replay.Found) (b banner, err error) {
	b = banner{
		URL: w.URL.String(), Stamp: w.stamp, Capture: momentOf(found.Entry, found.Next), Collection: found.Collection, Status: found.Response.Status,
		Truncated: found.Original.Kind == archive.KindTruncated, WithoutQuery: found.Approximation == replay.WithoutQuery, Captured: addressOf(found.Entry),
	}
	if e := found.Previous; e != nil && e.Kind.HasPayload() {
		b.Previous = momentOf(*e, &found.Entry)
	}
	if e := found.Next; e != nil && replay.IsGone(*e) && !replay.IsGone(found.Entry) {
		b.Gone = v.departureOf(*e)
	} else if e != nil {
		b.Next = momentOf(*e, nil)
	}
	b.Embeds, err = v.finder.Embeds(v.ctx, found)
	return b, err
}

// bannerOnly is asked for when the frame has gone on to another page.
func (v *visit) bannerOnly(path string) error {
	w, err := parseWish(path)
	if err != nil {
		return err
	}
	b := banner{URL: w.URL.String(), Stamp: w.stamp}
	found, err := v.finder.Nearest(v.ctx, w.Wish)
	if absence := absenceIn(err); absence != nil {
		b.Absent, err = v.explain(w.URL, absence)
	} else if err == nil {
		defer found.Close()
		b, err = v.bannerOf(w, found)
	}
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "banner", b)
}

// plainBanner is ASCII, since it goes into a page of any character set.
func (v *visit) plainBanner(w wish, found *replay.Found) string {
	b, err := v.bannerOf(w, found)
	var out strings.Builder
	if err != nil || format.Essence(found.Header.Get("Content-Type")) == format.XHTML || v.pages.ExecuteTemplate(&out, "plain-banner", b) != nil {
		return ""
	}
	return asciiHTML(out.String())
}
