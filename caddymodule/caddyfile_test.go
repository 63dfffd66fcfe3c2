package caddymodule_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func adapt(text string) (string, error) {
	config, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(text), nil)
	return string(config), err
}

func TestCaddyfileBecomesJSON(t *testing.T) {
	got, err := adapt(testkit.ReadFile(t, "testdata", "every-option.Caddyfile"))
	testkit.Must(t, err)
	var want bytes.Buffer
	testkit.Must(t, json.Compact(&want, []byte(testkit.ReadFile(t, "testdata", "every-option.json"))))
	wantIn(t, got, want.String())
}

// every-option.Caddyfile cannot have it, because it has walk off.
func TestPublishLinesAddUp(t *testing.T) {
	got, err := adapt("example.org {\noai_pmh {\npublish /tiles/** *.pdf\npublish /data/*\n}\n}")
	testkit.Must(t, err)
	wantIn(t, got, `"publish":["/tiles/**","*.pdf","/data/*"]`)
}

func TestWrongLinesAreNamedWithTheirMending(t *testing.T) {
	for line, want := range map[string]string{
		"pagesize 5":                             `Caddyfile:4: unknown option "pagesize"; did you mean "page_size"?`,
		"colour blue":                            `Caddyfile:4: unknown option "colour"; use one of: path, root,`,
		"walk off\npublish *.pdf":                "Caddyfile:5: walk off lists only what the sitemaps name",
		"list everything":                        `Caddyfile:4: list "everything" is unknown; use linked`,
		"publish [":                              `Caddyfile:4: "[" is not a valid pattern`,
		"change_marker":                          "Caddyfile:4: change_marker has the wrong number of values",
		"sitemap_url sitemap.xml":                `Caddyfile:4: sitemap_url "sitemap.xml" is not a URL; write it like /sitemap.xml`,
		"origin 127.0.0.1:80":                    "Caddyfile:4: origin is not the address of a server",
		"max_harvests 9":                         "Caddyfile:4: max_harvests 9 is out of range; use 1 to 8",
		"max_bandwidth 5":                        "Caddyfile:4: max_bandwidth is too small",
		"page_size":                              "Caddyfile:4: page_size has the wrong number of values; write it like: page_size 1000",
		"page_size 0":                            `Caddyfile:4: page_size: "0" is not a whole number above 0`,
		"page_size 1000000":                      "Caddyfile:4: page_size 1000000 is out of range; use 1 to 100000",
		"root /b":                                "Caddyfile:4: root is given twice",
		"name Example town":                      `Caddyfile:4: name has the wrong number of values; write it like: name "Example town"`,
		"name x {\ny\n}":                         "Caddyfile:4: name takes no block",
		"max_inline_size 1,5MB":                  `Caddyfile:4: max_inline_size: "1,5MB" is not a size; write it like 64MB`,
		"rescan 5":                               `Caddyfile:4: rescan: "5" is not a duration`,
		"path oai/":                              `Caddyfile:4: path "oai/" is not a plain path; write it like /oai`,
		"base_url example.org":                   `Caddyfile:4: base_url "example.org" is not the address of a site; write it like https://example.org`,
		"admin_email me":                         `Caddyfile:4: admin_email "me" is not an address`,
		"exclude ok [":                           `Caddyfile:4: "[" is not a valid pattern`,
		"follow_symlinks no":                     "Caddyfile:4: follow_symlinks has the wrong number of values",
		"cache 1GB":                              `Caddyfile:4: cache: "1GB" is neither on nor off; for a size, use cache_size`,
		"plugin x {\ncommand wc %s\n}":           "Caddyfile:4: plugin x: write {file} for the",
		"plugin x {\nversion wc\n}":              "Caddyfile:4: plugin x: version, resident and env need a command",
		"plugin x {\ncommand a\nresident yes\n}": `Caddyfile:4: plugin x: resident "yes" is not a known protocol`,
		"plugin all {\ncommand a\n}":             "Caddyfile:4: plugin all: that name cannot be used for a command",
		"plugin md5 {\nsignatures /a\n}":         "Caddyfile:4: plugin md5: only pronom takes signatures",
		"plugin mention":                         `Caddyfile:4: unknown plugin "mention"; did you mean "mentions"?`,
		"plugin sha265":                          `Caddyfile:4: unknown plugin "sha265"; did you mean "sha256"?`,
		"plugin file {\ntypes text\n}":           `Caddyfile:5: "text" is not a pattern of MIME types`,
		"plugin file {\ntimeuot 10s\n}":          `Caddyfile:5: unknown option "timeuot"; did you mean "timeout"?`,
	} {
		_, err := adapt("example.org {\noai_pmh {\nroot /a\n" + line + "\n}\n}")
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q:\n got %v\nwant %s", line, err, want)
		}
	}
}

func TestJSONIsCheckedAndValidationTouchesNothing(t *testing.T) {
	state := t.TempDir()
	t.Setenv("SHEAF_TEST_BASE", "{host")
	for handler, want := range map[string]string{
		`"page_size": 2`: "<nil>",
		`"plugins": [{"name": "x", "command": ["/nowhere/sh"]}]`:      `cannot run the command "/nowhere/sh"; did you mean "/`,
		`"plugins": [{"name": "pronom", "signatures": ["/nowhere"]}]`: "reading the signatures in /nowhere",
		`"base_url": "{env.SHEAF_TEST_BASE}"`:                         "is not the address of a site",
		`"page_size": -1`:                                             "out of range",
		`"root": "{http.request.host}"`:                               "must be the same for every request",
		`"plugins": [{"name": "nothing"}]`:                            "unknown plugin",
	} {
		var config caddy.Config
		testkit.Must(t, json.Unmarshal(fmt.Appendf(nil, `{"admin": {"disabled": true}, "apps": {"http": {"servers": {"s": {"listen": ["127.0.0.1:0"],
			"routes": [{"handle": [{"handler": "oai_pmh", "state": %q, %s}]}]}}}}}`, state, handler), &config))
		if err := caddy.Validate(&config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", handler, err, want)
		}
	}
	if made, _ := os.ReadDir(state); len(made) > 0 {
		t.Errorf("validation made %v", made)
	}
}

func TestExampleCaddyfileServesItsSite(t *testing.T) {
	s := newSite(t, testkit.Files{"index.html": "home", "drafts/x.html": "draft"})
	s.Load(strings.NewReplacer("\nexample.org {", "\n$URL {", "/var/www", "$ROOT").Replace(testkit.ReadFile(t, "..", "Caddyfile.example")))
	s.wantContents(testkit.Files{"index.html": "home"})
}
