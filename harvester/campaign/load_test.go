package campaign_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/campaign"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const plain = "name: nz\nstrategy: snapshot\nseeds: example.org\n"

func loadText(t *testing.T, text string) (*campaign.Campaign, error) {
	t.Helper()
	dir := testkit.Files{
		"c.yaml": text, "list.txt": "a.example\nnot a seed\nb.example\n", "parts.txt": "a.example\nb.example/news/\n", "prose.txt": "Dear all,\n",
	}.Write(t, t.TempDir())
	return campaign.Load(filepath.Join(dir, "c.yaml"))
}

func TestEachFaultIsNamedByItsLineWithAWayToMendIt(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{plain + "shedule: daily", `c.yaml:4: there is no key "shedule"; did you mean "schedule"?`},
		{plain + "frequency: daily", `did you mean "schedule"?`},
		{plain + "max-filesize: 1MB", `c.yaml:4: there is no key "max-filesize"; did you mean "max-file-size"?`},
		{plain + "steps:\n  - 10MB\n  - 500 megs", `c.yaml:6: steps: "500 megs" is not a limit; write a size like 10MB`},
		{plain + "steps: [10k]", `"10k" is not a limit`},
		{plain + "steps: [10,000]", `"000" is not a limit`},
		{plain + "steps: [500MB, 10MB]", "c.yaml:4: steps: 10 MB comes after 500 MB"},
		{plain + "max-file-size: 1,5GB", `c.yaml:4: max-file-size: "1,5GB" is not a size; write it like 64MB`},
		{plain + "schedule: dayly", `c.yaml:4: schedule: "dayly" is not a schedule; did you mean "daily"?`},
		{plain + "schedule: 61 * * * *", "c.yaml:4: schedule: \"61 * * * *\" is not a schedule (end of range (61) above maximum"},
		{plain + "schedule: 0 0 30 2 *", "that day never comes"},
		{plain + "schedule: every 3M", "is not a schedule"},
		{plain + "schedule: TZ=UTC", "is not a schedule"},
		{plain + "schedule: */5 * * * *", "c.yaml:4: this is not YAML"},
		{plain + "delay: 5", `c.yaml:4: delay: "5" is not a length of time; write it with a unit`},
		{plain + "robots: polite", `c.yaml:4: robots: "polite" is not a robots policy`},
		{plain + "scope: [domain, nz]", `c.yaml:4: scope: "nz" is not a scope`},
		{plain + "delay:", "c.yaml:4: delay: the value is missing"},
		{plain + "seeds: example.net", "c.yaml:4: seeds was given on line 3 already"},
		{plain + "limits:\n\tgovt.nz: 5", "c.yaml:5: this is not YAML (found character that cannot start any token); indent with spaces, not tabs"},
		{plain + "limits:\n  news.example.org: 5", "c.yaml:5: news.example.org: a limit counts a whole domain; write example.org"},
		{plain + "limits: 5", `c.yaml:4: lines like "govt.nz: 50000" are needed here`},
		{plain + "high-priority: nowhere.txt", "c.yaml:4: high-priority: there is no file"},
		{plain + "exclude-sites: parts.txt", `parts.txt:2: "b.example/news/" is only a part of a site`},
		{plain + "geoip: list.txt", "list.txt is not a GeoIP database"},
		{plain + "country: NZ", "c.yaml:4: country needs a GeoIP database"},
		{plain + "start: 2027-02-01\nend: 2027-01-01", "c.yaml:5: the end is not after the start"},
		{plain + "start: 1/2/2027", `c.yaml:4: start: "1/2/2027" is not a date`},
		{plain + "metadata-prefix: [mods, 'a b']", "cannot be a format"},
		{plain + "mode: crawl\nby-reference: yes", "need an endpoint"},
		{plain + "---\nname: second", "c.yaml:4: a second document begins here"},
		{"name: a\nstrategy: snapshots\nseeds: a.example\ndelay: x", "did you mean \"snapshot\"?\n"},
		{"name: a\nstrategy: selective\nseeds:\n  - url: a.example\n    depht: 1", `c.yaml:5: there is no key "depht"; did you mean "depth"?`},
		{"name: a\nstrategy: selective\nseeds:\n  - schedule: daily", "c.yaml:4: a site needs one url: or file:"},
		{"strategy: event", "c.yaml:1: the campaign has no name"},
		{"name: a\nstrategy: snapshot", "the campaign has no seeds"},
		{"example.org\nexample.net", `c.yaml:1: lines like "name: elections" are needed here`},
		{"", "c.yaml:1: the file is empty"},
	} {
		if _, err := loadText(t, tt.text); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q:\n got %v\nwant %s", tt.text, err, tt.want)
		}
	}
}

func TestCheckSaysWhatACampaignWouldDo(t *testing.T) {
	c, err := loadText(t, "\uFEFFName: nz\r\nStrategy: Selective\r\nschedule: weekly\r\nmax_hops: 2\r\nsteps: [1_000 URLs, 2 GiB]\r\nrobots: ignore\r\n"+
		"seeds:\r\n  - list.txt\r\n  - c.example\r\n  - url: news.example\r\n    schedule: twice a day\r\n    depth: front page\r\n    delay: 10 seconds\r\n")
	testkit.Must(t, err)
	var skipped []string
	lines, err := c.Check(func(text string) { skipped = append(skipped, filepath.Base(strings.Split(text, ";")[0])) })
	want := `nz: selective, into the collection nz
  seeds: 3 seeds; weekly; depth 2; scope host; robots ignore; delay 1s; each domain 1000 URLs, then 2.1 GB
  news.example: 1 seed; twice a day; front pages only; scope host; robots ignore; delay 10s; each domain 1000 URLs, then 2.1 GB
list.txt:2: "not a seed" is not a web address`
	if got := strings.Join(append(lines, skipped...), "\n"); got != want || err != nil {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
	c, err = loadText(t, plain+"low-priority: prose.txt")
	testkit.Must(t, err)
	if _, err := c.Check(func(string) {}); err == nil || !strings.Contains(err.Error(), "prose.txt has no usable seed") {
		t.Errorf("a list with no seed: %v", err)
	}
}

func TestTheNoticeTellsWebmastersWhatTheFileSays(t *testing.T) {
	c, err := loadText(t, plain+"organisation: <b>Library</b>\nemail: harvest@library.example\ncontact: https://library.example/h\ndelay: 5s\nsteps: [10MB]\nrobots: named-only")
	testkit.Must(t, err)
	var page bytes.Buffer
	testkit.Must(t, c.WriteNotice(&page))
	for _, want := range []string{"&lt;b&gt;Library", "mailto:harvest@library.example", "(&#43;https://library.example/h)", "at least 5 seconds", "10 MB", "rules in robots.txt that name it"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the notice lacks %q:\n%s", want, &page)
		}
	}
	c, _ = loadText(t, plain)
	if err := c.WriteNotice(&page); err == nil {
		t.Error("a notice was written that names nobody")
	}
}

func TestTheNoticeNamesTheSitesThatAreTreatedOtherwise(t *testing.T) {
	c, err := loadText(t, `name: news
strategy: selective
organisation: A library
email: harvest@library.example
max-file-size: 10MB
seeds:
  - plain.example
  - {url: https://bold.example/a/page, robots: ignore}
  - {url: films.example, max-file-size: 4GB}
  - {url: daily.example, schedule: daily}`)
	testkit.Must(t, err)
	var page bytes.Buffer
	testkit.Must(t, c.WriteNotice(&page))
	_, exceptions, _ := strings.Cut(page.String(), "<dl>\n")
	exceptions, _, _ = strings.Cut(exceptions, "</dl>")
	want := "<dt>For bold.example:</dt><dd>The harvest does not obey robots.txt.</dd>\n<dt>For films.example:</dt><dd>Files over 4.0 GB are left out.</dd>\n"
	if exceptions != want {
		t.Errorf("the exceptions are\n%s\nwant\n%s", exceptions, want)
	}
}
