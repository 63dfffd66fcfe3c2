package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/caddytest"
)

func TestARealSiteInARealCaddy(t *testing.T) {
	testkit.Slow(t)
	caddy := caddytest.New(t)
	caddy.Root = testkit.PythonDocs(t)
	caddy.LoadFolder("", "")
	// ReadFiles passes over the symlinks, both of which lead out of the root.
	site := testkit.ReadFiles(t, caddy.Root)
	if delete(site, ".buildinfo"); len(site) < 1000 || testkit.Get(t, caddy.URL+"/.buildinfo").Status != 200 {
		t.Fatalf("expected over 1,000 files and a dotfile that Caddy serves; got %d", len(site))
	}

	for name, flags := range map[string][]string{"resource": nil, "response": {"--by-reference"}} {
		t.Run("as "+name+" records", func(t *testing.T) {
			archive := t.TempDir()
			if got := harvestInto(t, caddy.URL, archive, flags...); got.New != len(site) || got.Failed > 0 {
				t.Errorf("first harvest: %+v, want %d new", got, len(site))
			}
			if got := harvestInto(t, caddy.URL, archive, flags...); got.Requests > 5 || got.New+got.Changed+got.Unchanged+got.Failed > 0 {
				t.Errorf("second harvest: %+v, want nothing, in at most 5 requests", got)
			}
			if counts := testkit.CountTypes(t, archive); counts[name] != len(site) || counts["metadata"] != len(site) {
				t.Errorf("records: %v", counts)
			}
			wantArchived(t, archive, caddy.URL, site)

			t.Run("indexed by warcio", func(t *testing.T) {
				index := succeed(t, exec.CommandContext(t.Context(), testkit.Program(t, "warcio", "the npm package warcio"), "cdx-index", testkit.WARCFiles(t, archive)[0]))
				for path := range site {
					if !strings.Contains(index, `"url":"`+caddy.URL+"/"+path+`"`) {
						t.Fatalf("warcio did not index %s:\n%.500s", path, index)
					}
				}
			})
		})
	}

	endpoint := caddy.URL + "/oai"
	for _, client := range []struct{ program, from, args, perRecord string }{
		{"oai_pmh", "Debian's libhttp-oai-perl", "-X ListRecords --metadataPrefix oai_crate " + endpoint, `encoding="base64"`},
		{"catmandu", "Debian's libcatmandu-oai-perl", "convert OAI --url " + endpoint + " --metadataPrefix oai_crate --handler raw to JSON --line_delimited 1", `encoding=\"base64\"`},
	} {
		t.Run("harvested by "+client.program, func(t *testing.T) {
			t.Parallel() // each keeps one core busy
			out := succeed(t, exec.CommandContext(t.Context(), testkit.Program(t, client.program, client.from), strings.Fields(client.args)...))
			if got := strings.Count(out, client.perRecord); got != len(site) {
				t.Errorf("%d resources, want %d:\n%.500s", got, len(site), out)
			}
		})
	}
}
