package varying_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/varying"
)

var noon = time.Date(2026, 3, 13, 12, 7, 21, 0, time.UTC)

func answer(body string, at time.Time) varying.Answer {
	contentType := "text/html"
	if strings.HasPrefix(body, "{") {
		contentType = "application/json"
	} else if !strings.Contains(body, "<") {
		contentType = "text/plain"
	}
	return varying.Answer{Body: []byte(body), ContentType: contentType, Time: at}
}

// judge learns from the first two forms of a page, and judges the third a month later.
func judge(page string, first, second, later string) varying.Verdict {
	fill := func(form string) string {
		var values []any
		for value := range strings.SplitSeq(form, "¦") {
			values = append(values, value)
		}
		return fmt.Sprintf(page, values...)
	}
	kept := answer(fill(second), noon)
	parts := varying.Learn(kept, answer(fill(first), noon.Add(-time.Second)))
	verdict, _ := varying.Compare(kept, parts, answer(fill(later), noon.Add(777*time.Hour+5*time.Minute)))
	return verdict
}

func TestOnlyWhatVariesByItselfIsIgnored(t *testing.T) {
	const article = "<h1>Bridge</h1><p>It is open.</p>"
	for _, tt := range []struct {
		name, page, first, second, later string
		want                             varying.Verdict
	}{
		{"a nonce", article + `<input value="%s">`, "a81f", "77c0", "9d2e", varying.Same},
		{"a nonce in a script", article + `<script>t="%s";</script>`, "q+Z/xA==", "Tk9uY2Ux", "YW5vdGhlcg==", varying.Same},
		{"a nonce in JSON", `{"title": "%s", "id": "%s"}`, "Bridge¦a1", "Bridge¦b2", "Bridge¦c3", varying.Same},
		{"a clock, in another month", article + "<p>%s</p>", "Fri, 13 Mar 2026 01:00:00", "Fri, 13 Mar 2026 01:00:01", "Mon, 6 Apr 2026 09:15:59", varying.Same},
		{"a timer in a comment", article + "<!-- took %s seconds -->", "0.12", "0.31", "0.2", varying.Same},
		{"a rotating quotation", article + "<p>Tip: %s</p>", "The early bird wins.", "The end is near!", "Look before you leap.", varying.Same},
		{"a rotating image", article + `<img src="%s">`, "/red.png", "/blue.png", "/green.png", varying.Same},
		{"rotating markup", article + "<aside>%s</aside>", "<b>Buy</b> tea", "<img src=x.png>", "<ul><li>Visit</li></ul>", varying.Same},
		{"a clock with minutes", article + "<p>%s</p>", "1:07 PM", "1:07 PM", "10:12 PM", varying.Same},
		{"a Unix time", article + `<img src="/run?id=a&%s">`, "1773403641", "1773403641", "1776201141", varying.Same},
		{"a nonce that lasts for hours", article + `<script>s={"nonce":"%s"}</script>`, "0a1b2c3d4e", "0a1b2c3d4e", "ffee99dd88", varying.Same},

		{"an edit beside a clock", "<p>Price: %s, %s</p>", "10¦12:00:00", "10¦12:00:01", "12¦13:00:00", varying.Changed},
		{"an edit beside a nonce", "%s %s", "open¦a1", "open¦b2", "closed¦c3", varying.Changed},
		{"an edit in JSON", `{"title": "%s", "id": "%s"}`, "Bridge¦a1", "Bridge¦b2", "Tunnel¦c3", varying.Changed},
		{"an edit before a quotation", "<h1>a</h1><p>%s. %s</p>", "Open¦Be good.", "Open¦Stay calm.", "Closed¦Go on.", varying.Changed},
		{"an edit between two quotations", "<h1>a</h1><p>%s. %s. %s</p>", "Go¦It is open¦Be good", "Stay¦It is open¦Sit down", "Run¦It is shut¦Get up", varying.Changed},
		{"a comment beside a banner", article + `<div>%s<img src="%s"></div>`, "¦a.png", "¦b.png", "<p>Hello</p>¦c.png", varying.Changed},
		{"a line after a quotation", "Bridge\n%s", "Be good", "Stay calm", "Go on\nA new line", varying.Changed},
		{"prose in place of a nonce", article + "<p>%s</p>", "a81f", "77c0", "Closed today", varying.Changed},
		{"other opening hours", article + "<p>%s</p>", "9:00", "9:00", "10:00", varying.Changed},
		{"only white space in a tag", "<p%s>a</p>", "", "", " ", varying.Changed},

		{"an article that was edited between the first two", "<p>Town</p><article>%s</article>", "Open", "Shut", "Gone", varying.Changed},
		{"a comment that came between the first two", article + "<ul><li>One</li>%s</ul>", "", "<li>Two</li>", "<li>Two</li><li>Three</li>", varying.Changed},
		{"a page that is rewritten each time", "<p>%s</p>", "Open", "Shut", "Gone", varying.Changed},
	} {
		if got := judge(tt.page, tt.first, tt.second, tt.later); got != tt.want {
			t.Errorf("%s: verdict %d, want %d", tt.name, got, tt.want)
		}
	}
}

func TestAnEditThatWasTakenForRotationIsFoundOut(t *testing.T) {
	page := func(text string) varying.Answer { return answer("<h1>Bridge</h1><p>"+text+"</p>", noon) }
	for _, tt := range []struct{ name, answers, want string }{
		{"it stands still, and is edited", "Shut Gone Gone", "same unsure unsure"},
		{"it is edited, and stands still", "Gone Gone Gone", "same unsure unsure"},
		{"it rotates, and once repeats itself", "Shut Gone Open Late", "same unsure same same"},
	} {
		kept := page("Shut")
		parts := varying.Learn(kept, page("Open"))
		var got []string
		for text := range strings.FieldsSeq(tt.answers) {
			var verdict varying.Verdict
			verdict, parts = varying.Compare(kept, parts, page(text))
			got = append(got, []string{"same", "unsure", "changed"}[verdict])
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s: %q, want %s", tt.name, got, tt.want)
		}
	}
}

func TestAnyEditOutsideTheVaryingPartsIsAChange(t *testing.T) {
	const page = `<html><head><title>Town news</title><meta name="token" content="§"></head><body><nav><a href="/a">First page</a></nav>` +
		`<p>The bridge has 3 lanes. It opens at 9:30. Today is §.</p><ul><li>One comment</li></ul><script>load("x", "§")</script></body></html>`
	random := rand.New(rand.NewPCG(1, 2))
	serve := func(page string) varying.Answer {
		return answer(strings.ReplaceAll(page, "§", fmt.Sprintf("%016x", random.Uint64())), noon)
	}
	kept := serve(page)
	parts := varying.Learn(kept, serve(page))
	if verdict, _ := varying.Compare(kept, parts, serve(page)); verdict != varying.Same {
		t.Fatalf("the unedited page: verdict %d", verdict)
	}
	for _, word := range strings.Fields("Town news token /a First bridge 3 lanes 9:30 Today One comment load x") {
		for _, edited := range []string{"", word + " more", "7", "Q"} {
			fresh := serve(strings.Replace(page, word, edited, 1))
			if verdict, _ := varying.Compare(kept, parts, fresh); verdict != varying.Changed {
				t.Errorf("%q in place of %q: verdict %d", edited, word, verdict)
			}
		}
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("<p>12:00:01 a. b</p>", "<p>12:00:02 c</p><i>", "x")
	f.Fuzz(func(t *testing.T, first, second, later string) {
		kept := answer(second, noon)
		parts := varying.Learn(kept, answer(first, noon))
		varying.Compare(kept, parts, answer(later, noon))
		if verdict, _ := varying.Compare(kept, parts, kept); verdict != varying.Same {
			t.Errorf("the kept answer itself: verdict %d", verdict)
		}
	})
}
