package browse_test

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func login(pair string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(pair))}
}

func userLine(t *testing.T, name, password string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	testkit.Must(t, err)
	return name + ":" + string(hash) + "\n"
}

func TestEveryPageNeedsALogin(t *testing.T) {
	dir := testkit.Files{"users": userLine(t, "reader", "sésame")}.Write(t, t.TempDir())
	a, right := history(t), login("reader:sésame")
	s := serve(t, a, browse.Options{Users: dir + "/users"})
	for _, path := range strings.Fields(`/ /web/2005/a.test /web/2005id_/a.test /web/*/a.test /web/timemap/link/a.test /cdx?url=a.test /search?q=levee /opensearch?q=levee
		/session /capture/2005/a.test /compare?url=a.test&from=2005&to=2007 /skipped`) {
		s.check(t, get(path, 200).with(right...), get(path, 401, "Www-Authenticate: Basic", "!levee"), get(path, 401).with(login("reader:wrong")...), get(path, 401).with(login("other:sésame")...))
	}
	framed, sandboxed := s.frameOf(t, "/web/2005/a.test", right...), s.frameOf(t, "/web/2005sb_/a.test", right...)
	ticket := testkit.Get(t, string(s)+"/session", right...).Body
	cookie := []string{"Cookie", "sheaf_replay=other; sheaf_replay=" + ticket}
	fontPass := regexp.MustCompile(`"fontPass":"([^"]*)"`).FindStringSubmatch(testkit.Get(t, sandboxed, right...).Body)[1]
	s.check(t,
		at(framed, 200, "levee").with(cookie...),
		at(framed, 403, "!levee"),
		at(framed, 403, "!levee").as("iframe"),
		at(framed, 403, "!levee").with("Cookie", "sheaf_replay="+fontPass),
		at(framed+"?_sheaf_font="+fontPass, 403, "!levee"),
		at(sandboxed, 200, "levee").with(right...),
		at(sandboxed, 401, "!levee"),
		at(sandboxed+"?_sheaf_font="+fontPass, 403, "!levee"),
	)

	testkit.Files{"users": userLine(t, "successor", "new")}.Write(t, dir)
	s.check(t, get("/", 401).with(right...), at(framed, 403).with(cookie...), get("/", 200).with(login("successor:new")...))

	testkit.Files{"users": "reader:hunter2"}.Write(t, dir)
	s.check(t, get("/", 503).with(login("reader:hunter2")...), at(framed, 503).with(cookie...))
	if _, err := browse.New(a, browse.Options{Users: dir + "/users"}); err == nil || !strings.Contains(err.Error(), "users:1: ") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a plain password: %v", err)
	}
}

func TestClosedURLsAreClosedEverywhere(t *testing.T) {
	dir := testkit.Files{"closed": "a.test/old\na.test/dir/index.html\nsub.a.test until 2999-01-01"}.Write(t, t.TempDir())
	s := serve(t, history(t), browse.Options{Blocklist: dir + "/closed"})
	framed := s.frameOf(t, "/web/2005/a.test")
	sandbox := strings.TrimSuffix(strings.TrimPrefix(s.frameOf(t, "/web/2005sb_/a.test"), string(s)), "http://a.test/")
	s.check(t, at(framed+"old", 451, "!old levee").as("iframe"), at(framed+"dir/", 451, "!the index", "!Server-Timing").as("empty"))
	for _, form := range []string{"/web/2005/%", "/web/2005id_/%", "/web/*/%", "/web/%", "/web/timemap/link/%", "/capture/2005/%", "/compare?from=2005&to=2005&url=%", sandbox + "%"} {
		for _, address := range []string{"a.test/old", "https://WWW.a.test/OLD", "a.test/older", "a.test/dir/", "sub.a.test/"} {
			s.check(t, get(strings.Replace(form, "%", address, 1), 451, "!old levee", "!the index", "!a subdomain", "!Memento-Datetime"))
		}
	}
	s.check(t,
		get("/web/2005/sub.a.test", 451, "embargo until", "1 Jan 2999"),
		get("/cdx?url=*.a.test", 200, "/logo", "!/old", "!sub.a"),
		get("/web/*/a.test/*", 200, "/logo", "!/old"),
		get("/search?q=levee+OR+subdomain&output=json", 200, `"total":1,"captures":3`, "!/old", "!sub.a"),
		get("/opensearch?q=url:old", 200, "<opensearch:totalResults>0<"),
	)
	testkit.Files{"closed": "a.test/logo"}.Write(t, dir)
	s.check(t, get("/web/2005/a.test/logo", 451), get("/search?q=url:old", 200, "1 hit"))
	testkit.Files{"closed": "a.test/logo till tomorrow"}.Write(t, dir)
	s.check(t, get("/web/2005/a.test/logo", 503, "!a.test"))
}

func TestOnLoopbackOnlyKnownNamesAreAnswered(t *testing.T) {
	serve(t, history(t), browse.Options{LoopbackOnly: true, BaseURL: "https://archive.test"}).check(t,
		get("/", 421).with("Host", "rebound.test"),
		get("/", 200).with("Host", "localhost:1"),
		get("/web/a.test", 302, "Location: https://archive.test/web/2007").with("Host", "archive.test"),
	)
}
