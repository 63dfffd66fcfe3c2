package opensearch_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/search/opensearch"
)

func TestPrepareChecksTheServersVersion(t *testing.T) {
	const compatible = `{"version": {"number": "7.10.2"}, "tagline": "The OpenSearch Project: https://opensearch.org/"}`
	version := func(number string) string {
		return `{"version": {"distribution": "opensearch", "number": "` + number + `"}}`
	}
	tests := []struct {
		name string
		// Without info, the user may not ask for it.
		info            string
		refusesSearches bool
		want            string
		wantsIndex      bool
	}{
		{name: "the oldest that works", info: version("2.13.0"), wantsIndex: true},
		{name: "the next major version", info: version("3.0.0"), wantsIndex: true},
		{name: "too old", info: version("2.9.0"), want: `has version "2.9.0"; use OpenSearch 2.13 or later`},
		{name: "far too old", info: version("1.3.20"), want: "2.13 or later"},
		{name: "Elasticsearch", info: `{"version": {"number": "8.15.0"}, "tagline": "You Know, for Search"}`, want: "is another program"},
		{name: "in compatibility mode", info: compatible, wantsIndex: true},
		{name: "too old, in compatibility mode", info: compatible, refusesSearches: true, want: "2.13 or later", wantsIndex: true},
		{name: "a limited user", wantsIndex: true},
		{name: "too old, for a limited user", refusesSearches: true, want: "2.13 or later", wantsIndex: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var hasIndex atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/" && tt.info == "":
					http.Error(w, `{"error": {"type": "security_exception", "reason": "no permissions for [cluster:monitor/main]"}}`, http.StatusForbidden)
				case r.URL.Path == "/":
					_, _ = io.WriteString(w, tt.info)
				case r.Method == http.MethodPut:
					hasIndex.Store(true)
					_, _ = io.WriteString(w, "{}")
				case tt.refusesSearches:
					http.Error(w, `{"error": {"type": "illegal_argument_exception", "reason": "unrecognized parameter"}}`, http.StatusBadRequest)
				default:
					_, _ = io.WriteString(w, "{}")
				}
			}))
			defer server.Close()
			err := opensearch.Prepare(t.Context(), server.URL+"/sheaf")
			if (err == nil) != (tt.want == "") || err != nil && !strings.Contains(err.Error(), tt.want) || hasIndex.Load() != tt.wantsIndex {
				t.Errorf("error %v and index %t, want %q and %t", err, hasIndex.Load(), tt.want, tt.wantsIndex)
			}
		})
	}
}
