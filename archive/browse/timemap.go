package browse

import (
	"bufio"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

func (v *visit) timeMap(target string) error {
	u, err := parseTarget(target)
	if err != nil {
		return err
	}
	if err := v.sendTimeMap(u); err != nil {
		return v.absent(wish{Wish: replay.Wish{URL: u}}, err)
	}
	return nil
}

func isMemento(e archive.Entry) bool { return e.Kind.HasPayload() }

// sendTimeMap writes each memento as it is read. It returns an error only before it has begun.
func (v *visit) sendTimeMap(u *url.URL) error {
	timeline, err := v.finder.Timeline(v.ctx, u)
	if err != nil {
		return err
	}
	first, err := timeline.Find(v.ctx, captures.Filter{}, isMemento)
	if err != nil {
		return err
	}
	last, err := timeline.Find(v.ctx, captures.Filter{Reverse: true}, isMemento)
	if err != nil {
		return err
	}
	if first == nil || last == nil {
		return &replay.Absence{}
	}

	v.w.Header().Set("Content-Type", linkFormat)
	out := bufio.NewWriter(v.w)
	address := u.String()
	fmt.Fprintf(out, "%s,\n%s; from=%q; until=%q,\n%s,\n", originalLink(address), v.links.timeMapLink(address, "self"),
		httpDate(first.Time), httpDate(last.Time), v.links.timeGateLink(address))

	// A memento waits for the next one, which decides how precise its timestamp must be.
	var waiting *archive.Entry
	rel := "first "
	// What is captured from now on is left out, so that from and until stay true.
	for e, err := range timeline.Entries(v.ctx, captures.Filter{From: first.Time, Until: last.Time}) {
		if err != nil {
			v.abort(err)
		}
		if !isMemento(e) {
			continue
		}
		if waiting != nil {
			if _, err := out.WriteString(v.links.mementoLink(*waiting, &e, rel) + ",\n"); err != nil {
				return nil // the client has gone
			}
			rel = ""
		}
		waiting = &e
	}
	if waiting != nil {
		fmt.Fprintln(out, v.links.mementoLink(*waiting, nil, rel+"last "))
	}
	_ = out.Flush() // the client has gone
	return nil
}
