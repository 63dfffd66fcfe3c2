package blocking

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
)

// Headers that a bot filter sets only on its own challenge or refusal.
var challengeHeaders = []struct{ filter, name, value string }{
	{"Cloudflare", "Cf-Mitigated", "challenge"},
	{"AWS WAF", "X-Amzn-Waf-Action", "challenge"},
	{"AWS WAF", "X-Amzn-Waf-Action", "captcha"},
	{"Vercel", "X-Vercel-Mitigated", "challenge"},
	{"Vercel", "X-Vercel-Mitigated", "deny"},
	{"SiteGround", "Sg-Captcha", "challenge"},
}

// Text in a challenge page. An article could quote a bare word, so a page that
// answers 200 needs markup, which an article would have escaped.
var challengeMarkers = []struct {
	filter, text string
	isMarkup     bool
}{
	{"Cloudflare", "window._cf_chl_opt", false},
	{"Cloudflare", "<title>Attention Required! | Cloudflare</title>", true},
	{"Anubis", `<script id="anubis_challenge"`, true},
	{"Imperva", `<iframe id="main-iframe" src="/_Incapsula_Resource`, true},
	{"DataDome", "captcha-delivery.com", false},
	{"HUMAN", "px-captcha", false},
	{"DDoS-Guard", "<title>DDoS-Guard</title>", true},
	{"Sucuri", "<title>Sucuri WebSite Firewall", true},
	{"Sucuri", "sucuri_cloudproxy_js", false},
}

const (
	searchedSize = 64 << 10
	// A larger page that answers 200 is the site's own.
	maxChallengeSize = 16 << 10
)

// Challenger names the bot filter whose challenge a response is, or returns "".
func Challenger(r *fetch.Recording) string {
	for _, h := range challengeHeaders {
		if strings.EqualFold(r.Header.Get(h.name), h.value) {
			return h.filter
		}
	}
	if !mayBeChallenge(r) {
		return ""
	}
	body, err := contentcoding.Decode(r.Body(), r.Header.Values("Content-Encoding"))
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(body, searchedSize)) // any beginning will do
	for _, marker := range challengeMarkers {
		counts := marker.isMarkup || r.Status >= http.StatusBadRequest
		if counts && bytes.Contains(text, []byte(marker.text)) {
			return marker.filter
		}
	}
	return ""
}

// mayBeChallenge spares most responses a search.
func mayBeChallenge(r *fetch.Recording) bool {
	switch r.Status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return true
	case http.StatusOK, http.StatusAccepted:
		// A challenge is made anew for each request.
		isStatic := r.Header.Get("Etag") != "" || r.Header.Get("Last-Modified") != ""
		return !isStatic && r.Payload.Size <= maxChallengeSize && format.IsHTML(format.Essence(r.Payload.ContentType))
	}
	return false
}
