package origin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/origin"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestOnlyACanaryThatTellsTheStrangerApartIsProof(t *testing.T) {
	for _, tt := range []struct {
		name            string
		stranger, local int
		want            string
	}{
		{"the recipe", 403, 200, "<nil>"},
		{"no canary", 404, 404, "location = /sheaf-canary { deny 192.0.2.1; empty_gif; }"},
		{"a site that answers any name", 200, 200, "Require not ip 192.0.2.1"},
		{"a canary for nobody", 403, 403, "to everyone"},
		{"a busy origin", 503, 503, "cannot test its access rules"},
		{"a rate limit on the second request", 403, 429, "cannot test its access rules"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Forwarded-For") == probe.Stranger {
				w.WriteHeader(tt.stranger)
			} else {
				w.WriteHeader(tt.local)
			}
		}))
		address, err := url.Parse(server.URL)
		testkit.Must(t, err)
		err = origin.New(address, address, nil).Check(t.Context())
		if !strings.Contains(fmt.Sprint(err), tt.want) || err != nil && probe.Closed(err) == nil {
			t.Errorf("%s: %v, want %q", tt.name, err, tt.want)
		}
		server.Close()
	}
}
