package alias_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/alias"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// digests is a crawl log with the digest of each captured URL.
type digests map[string]string

func (digests) NoteHost(crawllog.HostNote)                             {}
func (digests) FormerOriginal(context.Context, string) (string, error) { return "", nil }

func (d digests) CapturedDigest(_ context.Context, url string) (string, error) { return d[url], nil }

func TestWhichOriginsAreAliases(t *testing.T) {
	const original = "http://site.test"
	tests := []struct {
		name, origin, address string
		// pages has a letter for the content of each page, beginning with the front page.
		pages   string
		isAlias bool
	}{
		{"www with the same front page", "http://www.site.test", "203.0.113.2", "a", true},
		{"HTTPS with another front page", "https://site.test", "203.0.113.1", "xbc", false},
		{"a neighbour with only the same front page", "http://other.test", "203.0.113.1", "ab", false},
		{"a neighbour with three equal pages", "http://other.test", "203.0.113.1", "abc", true},
		{"a neighbour with a page of its own", "http://other.test", "203.0.113.1", "axcd", false},
		{"a mirror on another server", "http://other.test", "203.0.113.2", "abcd", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f := enginetest.Frontier(t)
			log := digests{}
			detector := &alias.Detector{
				Log:     log,
				Delay:   time.Second,
				Updater: enginetest.NoLock{},
				Hosts:   &host.Store{Notes: f.Notes},
				Notes:   f.Notes,
				Scope:   enginetest.HostScope(t, f, original, tt.origin),
			}
			crawl := func(origin, address, pages string) *host.Host {
				h := &host.Host{Origin: origin, URL: enginetest.URL(t, origin), Address: netip.MustParseAddr(address)}
				for i, content := range []byte(pages) {
					j := enginetest.Job(job.Entry{URL: origin + "/" + strings.Repeat("p", i)}, 0)
					page := &discovery.Page{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}}, SHA256: sha256.Sum256([]byte{content})}
					log[j.URL] = fmt.Sprintf("sha256:%x", page.SHA256)
					testkit.Must(t, detector.Inspect(t.Context(), j, h, page))
				}
				return h
			}
			first := crawl(original, "203.0.113.1", "abcd")
			second := crawl(tt.origin, tt.address, tt.pages)
			if first.State.AliasOf != "" || (second.State.AliasOf == original) != tt.isAlias {
				t.Errorf("they are aliases of %q and %q, want only the second to be one: %t", first.State.AliasOf, second.State.AliasOf, tt.isAlias)
			}
		})
	}
}
