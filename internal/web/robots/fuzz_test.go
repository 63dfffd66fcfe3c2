package robots_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

func FuzzParse(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /a*b$\nAllow: /a%2Fb\nCrawl-delay: 1e9\n\nuser-agent: Sheaf/1\ndisallow: /ä\nSitemap: /s.xml", "/a/b?c=%zz")
	f.Add("\xEF\xBBuser agent sheaf\rDisallow /**$*", "/")
	f.Fuzz(func(t *testing.T, text, path string) {
		file := robots.Parse([]byte(text))
		if file.Forbids("sheaf", path) == "" && !file.AllowsAnyone(path) {
			t.Error("it is allowed to us, but to nobody")
		}
		if file.Forbids("sheaf", "/robots.txt") != "" || file.Delay("sheaf") < 0 {
			t.Errorf("robots.txt forbids itself, or asks for a delay of %s", file.Delay("sheaf"))
		}
	})
}
