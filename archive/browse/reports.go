package browse

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/report"
)

const reportPolicy = "default-src 'none'; style-src 'unsafe-inline'"

// report serves all of a harvest's reports, or after a slash one that their counts lead to.
func (v *visit) report(path string) error {
	id, name, _ := strings.Cut(path, "/")
	all, err := v.harvests()
	if err != nil {
		return err
	}
	at := slices.IndexFunc(all, func(h harvest) bool { return strconv.FormatInt(h.Harvest, 10) == id })
	if at < 0 {
		return refusal{http.StatusNotFound, "The archive has no such harvest. The home page lists them."}
	}
	// Other reports, such as that of closures, are not for readers.
	if !slices.Contains([]string{"", "failed", "left-out", "seeds", "variants", "invalid-hosts"}, name) {
		return refusal{http.StatusNotFound, "The harvest has no such report here."}
	}
	query := v.r.URL.Query()
	request := report.Request{
		Name: name, Format: report.HTML, Harvest: all[at].Harvest, Host: query.Get("host"), Fate: query.Get("fate"),
		Closed: v.finder.Closed, Links: "/reports/" + id + "/",
	}
	if v.namesClosed(request.Host) {
		return refusal{http.StatusForbidden, "That site is closed."}
	}
	if request.Validate() != nil {
		return refusal{http.StatusBadRequest, "This report cannot be filtered by that host or fate."}
	}
	var page bytes.Buffer
	if err := report.Write(v.ctx, &page, v.archive, request); err != nil {
		return err
	}
	v.sendPage(http.StatusOK, reportPolicy, page.Bytes())
	return nil
}
