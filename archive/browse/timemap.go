package browse

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
)

func (v *visit) timeMap(target string) error {
	u, err := parseTarget(target)
	if err != nil {
		return err
	}
	entries, err := v.finder.Timeline(v.ctx, u)
	entries = slices.DeleteFunc(entries, func(e archive.Entry) bool { return !e.Kind.HasPayload() })
	if err == nil && len(entries) == 0 {
		err = &replay.Absence{}
	}
	if err != nil {
		return v.absent(wish{Wish: replay.Wish{URL: u}}, err)
	}
	v.w.Header().Set("Content-Type", linkFormat)
	out, last := bufio.NewWriter(v.w), len(entries)-1
	fmt.Fprintf(out, "%s,\n%s; from=%q; until=%q,\n%s", originalLink(u.String()), v.timeMapLink(u.String(), "self"),
		httpDate(entries[0].Time), httpDate(entries[last].Time), v.timeGateLink(u.String()))
	for i, e := range entries {
		var rel string
		if i == 0 {
			rel = "first "
		}
		if i == last {
			rel += "last "
		}
		fmt.Fprint(out, ",\n", v.mementoLink(e, after(entries, i), rel))
	}
	fmt.Fprintln(out)
	_ = out.Flush() // the client has gone
	return nil
}

func after(entries []archive.Entry, i int) *archive.Entry {
	if i+1 == len(entries) {
		return nil
	}
	return &entries[i+1]
}
