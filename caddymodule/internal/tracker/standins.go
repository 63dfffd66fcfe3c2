package tracker

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/varying"
)

// standIns find the answers that a site gives in place of a page, such as a login
// form, an error or a challenge. A made-up name gets the same.
type standIns struct {
	f        *follower
	byFolder map[string]*standIn
}

// A standIn is what a made-up name gets, twice in a row. It has no replies unless those are 200.
type standIn struct {
	path    string
	replies []*reply
	err     error
}

func (s *standIn) close() {
	for _, r := range s.replies {
		r.close()
	}
	s.replies = nil
}

func (s *standIns) close() {
	for _, found := range s.byFolder {
		found.close()
	}
	s.byFolder = nil
}

// beside asks once for each folder at the top of the site.
func (s *standIns) beside(ctx context.Context, site probe.Site, page string) *standIn {
	folder, _, isNested := strings.Cut(sitepath.FileOf(page), "/")
	folder += "/"
	if !isNested {
		folder = ""
	}
	if s.byFolder[folder] == nil {
		if s.byFolder == nil {
			s.byFolder = map[string]*standIn{}
		}
		s.byFolder[folder] = s.ask(ctx, site, folder+"sheaf-probe-"+rand.Text()[:8])
	}
	return s.byFolder[folder]
}

func (s *standIns) ask(ctx context.Context, site probe.Site, path string) *standIn {
	found := &standIn{path: path}
	for range 2 {
		r, err := s.f.fetch(ctx, site, path, nil)
		found.replies = append(found.replies, r)
		if err == nil && r.head.Status == http.StatusOK {
			continue
		}
		// Some sites crash on any name that they do not know.
		if r.head.Status < http.StatusInternalServerError {
			found.err = err
		}
		found.close()
		break
	}
	return found
}

// matches reports whether a page's reply is the stand-in. With mayEcho, it may
// have its own path where the stand-in has the made-up one.
func (s *standIn) matches(f *follower, page string, r *reply, mayEcho bool) bool {
	if len(s.replies) == 0 {
		return false
	}
	if s.replies[0].sum == r.sum {
		return true
	}
	f.tracker.parsing.Lock()
	defer f.tracker.parsing.Unlock()
	var forms []varying.Answer
	for _, madeUp := range s.replies {
		form, fits := madeUp.forComparison()
		if !fits {
			return false
		}
		if mayEcho {
			form.Body = bytes.ReplaceAll(form.Body, []byte(sitepath.Target(s.path).RequestURI()), []byte(sitepath.Target(page).RequestURI()))
		}
		forms = append(forms, form)
	}
	fresh, fits := r.forComparison()
	if !fits {
		return false
	}
	verdict, _ := varying.Compare(forms[1], varying.Learn(forms[1], forms[0]), fresh)
	return verdict != varying.Changed
}
