package browse

import (
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/archive/browse/internal/textdiff"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

type comparePage struct {
	URL      string
	From, To comparedCapture
	textdiff.Comparison
	SameBytes bool
}

type comparedCapture struct {
	*moment
	// Problem is why its text is not all there.
	Problem      string
	text, digest string
}

func (v *visit) compare() (err error) {
	if v.r.FormValue("url") == "" || v.r.FormValue("from") == "" || v.r.FormValue("to") == "" {
		return badRequest("Choose two captures to compare, as in /compare?url=example.org&from=2005&to=2006.")
	}
	var p comparePage
	for _, side := range []struct {
		parameter string
		capture   *comparedCapture
	}{{"from", &p.From}, {"to", &p.To}} {
		w, err := parseWish(v.r.FormValue(side.parameter) + "id_/" + v.r.FormValue("url"))
		if err != nil {
			return err
		}
		p.URL = w.URL.String()
		if *side.capture, err = v.textAt(w); err != nil {
			return v.absent(w, err)
		}
	}
	p.Comparison, p.SameBytes = textdiff.Compare(p.From.text, p.To.text), p.From.digest == p.To.digest
	return render(v, http.StatusOK, "compare", p)
}

func (v *visit) textAt(w wish) (c comparedCapture, err error) {
	found, err := v.finder.Nearest(v.ctx, w.Wish)
	if err != nil {
		return c, err
	}
	defer found.Close()
	d, err := v.extractor.Of(v.ctx, found.Entry)
	c = comparedCapture{momentOf(found.Entry, found.Next), d.Problem, strings.TrimSpace(d.Title + "\n" + d.Text), found.Original.Digest}
	if source := sourceOf(found); !d.IsProse && source != "" {
		c.text = source
	}
	return c, err
}

// sourceOf returns the beginning of a style sheet or the like, and "" for what is not text.
func sourceOf(found *replay.Found) string {
	content, err := found.Content()
	if err != nil {
		return ""
	}
	source, _ := io.ReadAll(io.LimitReader(content, extract.MaxText)) // extracting it has reported any damage
	if source = charsets.WholeRunes(source); !utf8.Valid(source) {
		return ""
	}
	return string(source)
}
