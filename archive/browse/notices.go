package browse

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/replay"
)

// A frameNotice is a page of the archive's that stands in the frame in place of a capture.
type frameNotice struct {
	URL string
	// Absent is nil while the reader is being logged in.
	Absent *explanation
}

// absentInFrame shows an *Absence, and returns any other error.
func (c contentRequest) absentInFrame(cause error) error {
	v := c.visit
	absence := replay.AbsenceIn(cause)
	if absence == nil {
		return cause
	}
	v.noteDamage(absence)
	if !replay.IsNavigation(v.r) {
		return v.absentEmbed(absence)
	}
	e, err := v.explainer.explain(c.url, absence)
	if err != nil {
		return err
	}
	// The site's own scripts can read this page, so it names no other site.
	if e.Fate != nil {
		e.Fate.Via = ""
	}
	e.Last = nil // the banner has that link
	e.Harvest = 0
	if v.r.Method != http.MethodGet && v.r.Method != http.MethodHead {
		e.Method = v.r.Method
	}
	return v.sendNotice(c.layout, c.url, statusOf(absence), v.settings(c.layout, c.url), e)
}

func (v *visit) absentEmbed(absence *replay.Absence) error {
	switch {
	case absence.Closed:
		return refusal{statusOf(absence), "This address is closed."}
	case absence.Damaged != nil:
		v.w.Header().Set("Server-Timing", flawMark(flawDamaged))
		return refusal{statusOf(absence), "The archive's record of this address is damaged."}
	}
	v.w.Header().Set("Server-Timing", flawMark(flawMissing))
	return refusal{statusOf(absence), "The archive has no capture of this request."}
}

// askForLogin has the archive's page log the reader in, and load the frame again.
func (v *visit) askForLogin(l layout, u *url.URL) error {
	if !replay.IsNavigation(v.r) {
		return errNoSession
	}
	v.w.Header().Set("Cache-Control", "no-store")
	settings := v.settings(l, u)
	settings.WantsLogin = true
	return v.sendNotice(l, u, http.StatusForbidden, settings, nil)
}

func (v *visit) sendNotice(l layout, u *url.URL, status int, settings pageSettings, e *explanation) error {
	page, err := execute(v, "frame-notice", frameNotice{URL: u.String(), Absent: e})
	if err != nil {
		return err
	}
	style := l.style(u, settings)
	page = strings.Replace(page, "</title>", "</title>"+style.Additions().Head, 1)
	v.sendInFrame(status, style.Policy+"; "+style.Sandbox, page)
	return nil
}

func (v *visit) sendInFrame(status int, policy, page string) {
	v.w.Header().Set("Content-Security-Policy", policy)
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = io.WriteString(v.w, page) // the client has gone
}
