package replayhost_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

func TestEachSiteAndViewHasALabelOfItsOwn(t *testing.T) {
	captured := time.Date(2005, 6, 1, 0, 0, 0, 1000, time.UTC)
	views := []replayhost.View{
		{Asked: "2005", Captured: captured},
		{Asked: "2005", Captured: captured.Add(time.Microsecond)},
		{Asked: "2005", Captured: captured, NoScripts: true},
		{Asked: "0001", Captured: captured},
		{Asked: "99991231235959999999", Captured: captured},
	}
	long := strings.Repeat("q-", 25) + "a.s3.eu-west-1.storage.test"
	sites := strings.Fields(`http://a.test https://a.test http://a.test:8080 https://a.test:80 http://a.test. http://a-b.test http://a.b.test
		http://a-.b.test http://a.-b.test http://a_b.test http://aq5fb.test http://bücher.test http://192.0.2.1 http://[2001:db8::1]:81
		http://` + long + ` https://www.` + long + `:65535 http://x` + long)
	isValid := regexp.MustCompile(`^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$`)
	seen := map[string]bool{}
	for _, view := range views {
		for _, text := range sites {
			site, err := weburl.Parse(text)
			testkit.Must(t, err)
			label := replayhost.Label(view, site)
			if !isValid.MatchString(label) || seen[label] {
				t.Errorf("%s at %+v has the label %q, which is invalid or taken", text, view, label)
			}
			seen[label] = true

			name, err := replayhost.Parse(label)
			testkit.Must(t, err)
			got := name.Site
			if got == nil && strings.HasPrefix(surt.Key(text), name.KeyPrefix) {
				got = name.Match(site)
			}
			if got == nil || got.String() != site.String() || name.View != view {
				t.Errorf("%s is read as %v at %+v, want %s at %+v", label, got, name.View, site, view)
			}
		}
	}
}

func TestOtherLabelsAreRefused(t *testing.T) {
	token := replayhost.View{Asked: "2005", Captured: time.Unix(1, 0)}.Token()
	for _, label := range []string{
		"", "www", "a--b", "1-1-h-a-test", token, token + "-f-a-test", token + "-h80-a-test", token + "-h99999-a-test",
		token + "-h-aq2fb-test", token + "-h-aqzb-test", token + "-h-q61-test", "0" + token + "-h-a-test",
	} {
		if name, err := replayhost.Parse(label); err == nil {
			t.Errorf("%q is read as %+v", label, name)
		}
	}
}
