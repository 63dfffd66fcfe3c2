package browse

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/archive/report"
)

// formats serves the profile of a collection or of the whole archive, or after a slash a
// list of files that its counts lead to.
func (v *visit) formats(path string) error {
	name, _, _ := strings.Cut(path, "?")
	query := v.r.URL.Query()
	request := report.Request{
		Name: cmp.Or(name, report.Formats), Format: report.HTML, Collection: query.Get("collection"), PUID: query.Get("puid"),
		Closed: v.finder.Closed, Links: "/formats/",
		CaptureLink: func(e archive.Entry) string { return "/capture/" + timestamp.Precise(e.Time) + "/" + addressOf(e) },
	}
	if !report.IsOfFiles(request.Name) {
		return refusal{http.StatusNotFound, "There is no such list of files."}
	}
	if request.Validate() != nil {
		return refusal{http.StatusBadRequest, "That is not a PUID by which this list can be narrowed."}
	}
	// Each reads the index of a whole collection, so they take turns and leave the rest to replay.
	v.profiling.Lock()
	var page bytes.Buffer
	err := report.Write(v.ctx, &page, v.archive, request)
	v.profiling.Unlock()
	if errors.Is(err, report.ErrNoCollection) {
		return refusal{http.StatusNotFound, "The archive has no such collection. The home page lists them."}
	}
	if err != nil {
		return err
	}
	v.sendPage(http.StatusOK, reportPolicy, page.Bytes())
	return nil
}
