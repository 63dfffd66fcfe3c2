package robots_test

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

func TestTheStandardCases(t *testing.T) {
	field := regexp.MustCompile(`(\w+):\s*((?:"(?:[^"\\]|\\.)*"\s*)+|\w+)|\}`)
	literal := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	cases, stated := 0, 0
	for name, text := range testkit.ReadFiles(t, testkit.Shared(t, "robots")) {
		stated += strings.Count(text, "expected_outcome") - strings.Count(text, "GOOGLE_SPECIFIC")
		var file, target, agent, outcome string
		for _, match := range field.FindAllStringSubmatch(text, -1) {
			var value string
			for _, quoted := range literal.FindAllString(match[2], -1) {
				part, err := strconv.Unquote(quoted)
				testkit.Must(t, err)
				value += part
			}
			switch match[1] {
			case "robotstxt":
				file = value
			case "testurl":
				target = value
			case "useragent":
				agent = value
			case "expected_outcome":
				outcome = match[2]
			case "test_type":
				outcome = ""
			}
			if match[0] != "}" || outcome == "" {
				continue
			}
			u, err := url.Parse(target)
			testkit.Must(t, err)
			if rule := robots.Parse([]byte(file)).Forbids(agent, u.RequestURI()); (rule == "") != (outcome == "ALLOWED") {
				t.Errorf("%s: %q for %s at %s: got %q, want %s", name, file, agent, target, rule, outcome)
			}
			cases, outcome = cases+1, ""
		}
	}
	if t.Logf("%d cases", cases); cases != stated || cases == 0 {
		t.Errorf("ran %d cases of %d", cases, stated)
	}
}

func TestMatching(t *testing.T) {
	for _, tt := range []struct{ rules, forbidden, allowed string }{
		{"Disallow: /", "/ /a", "/robots.txt"},
		{"Disallow: /é", "/%C3%A9 /%c3%a9x", "/e /%E9"},
		{"Disallow: /%7Ea b", "/~a%20b /%7e%61%20b", "/~a"},
		{"Disallow: /a%2Fb", "/a%2fb", "/a/b"},
		{"Disallow: /a-%2A-%24", "/a-*-$", "/a-x-$"},
		{"Disallow: /a$b", "/a$b", "/a"},
		{"Disallow: /*.pdf$", "/a.pdf /a.pdf.pdf", "/a.pdf?x /pdf"},
		{"Disallow: /*?\nAllow: /*?page=", "/a?b", "/a /a?page=2"},
		{"Disallow: /a*a$", "/aa", "/a"},
		{"Disallow: /\nAllow: /$", "/a", "/"},
		{"Crawl-delay: 1\nSitemap: /s\nUser-agent: other\nDisallow: /a", "/a", "/b"},
		{"Disallow: /a\nUser-agent: SHEAF/1.0\nDisallow: /b", "/b", "/a"},
		{"Disallow: /a\nUser-agent: sheaf-other\nDisallow: /b", "/a", "/b"},
		{"Disallow: /" + strings.Repeat("*a", 5000) + "b", "", "/" + strings.Repeat("a", 6000)},
		{"Disallow: /a\n#" + strings.Repeat("x", robots.MaxSize-44) + "\nDisallow: /bcdefghijklmnop", "/a", "/bcdefghijklmnop"},
	} {
		file := robots.Parse([]byte("\uFEFFUser-agent: *\n" + tt.rules))
		for want, targets := range map[bool]string{true: tt.forbidden, false: tt.allowed} {
			for target := range strings.FieldsSeq(targets) {
				if got := file.Forbids("sheaf", target); (got != "") != want {
					t.Errorf("%.60q at %.60s: got %.60q, want forbidden: %t", tt.rules, target, got, want)
				}
			}
		}
	}
}

func TestDelaysSitemapsAndOtherRobots(t *testing.T) {
	file := robots.Parse([]byte("Sitemap: http://a.test/s.xml\nUser-agent: slow\nCrawl-delay: 30\nUser-agent: *\nCrawl-delay: 0.5\nDisallow: /\n" +
		"User-agent: friend\nCrawl-delay: NaN\nDisallow: /private\n"))
	for agent, want := range map[string]time.Duration{"slow": 30 * time.Second, "sheaf": time.Second / 2, "friend": 0} {
		if got := file.Delay(agent); got != want {
			t.Errorf("the delay of %s is %s, want %s", agent, got, want)
		}
	}
	if !file.AllowsAnyone("/a") || file.AllowsAnyone("/private") || file.Names("sheaf") || !file.Names("Friend") || file.Sitemaps[0] != "http://a.test/s.xml" {
		t.Errorf("misread: %+v", file)
	}
}

func TestTags(t *testing.T) {
	for header, want := range map[string][2]robots.Wishes{
		"NOFOLLOW,noarchive":                                 {{NoFollow: true, NoArchive: true}},
		"none":                                               {{NoFollow: true, NoIndex: true}},
		"otherbot: noindex, nofollow":                        {},
		"otherbot: none, Sheaf: nofollow":                    {{}, {NoFollow: true}},
		"max-image-preview: none, noindex":                   {{NoIndex: true}},
		"unavailable_after: Fri, 25 Jun 2010 15:00, noindex": {{NoIndex: true}},
	} {
		tags := robots.Tags{Agent: "sheaf"}
		if tags.AddHeader(header); [2]robots.Wishes{tags.General, tags.Named} != want {
			t.Errorf("%q: got %+v, want %+v", header, tags, want)
		}
	}
}

func TestAFileIsObeyedHoweverItWasSaved(t *testing.T) {
	const clean = "User-agent: *\nDisallow: /bücher\n"
	saved := []string{"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "Our rules\nUSER-AGENT:\u00A0*\n\tdisallow : /b%c3%bccher"}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		testkit.Must(t, err)
		saved = append(saved, wide)
	}
	for _, text := range saved {
		if file := robots.Parse([]byte(text)); file.Forbids("sheaf", "/b%C3%BCcher/1") == "" || file.Forbids("sheaf", "/b") != "" {
			t.Errorf("%q is misread", text)
		}
	}
}
