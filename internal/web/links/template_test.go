package links_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/web/links"
)

func templateOf(markup string) links.Template {
	return links.Extract(links.Document{
		URL: &url.URL{Scheme: "http", Host: "site.test", Path: "/"}, Status: http.StatusOK,
		Header: http.Header{"Content-Type": {"text/html"}}, Body: strings.NewReader(markup), WantsTemplate: true,
	}).Template
}

func TestWhichPagesShareATemplate(t *testing.T) {
	const page = `<script src="../js/site.js?v=1"></script><script>track("post", 17)</script><div id=comments-17></div><p>One text`
	for _, tt := range []struct {
		name, old, new string
		isSame         bool
	}{
		{"other text", "One text", "<b>Another</b> text", true},
		{"other values and numbers", `"post", 17`, `"page", 4`, true},
		{"another depth and version", "../js/site.js?v=1", "js/site.js?v=b", true},
		{"structured data", "<p>", `<script type="application/ld+json">{"a": []}</script><p>`, true},
		{"a container with content", "<p>", "<div id=note>Note</div><p>", true},
		{"another script", "site.js", "map.js", false},
		{"other code", "track(", "load(", false},
		{"a container to fill", "<p>", "<div class=map> </div><p>", false},
		{"a custom element", "<p>", "<photo-gallery>x</photo-gallery><p>", false},
		{"a data attribute", "<p>", "<p data-chart=sales>", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			other := strings.Replace(page, tt.old, tt.new, 1)
			if isSame := templateOf(page) == templateOf(other); isSame != tt.isSame {
				t.Errorf("%s has the same template: %t, want %t", other, isSame, tt.isSame)
			}
		})
	}
}

func TestWhichPagesAreShells(t *testing.T) {
	prose := strings.Repeat("Some words. ", 30)
	for markup, want := range map[string][2]bool{
		"<p>Short": {false, false},
		`<script type="application/ld+json">{}</script>`:         {false, false},
		"<body onload=start()>":                                  {true, true},
		"<script type=module src=app.js></script>" + prose:       {true, false},
		"<script src=app.js></script><noscript><p>" + prose + "": {true, true},
	} {
		if found := templateOf(markup); [2]bool{found.HasScript, found.IsShell} != want {
			t.Errorf("%.60s: %+v, want a script and a shell: %v", markup, found, want)
		}
	}
}
