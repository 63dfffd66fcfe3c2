package browse

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A reader logs in on the archive's own host. Its page then fetches a ticket and posts
// it to a replay host, which keeps it in a cookie for them all. So no URL has a secret.
const (
	loginPath     = "/_sheaf/login"
	sessionCookie = "sheaf_replay"
	// A ticket holds for the rest of one such period and all of the next.
	ticketPeriod = 12 * time.Hour
)

// A purpose is what a ticket opens.
type purpose string

const (
	forReplay purpose = "replay"
	// Browsers send no cookie with a font from another host.
	forFonts purpose = "fonts"
)

// ticket is signed with the user's password hash. So it outlasts a restart, and ends
// when the user's line in the file is changed or removed.
func (u *users) ticket(name string, use purpose, at time.Time) string {
	period := strconv.FormatInt(at.Truncate(ticketPeriod).Unix(), 36)
	mac := hmac.New(sha256.New, u.hashes[name])
	fmt.Fprintf(mac, "%q %q %q", name, use, period)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(name)) + "." + encode(mac.Sum(nil)[:16])
}

// holderOf returns the name of a valid ticket's user, or "".
func (u *users) holderOf(ticket string, use purpose) string {
	encodedName, _, _ := strings.Cut(ticket, ".")
	name, err := base64.RawURLEncoding.DecodeString(encodedName)
	if err != nil || u.hashes[string(name)] == nil {
		return ""
	}
	for _, at := range []time.Time{time.Now(), time.Now().Add(-ticketPeriod)} {
		if hmac.Equal([]byte(ticket), []byte(u.ticket(string(name), use, at))) {
			return string(name)
		}
	}
	return ""
}

// session gives the archive's page a ticket.
func (l *login) session() error {
	if l.users == nil {
		return refusal{http.StatusNotFound, "This archive has no logins."}
	}
	header := l.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	_, _ = io.WriteString(l.w, l.users.ticket(l.user, forReplay, time.Now())) // the client has gone
	return nil
}

// hasSession reports whether the request to a replay host may be answered, and notes its user.
func (l *login) hasSession() bool {
	if l.users == nil {
		return true
	}
	// An archived script may have set another cookie of that name.
	for _, cookie := range l.r.CookiesNamed(sessionCookie) {
		if l.user = l.users.holderOf(cookie.Value, forReplay); l.user != "" {
			return true
		}
	}
	return l.hasPassword()
}

// fontPass is empty if the archive has no logins.
func (l *login) fontPass() string {
	if l.user == "" {
		return ""
	}
	return l.users.ticket(l.user, forFonts, time.Now())
}

// logInOnReplayHost takes a ticket by POST, and tells by GET whether the browser has kept it.
func (v *visit) logInOnReplayHost() error {
	if origin := v.r.Header.Get("Origin"); slices.Contains(v.layouts.archiveOrigins, origin) {
		v.w.Header().Set("Access-Control-Allow-Origin", origin)
		v.w.Header().Set("Access-Control-Allow-Credentials", "true")
	}
	v.w.Header().Set("Cache-Control", "no-store")
	if v.r.Method != http.MethodPost || v.login.users == nil {
		if !v.login.hasSession() {
			return errNoSession
		}
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	ticket, err := io.ReadAll(io.LimitReader(v.r.Body, 1024))
	if err != nil || v.login.users.holderOf(string(ticket), forReplay) == "" {
		return errNoSession
	}
	cookie := &http.Cookie{Name: sessionCookie, Value: string(ticket), Domain: v.replayDomain, Path: "/", HttpOnly: true}
	// A frame of another site keeps no other kind. Browsers take localhost for secure.
	if v.origin.Scheme == "https" || strings.HasSuffix(v.replayDomain, ".localhost") {
		cookie.Secure, cookie.Partitioned, cookie.SameSite = true, true, http.SameSiteNoneMode
	}
	http.SetCookie(v.w, cookie)
	v.w.WriteHeader(http.StatusNoContent)
	return nil
}

var errNoSession = refusal{http.StatusForbidden, "This archive is open only to its approved users. Open the page from the archive's own address."}
