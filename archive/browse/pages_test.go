package browse_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

func TestOurPagesFitAPhoneAndNameTheirControls(t *testing.T) {
	testkit.Slow(t)
	s := serve(t, history(t), browse.Options{})
	tab := browsertest.OnAPhone(t, string(s))
	for _, path := range []string{
		"/", "/search", "/search?q=levee", "/search?q=%22", "/web/2005/a.test", "/web/*/a.test", "/web/*/a.test/*", "/web/2008/a.test/old", "/capture/2005/a.test",
		"/compare?url=a.test&from=2005&to=2007", "/skipped",
	} {
		browsertest.Open(tab, t, string(s)+path)
		if faults := browsertest.Evaluate[string](tab, t, `[
			document.documentElement.scrollWidth > innerWidth && "too wide",
			getComputedStyle(document.body).margin != "0px" && "no style",
			document.querySelectorAll("h1").length != 1 && "not one heading",
			...[...document.querySelectorAll("a, button, input:not([type=hidden])")].map((e) => !e.ariaLabel && !e.textContent.trim() && e.outerHTML),
		].filter(Boolean).join()`); faults != "" {
			t.Errorf("%s: %s", path, faults)
		}
	}
}
