package rewrite_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
)

func base() *url.URL { return &url.URL{Scheme: "https", Host: "a.test", Path: "/dir/page"} }

func onHosts() rewrite.Rewriter {
	return rewrite.Rewriter{Base: base(), Root: func(site *url.URL) string { return "//" + site.Scheme + "-" + site.Host }}
}

func inFolders() rewrite.Rewriter {
	return rewrite.Rewriter{Base: base(), InFolders: true, Root: func(site *url.URL) string { return "/P/" + site.Scheme + "://" + site.Host }}
}

// What is to be put in stands in ⟦ ⟧, and what is to be taken out in ⟪ ⟫.
func sourceAndResult(marked string) (source, result string) {
	without := func(text, open, end string) string {
		for strings.Contains(text, open) {
			before, rest, _ := strings.Cut(text, open)
			_, after, _ := strings.Cut(rest, end)
			text = before + after
		}
		return strings.NewReplacer("⟦", "", "⟧", "", "⟪", "", "⟫", "").Replace(text)
	}
	return without(marked, "⟦", "⟧"), without(marked, "⟪", "⟫")
}

func TestInFoldersEveryRootedURLGetsAPrefix(t *testing.T) {
	for _, marked := range []string{
		`<A HREF=⟦/P/⟧http://b.test/?a&amp;b>http://b.test/ caf` + "\xE9" + `</a><a href='next#x'><a href="mailto:a@b.test"><a href="#top">`,
		`<img src=" ⟦/P/https:⟧//b.test/i" srcset="⟦/P/https://a.test⟧/1.png 1x, two.png 2x, ⟦/P/⟧http://b.test/3,4.png 3x">`,
		`<img src="⟪../../⟫../up.png"><form action="⟦/P/https://a.test⟧/find"><object data="⟦/P/https://a.test⟧/o"><p data="/kept">`,
		`<base href="⟦/P/⟧http://b.test/"><a href="⟦/P/http://b.test⟧/x">`,
		`<style>@import "⟦/P/https://a.test⟧/a.css"; /* url(/no) */ p { background: url( '⟦/P/⟧http://b.test/p' ) }</style><p style="background: url(⟦/P/https://a.test⟧/q)">`,
		`<meta http-equiv=Refresh content="0; URL=⟦/P/⟧http://b.test/"><meta ⟦data-archived-⟧http-equiv="Content-Security-Policy" content="x">`,
		`<script src=s.js ⟦data-archived-⟧integrity="x"></script><link ⟦data-archived-⟧rel="dns-prefetch" href="⟦/P/https:⟧//b.test⟦/⟧">`,
		`<noscript><img src="⟦/P/https://a.test⟧/n"></noscript><textarea><img src="/kept"></textarea><!-- <img src="/kept"> -->`,
		`<base href="⟦/P/⟧http://town.test⟦/⟧"><img src="i.png">`,
		`<svg><use xlink:href="⟦/P/https://a.test⟧/i.svg#a"/></svg><a href="http://cut`,
	} {
		source, want := sourceAndResult(marked)
		if got := string(inFolders().Markup([]byte(source), rewrite.Additions{})); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestOnHostsOnlyAbsoluteURLsChange(t *testing.T) {
	for _, marked := range []string{
		`<a href="/a"><a href="../../../b"><a href="⟪https:⟫c"><use href="/icons.svg#i"/><a href="mailto:a@b.test">`,
		`<a href="⟪HTTP://ada:secret@B.test:80⟫⟦//http-b.test⟧?q"><track src='⟪//b.test⟫⟦//https-b.test⟧/t.vtt'><a href="⟪http:b.test ⟫⟦//http-b.test ⟧">`,
		`<a href="⟪http&#58;//b.test/caf&eacute;⟫⟦//http-b.test/caf&#233;⟧">`,
		`<style>p { background: url(⟪https:\/\/b.test⟫⟦//https-b.test⟧\/p) }</style>`,
		`<script type=importmap>{"imports": {"a": "⟪https://b.test⟫⟦//https-b.test⟧/a.js", "b/": "/b/"}}</script>`,
		`<script type="application/json">{"a": "https://b.test/", "b": location.href}</script>`,
		`<p onclick="⟦_sheaf_(⟧location⟦)⟧.href = a; return false"><a href="javascript:⟦_sheaf_.⟧location=b">`,
	} {
		source, want := sourceAndResult(marked)
		got := string(onHosts().Markup([]byte(source), rewrite.Additions{Head: "§"}))
		if got = strings.Replace(got, "§", "", 1); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestWithALoginEveryRequestCarriesIt(t *testing.T) {
	r := onHosts()
	r.FontPass = "P"
	source, want := sourceAndResult(`<script⟦ crossorigin="use-credentials"⟧ src=a></script><img⟦ crossorigin="use-credentials"⟧ ⟦data-archived-⟧crossorigin><img>` +
		`<style>@font-face { src: url(a.woff⟦?_sheaf_font=P⟧), url("b?v=1⟦&_sheaf_font=P⟧#c"), url(data:,d) } p { background: url(e.png) }</style>`)
	if got := string(r.Markup([]byte(source), rewrite.Additions{})); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestPlaylists(t *testing.T) {
	source, want := sourceAndResult("#EXT-X-MAP:URI=\"⟪http://b.test⟫⟦//http-b.test⟧/i.mp4\"\r\n1.ts\n⟪https://b.test⟫⟦//https-b.test⟧/2.ts\n")
	if got := onHosts().Playlist(source); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAdditionsKeepTheDoctypeFirst(t *testing.T) {
	for _, marked := range []string{`<!doctype html><html><head><meta charset=koi8-r><title>a</title></head>⟦H⟧<body>⟦B⟧<p>b`, `⟦HB⟧<p>b`, `text⟦HB⟧`, `⟦H⟧<frameset><frame src=a>`} {
		source, want := sourceAndResult(marked)
		if got := string(inFolders().Markup([]byte(source), rewrite.Additions{Head: "H", Body: "B"})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzMarkup(f *testing.F) {
	f.Add(`<a href=../../x srcset="a,/b" style="a:url(\2f a)" srcdoc="&lt;a href=/>"><style>@import url(../../a`)
	f.Fuzz(func(t *testing.T, source string) {
		if got := inFolders().Markup([]byte(source), rewrite.Additions{Head: "\x00head\x00"}); !strings.Contains(string(got), "\x00head\x00") {
			t.Errorf("%q lacks the addition", got)
		}
	})
}
