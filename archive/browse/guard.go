package browse

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A pass holds for the rest of one such period and all of the next.
const passPeriod = 6 * time.Hour

// The host goes into policies and headers.
var plainHost = regexp.MustCompile(`^(?:[\w.-]+|\[[[:xdigit:]:.]+\])(?::\d+)?$`)

func (h *Handler) originOf(r *http.Request) (*url.URL, error) {
	if !plainHost.MatchString(r.Host) {
		return nil, badRequest("The request has no usable Host header.")
	}
	origin := &url.URL{Scheme: "http", Host: r.Host}
	if r.TLS != nil {
		origin.Scheme = "https"
	}
	name := strings.ToLower(origin.Hostname())
	isLocal := name == "localhost" || strings.HasSuffix(name, ".localhost") || weburl.IsAddress(name)
	switch {
	case h.options.LoopbackOnly && !isLocal && (h.base == nil || !strings.EqualFold(name, h.base.Hostname())):
		return nil, refusal{http.StatusMisdirectedRequest, "This archive answers only to localhost. Behind a proxy, start it with --base-url."}
	case h.base != nil:
		return h.base, nil
	}
	return origin, nil
}

// sources returns what a policy must say to allow only some folders of this server.
func (v *visit) sources(folders ...string) string {
	if strings.HasPrefix(v.origin.Host, "[") || strings.Contains(v.origin.Host, "_") {
		return "'self'" // a policy cannot name such a host
	}
	for i, folder := range folders {
		folders[i] = v.origin.String() + folder
	}
	return strings.Join(folders, " ")
}
