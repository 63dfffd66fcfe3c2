package browse

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// The host goes into policies and headers.
var plainHost = regexp.MustCompile(`^(?:[\w.-]+|\[[[:xdigit:]:.]+\])(?::\d+)?$`)

// parseBaseURL returns nil for no text.
func parseBaseURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	base, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || base.String() != weburl.Origin(base) || !plainHost.MatchString(base.Host) || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("the base URL %q must be a scheme and a host, like https://archive.example.org", text)
	}
	// Browsers compare origins in their normal form.
	normal, err := weburl.Parse(base.String())
	if err != nil {
		return nil, fmt.Errorf("the base URL: %w", err)
	}
	return &url.URL{Scheme: normal.Scheme, Host: normal.Host}, nil
}

// originOf returns the archive's own origin, and the label if the request is for a replay host.
func (h *Handler) originOf(r *http.Request) (origin *url.URL, label string, err error) {
	if !plainHost.MatchString(r.Host) {
		return nil, "", badRequest("The request has no usable Host header.")
	}
	origin = &url.URL{Scheme: "http", Host: r.Host}
	if r.TLS != nil {
		origin.Scheme = "https"
	}
	name := strings.ToLower(origin.Hostname())
	label, isReplayHost := strings.CutSuffix(name, "."+h.replayDomain)
	if isReplayHost && h.replayDomain != "" {
		return h.originBeside(origin), label, nil
	}
	isOwn := name == "localhost" || weburl.IsAddress(name) || h.base != nil && strings.EqualFold(name, h.base.Hostname())
	switch {
	case h.options.LoopbackOnly && !isOwn:
		return nil, "", refusal{http.StatusMisdirectedRequest, "This archive answers only to localhost. Behind a proxy, start it with --base-url."}
	case h.base != nil:
		return h.base, "", nil
	}
	return origin, "", nil
}

// originBeside returns the archive's origin for a request to a replay host. Without a
// base URL that is on loopback, under the name by which a page was last opened.
func (h *Handler) originBeside(replayHost *url.URL) *url.URL {
	if h.base != nil {
		return h.base
	}
	name := "127.0.0.1"
	if last := h.loopbackName.Load(); last != nil {
		name = *last
	}
	host := strings.TrimSuffix(net.JoinHostPort(name, replayHost.Port()), ":")
	return &url.URL{Scheme: replayHost.Scheme, Host: host}
}

// archiveOrigins returns those by which the reader may have opened the archive's page.
func (v *visit) archiveOrigins() []string {
	origins := []string{v.origin.String()}
	if v.base != nil {
		return origins
	}
	for _, name := range []string{"127.0.0.1", "localhost"} {
		if name != v.origin.Hostname() {
			origins = append(origins, strings.Replace(v.origin.String(), v.origin.Hostname(), name, 1))
		}
	}
	return origins
}

func canBeInPolicy(origin *url.URL) bool { return !strings.ContainsAny(origin.Host, "[_") }

// sources returns what a policy must say to allow only some folders of this server.
func sources(origin *url.URL, folders ...string) string {
	if !canBeInPolicy(origin) {
		return "'self'"
	}
	for i, folder := range folders {
		folders[i] = origin.String() + folder
	}
	return strings.Join(folders, " ")
}
