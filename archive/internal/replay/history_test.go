package replay_test

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestHistory(t *testing.T) {
	same, changed, gone := page{Body: "one", Revisit: true}, page{Body: "two"}, page{Status: 404}
	tests := []struct {
		name string
		// later has one entry a year, from 2001. The capture is of 2000.
		later                 []page
		confirmed, gone, back int
	}{
		{"nothing", nil, 0, 0, 0},
		{"unchanged", []page{same, {Body: "one"}}, 2002, 0, 0},
		{"a 304", []page{same, {Status: 304, Revisit: true}}, 2002, 0, 0},
		{"changed and changed back", []page{same, changed, same}, 2001, 0, 0},
		{"an outage", []page{{Status: 503}, same}, 2002, 0, 0},
		{"gone after a change", []page{changed, gone, gone}, 0, 2002, 0},
		{"gone and back", []page{same, gone, {Status: 500}, same, gone}, 2001, 2002, 2004},
		{"a POST", []page{{Status: 404, Request: postForm("q=1")}, same}, 2002, 0, 0},
		{"another host with the same key", []page{{URL: "http://www2.a.test/", Status: 404}, same}, 2002, 0, 0},
	}
	year := func(e *archive.Entry) int {
		if e == nil {
			return 0
		}
		return e.Time.Year()
	}
	for _, tt := range tests {
		pages := []page{{URL: site + "/", At: "2000", Body: "one"}}
		for i, p := range tt.later {
			p.URL = cmp.Or(p.URL, site+"/")
			p.At = fmt.Sprint(2001 + i)
			pages = append(pages, p)
		}
		f := replay.Finder{Archive: archivetest.New(t, pages...)}
		found, err := f.Nearest(t.Context(), wishFor(t, "/", "2000"))
		testkit.Must(t, err)
		history, err := f.History(t.Context(), found)
		testkit.Must(t, errors.Join(err, found.Close()))
		got := [3]int{0, year(history.Gone), year(history.Back)}
		if !history.Confirmed.IsZero() {
			got[0] = history.Confirmed.Year()
		}
		if want := [3]int{tt.confirmed, tt.gone, tt.back}; got != want {
			t.Errorf("%s: confirmed, gone and back in %v, want %v", tt.name, got, want)
		}
	}
}

func TestAPullThatReportsNoChangeConfirmsAPage(t *testing.T) {
	a := archivetest.New(t)
	_, first := pull(t, a, 0, "/kept=one", "/changed=one", "/pending=one", "/withdrawn=one")
	pull(t, a, 0, "/changed=two")
	const endpoint = site + "/oai"
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{})
	testkit.Must(t, err)
	w.Pulls.MarkPending(endpoint, "/pending", nil)
	w.Pulls.MarkWithdrawn(endpoint, "/withdrawn")
	mark, basis := time.Now(), pulls.Basis{StateID: "state"}
	testkit.Must(t, w.Pulls.SaveProgress(t.Context(), endpoint, "", pulls.Progress{Mark: mark, Basis: basis}))
	testkit.Must(t, w.Pulls.SaveProgress(t.Context(), endpoint, "other-set", pulls.Progress{Mark: mark.Add(time.Microsecond), Basis: basis}))
	testkit.Must(t, w.Close(t.Context(), "done"))

	f := replay.Finder{Archive: a}
	for path, want := range map[string]time.Time{"/kept": mark, "/changed": {}, "/pending": {}, "/withdrawn": {}} {
		found, err := f.Nearest(t.Context(), embedAt(t, path, first))
		testkit.Must(t, err)
		history, err := f.History(t.Context(), found)
		testkit.Must(t, errors.Join(err, found.Close()))
		if !history.Confirmed.Equal(want) {
			t.Errorf("%s is confirmed at %v, want %v", path, history.Confirmed, want)
		}
	}
}
