package browse

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
)

// The protocol is RFC 7089's pattern 2.1: a TimeGate apart from the original, that redirects.

const linkFormat = "application/link-format"

func httpDate(t time.Time) string { return t.UTC().Format(http.TimeFormat) }

func originalLink(address string) string { return "<" + address + `>; rel="original"` }

// mementoLinks writes the links to one archive.
type mementoLinks struct{ origin *url.URL }

func (m mementoLinks) timeGateLink(address string) string {
	return fmt.Sprintf(`<%s/web/%s>; rel="timegate"`, m.origin, address)
}

func (m mementoLinks) timeMapLink(address, rel string) string {
	return fmt.Sprintf(`<%s/web/timemap/link/%s>; rel="%s"; type="%s"`, m.origin, address, rel, linkFormat)
}

func (m mementoLinks) mementoLink(e archive.Entry, next *archive.Entry, rel string) string {
	return fmt.Sprintf(`<%s/web/%s/%s>; rel="%smemento"; datetime="%s"`, m.origin, stampOf(e, next), addressOf(e), rel, httpDate(e.Time))
}

func (v *visit) describeMemento(w wish, found *replay.Found) {
	v.describeEntry(w.URL, found.Entry, found.Previous, found.Next)
	stamp := stampOf(found.Entry, found.Next)
	if w.Literal {
		stamp += "id_"
	}
	v.w.Header().Set("Content-Location", fmt.Sprintf("%s/web/%s/%s", v.origin, stamp, addressOf(found.Entry)))
}

func (v *visit) describeEntry(original *url.URL, e archive.Entry, previous, next *archive.Entry) {
	address := original.String()
	all := []string{originalLink(address), v.links.timeGateLink(address), v.links.timeMapLink(address, "timemap"), v.links.mementoLink(e, next, "")}
	if previous != nil && previous.Kind.HasPayload() {
		all = append(all, v.links.mementoLink(*previous, &e, "prev "))
	}
	if next != nil && next.Kind.HasPayload() {
		all = append(all, v.links.mementoLink(*next, nil, "next "))
	}
	v.w.Header().Set("Link", strings.Join(all, ", "))
	v.w.Header().Set("Memento-Datetime", httpDate(e.Time))
}

func (v *visit) timeGate(target string) error {
	u, err := parseTarget(target)
	if err != nil {
		return err
	}
	v.w.Header().Set("Vary", "accept-datetime")
	v.w.Header().Set("Link", originalLink(u.String())+", "+v.links.timeMapLink(u.String(), "timemap"))
	wanted := time.Now()
	if text := v.r.Header.Get("Accept-Datetime"); text != "" {
		if wanted, err = time.Parse(http.TimeFormat, text); err != nil {
			return badRequest("Accept-Datetime %q is not a date as HTTP writes them, like Mon, 29 Aug 2005 11:10:00 GMT.", text)
		}
	}
	wanted = wanted.Truncate(time.Second)
	w := wish{Wish: replay.Wish{URL: u, When: timestamp.Period{First: wanted, Last: wanted.Add(time.Second - time.Microsecond)}}, stamp: timestamp.Format(wanted)}
	found, err := v.finder.Nearest(v.ctx, w.Wish)
	// A page that has gone still has its mementos, and the banner says that it went.
	if absence := replay.AbsenceIn(err); absence != nil && absence.Last != nil {
		return v.redirect("/web/" + stampOf(*absence.Last, absence.Gone) + "/" + addressOf(*absence.Last))
	} else if err != nil {
		return v.absent(w, err)
	}
	defer found.Close()
	address := addressOf(found.Entry)
	if found.Approximation != "" {
		address = u.String()
	}
	return v.redirect("/web/" + stampOf(found.Entry, found.Next) + "/" + address)
}
