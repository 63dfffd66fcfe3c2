package config

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// everyOption sets all that can be set together. Its files are written to the working directory.
func everyOption(t *testing.T) Options {
	t.Helper()
	t.Chdir(testkit.Files{"seeds.txt": "list.example\n", "cookies.txt": "# none\n"}.Write(t, t.TempDir()))
	from, err := oaipmh.ParseDate("2008-03-13")
	testkit.Must(t, err)
	until, err := oaipmh.ParseDate("2009-01-02T03:04:05Z")
	testkit.Must(t, err)
	return Options{
		URLs: []string{"b.example", "https://a.example/docs/"}, SeedFiles: []string{"seeds.txt"},
		Archive: "archive", Collection: "maps", Mode: ModeOAI, Restart: true,
		From: from, Until: until, Set: "mime:image", Full: true, ByReference: true,
		Browser: BrowserNever, BrowserPath: "chrome", Browsers: 14, MaxPageTime: 15 * time.Second, LoginPOST: true,
		Scope: []string{"domain", "prefix", "tld:nz"}, ExcludeRegex: []string{"/calendar/"}, Robots: "ignore",
		MaxHops: new(3), MaxFileSize: 4, MaxFetchTime: 5 * time.Second, MaxURLsPerHost: 6, MaxBytesPerDomain: 7,
		MaxTime: 8 * time.Hour, MinFreeSpace: 9, MaxWARCSize: 10,
		Delay: 11 * time.Millisecond, Connections: 12, HostsAtOnce: 13, Contact: "https://library.example/",
		Logins: []string{"a.example=ann:hunter2"}, Headers: []string{"b.example=X-Token: hunter2"}, CookieFile: "cookies.txt",
		Proxy: "ann:hunter2@proxy.example:3128", DNS: "127.0.0.1:5353", ConnectTo: []string{"*=127.0.0.1:81"}, AllowPrivate: true,
	}
}

func snapshotRound() *Round {
	return &Round{
		Campaign: "nz", Site: "news", Broad: true, GeoIP: "countries.mmdb", Country: "nz", ExcludedSites: []string{"Spam.example"},
		Seeds:  []Seeds{{URL: "usual.example"}, {URL: "low.example", Priority: LowPriority}, {URL: "high.example", Priority: HighPriority}},
		Steps:  []Limit{{URLs: 10}, {Bytes: 1000}},
		Limits: map[string]Limit{"govt.nz": {}, "ac.nz": {URLs: 5}},
	}
}

func planWithSeeds(t *testing.T, o Options) (*Plan, []SeedList) {
	t.Helper()
	plan, err := NewPlan(o)
	testkit.Must(t, err)
	lists, err := plan.CopySeedLists(spool.NewPool(t.TempDir()))
	testkit.Must(t, err)
	for _, list := range lists {
		t.Cleanup(list.Close)
	}
	return plan, lists
}

func TestEveryFieldIsDeclared(t *testing.T) {
	o := &Options{Round: &Round{}}
	for _, holder := range []reflect.Value{reflect.ValueOf(o).Elem(), reflect.ValueOf(o.Round).Elem()} {
		for field, value := range holder.Fields() {
			i := slices.IndexFunc(declared, func(opt Option) bool { return opt.field(o) == value.Addr().Interface() })
			if i < 0 {
				t.Errorf("%s.%s has no declaration; add one to declared.go", holder.Type().Name(), field.Name)
				continue
			}
			if want := holder.Type() == reflect.TypeFor[Round](); declared[i].inRound != want {
				t.Errorf("%s.%s: inRound is %t, want %t", holder.Type().Name(), field.Name, !want, want)
			}
		}
	}
}

func TestEveryFlagIsReportedAndNoSecretIs(t *testing.T) {
	for _, opt := range declared {
		if opt.help != "" && opt.row == 0 && opt.Name != "archive" {
			t.Errorf("--%s has no row in the settings report", opt.Name)
		}
		if opt.hasSecret != nil && (opt.show == nil || opt.file == noFile) {
			t.Errorf("--%s may hold a secret, so it needs show and file", opt.Name)
		}
	}
}

func TestFlagsSetTheirFields(t *testing.T) {
	want := everyOption(t)
	got := Options{URLs: want.URLs}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	got.AddFlags(flags)
	args := strings.Fields(`--seeds seeds.txt --archive archive --collection maps --mode oai --restart --from 2008-03-13
		--until 2009-01-02T03:04:05Z --set mime:image --full --by-reference --scope domain,prefix --scope tld:nz
		--exclude-regex /calendar/ --robots ignore --max-hops 3 --max-file-size 4B --max-fetch-time 5s --max-urls-per-host 6
		--max-bytes-per-domain 7B --max-time 8h --min-free-space 9B --max-warc-size 10B --delay 11ms --connections 12
		--hosts-at-once 13 --contact https://library.example/ --login a.example=ann:hunter2 --cookies cookies.txt
		--browser never --browser-path chrome --browsers 14 --max-page-time 15s --login-post
		--proxy ann:hunter2@proxy.example:3128 --dns 127.0.0.1:5353 --connect-to *=127.0.0.1:81 --allow-private`)
	testkit.Must(t, flags.Parse(append(args, "--header", "b.example=X-Token: hunter2")))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// Unfinished crawls of earlier releases are found by these values.
func TestQueueNamesAndFingerprintsAreStable(t *testing.T) {
	tests := []struct {
		name               string
		options            Options
		queue, fingerprint string
	}{
		{"one site", Options{Archive: "a", URLs: []string{"example.org"}}, "a43d159c87cefa26.sqlite", `["https://example.org/"]`},
		{
			"every option", everyOption(t), "9d0b51814ef5ebe0.sqlite",
			`["1ecea5deb9eb02f1dcb77ca2ba700be60b3199b76e850d557acc4a8913877333" "https://a.example/docs/" "https://b.example/"]`,
		},
		{"dry run of a patch", Options{Archive: "a", Patch: 7, DryRun: true}, "e13d985d384cbaf4.sqlite", `[]`},
		{"campaign", Options{Archive: "a", Round: snapshotRound()}, "5968c52b24b79d1d.sqlite", `["high.example" "low.example" "usual.example"]`},
	}
	for _, tt := range tests {
		plan, lists := planWithSeeds(t, tt.options)
		if got := plan.QueueName(lists); got != tt.queue {
			t.Errorf("%s: queue %s, want %s", tt.name, got, tt.queue)
		}
		if got := plan.Fingerprint(lists); got != tt.fingerprint {
			t.Errorf("%s: fingerprint %s, want %s", tt.name, got, tt.fingerprint)
		}
	}
}

func TestSettings(t *testing.T) {
	tests := []struct {
		name     string
		options  Options
		wantLast string
	}{
		{"defaults", Options{Archive: "a", URLs: []string{"example.org"}}, "url=example.org|seeds=|collection=default|mode=auto|restart=false|dry-run=false|patch=0|from=|until=|set=|full=false|" +
			"by-reference=false|browser=never|browser-path=|browsers=0|max-page-time=45s|" +
			"scope=host|exclude-regex=|robots=obey|max-hops=1000|max-file-size=0|max-fetch-time=0s|" +
			"max-urls-per-host=0|max-bytes-per-domain=0|max-time=0s|min-free-space=0|max-warc-size=1000000000|delay=0s|connections=1|" +
			"hosts-at-once=256|contact=|login=|header=|cookies=|login-post=false|proxy=|dns=|connect-to=|allow-private=false|"},
		{"every option", everyOption(t), "url=b.example|url=https://a.example/docs/|" +
			"seeds=seeds.txt (sha256:1ecea5deb9eb02f1dcb77ca2ba700be60b3199b76e850d557acc4a8913877333)|collection=maps|mode=oai|" +
			"restart=true|dry-run=false|patch=0|from=2008-03-13|until=2009-01-02T03:04:05Z|set=mime:image|full=true|by-reference=true|" +
			"browser=never|browser-path=chrome|browsers=14|max-page-time=15s|" +
			"scope=domain|scope=prefix|scope=tld:nz|exclude-regex=/calendar/|robots=ignore|max-hops=3|max-file-size=4|" +
			"max-fetch-time=5s|max-urls-per-host=6|max-bytes-per-domain=7|max-time=8h0m0s|min-free-space=9|max-warc-size=10|" +
			"delay=11ms|connections=12|hosts-at-once=13|contact=https://library.example/|login=a.example=Authorization: [redacted]|" +
			"header=b.example=X-Token: [redacted]|cookies=cookies.txt|login-post=true|proxy=http://[redacted]@proxy.example:3128|dns=127.0.0.1:5353|" +
			"connect-to=*=127.0.0.1:81|allow-private=true|"},
		{"campaign", Options{Archive: "a", Round: snapshotRound()}, "campaign=nz|site=news|high-priority=high.example|low-priority=low.example|exclude-sites=spam.example|" +
			"geoip=countries.mmdb|country=NZ|steps=10 URLs|steps=1.0 kB|limits=ac.nz: 5 URLs|limits=govt.nz: unlimited|"},
		{"added seeds", Options{Archive: "a", Round: &Round{Campaign: "nz"}}, "campaign=nz|site=added seeds|high-priority=|low-priority=|exclude-sites=|geoip=|country=|"},
	}
	for _, tt := range tests {
		plan, lists := planWithSeeds(t, tt.options)
		var rows strings.Builder
		for _, setting := range plan.Settings(lists) {
			fmt.Fprintf(&rows, "%s=%s|", setting.Name, setting.Value)
		}
		if got := rows.String(); !strings.HasPrefix(got, "user-agent=sheaf/") || !strings.HasSuffix(got, tt.wantLast) {
			t.Errorf("%s:\ngot  %s\nwant %s", tt.name, got, tt.wantLast)
		}
	}
}

func TestWorkersGetAbsolutePathsAndNoSeeds(t *testing.T) {
	original := func() Options {
		return Options{Logins: []string{"a.example=@login"}, Headers: []string{"b.example=@header"}, Proxy: "@proxy", CookieFile: "cookies", Round: snapshotRound()}
	}
	here, err := filepath.Abs(".")
	testkit.Must(t, err)
	here += string(filepath.Separator)
	want := Options{
		Logins: []string{"a.example=@" + here + "login"}, Headers: []string{"b.example=@" + here + "header"},
		Proxy: "@" + here + "proxy", CookieFile: here + "cookies", Round: snapshotRound(),
	}
	want.Round.Seeds = nil

	given := original()
	got, err := ForWorkers(given)
	testkit.Must(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if !reflect.DeepEqual(given, original()) {
		t.Errorf("the caller's options became %+v", given)
	}
}

func TestWorkersGetNoSecret(t *testing.T) {
	tests := map[string]Options{
		"--login a.example=@FILE, with that file":          {Logins: []string{"a.example=ann:hunter2"}},
		"--header b.example=@FILE, with that file":         {Headers: []string{"b.example=X-Token: a=@hunter2"}},
		"--proxy @FILE, with the proxy's URL in that file": {Proxy: "ann:hunter2@proxy.example"},
	}
	for advice, options := range tests {
		_, err := ForWorkers(options)
		if want := "a cluster stores no secret; write " + advice + " on every worker"; fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Clusters have stored options in this form, and workers reject unknown keys.
func TestStoredJSONIsStable(t *testing.T) {
	const want = `{"URLs":null,"SeedFiles":null,"Archive":"a","Collection":"","Mode":"","Restart":false,"DryRun":false,"Patch":0,"Round":{"Campaign"` +
		`:"nz","Site":"news","Seeds":[{"URL":"usual.example","File":"","Priority":0},{"URL":"low.example","File":"","Priority":1},{"URL":"h` +
		`igh.example","File":"","Priority":-1}],"AddedAfter":null,"ExcludedSites":["Spam.example"],"Broad":true,"GeoIP":"countries.mmdb","C` +
		`ountry":"nz","Steps":[{"URLs":10,"Bytes":0},{"URLs":0,"Bytes":1000}],"Limits":{"ac.nz":{"URLs":5,"Bytes":0},"govt.nz":{"URLs":0,"B` +
		`ytes":0}}},"From":"","Until":"","Set":"","Full":false,"ByReference":false,"Scope":null,"ExcludeRegex":null,"Robots":"","MaxHops":n` +
		`ull,"MaxFileSize":0,"MaxFetchTime":0,"MaxURLsPerHost":0,"MaxBytesPerDomain":0,"MaxTime":0,"MinFreeSpace":0,"MaxWARCSize":0,"Delay"` +
		`:0,"Connections":0,"HostsAtOnce":0,"Contact":"","Logins":null,"Headers":null,"CookieFile":"","Proxy":"","DNS":"","ConnectTo":null,` +
		`"AllowPrivate":false}`
	got, err := json.Marshal(Options{Archive: "a", Round: snapshotRound()})
	testkit.Must(t, err)
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
