package rewrite_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/sheaf-archive/sheaf/archive/internal/rewrite"
)

// In these rows, « and » stand for the call that gives a stand-in.
func withCalls(marked string) string {
	return strings.NewReplacer("«", "⟦_sheaf_(⟧", "»", "⟦)⟧").Replace(marked)
}

func TestScriptsGetAStandInForTheirLocation(t *testing.T) {
	for _, marked := range []string{
		`if («location».hostname !== "a.test" || «window.location».origin != x) «document.location».href = y`,
		"/* location */ var a = «location», b = `${«self.location»}`, {host} = «location»; f(«location»)",
		`«location».replace(a); «window?.location»?.host; x = «window
			.location»`,
		`⟦_sheaf_.⟧location = a; ⟦_sheaf_.of(⟧window⟦)⟧.location = b; ⟦_sheaf_.of(⟧«top».frames.main⟦)⟧.location = c`,
		`void (⟦_sheaf_.of(⟧parent.main⟦)⟧.location = a)`,
		`if («top» != self || «window.top» !== window) ««top».location».href = ««window.top».location».href`,
		`f({⟦location:⟧«location»}, {location: «location»})`,
		`function f(location) { return location.host } function g() { return «location».host }`,
		`(function (w) { return «w.location».hostname + w.location.pathname })(window)`,
		`const {location} = window; «location».origin`,
		`var é = /location"/; x = a / «location».port / 2 // ` + "caf\xE9",
		`f("#a").contentWindow.postMessage(⟦..._sheaf_.message(⟧g(")"), «location».origin⟦)⟧); a.postMessage(b, "*"); a.postMessage(b, [c])`,
		`import a from "⟪https://b.test⟫⟦//https-b.test⟧/a.js"; export * from '⟪//b.test⟫⟦//https-b.test⟧/c.js'; import "/d.js"; import "e"`,
		`⟦_sheaf_.import((u,o)=>⟧import⟦(u,o))⟧(a); x = ⟦_sheaf_.import((u,o)=>⟧import⟦(u,o))⟧("https://b.test/"); import("./b.js"); a.import(c)`,
	} {
		source, want := sourceAndResult(withCalls(marked))
		if got := onHosts().Script(source); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestOtherScriptsAreUnchanged(t *testing.T) {
	for _, source := range []string{
		`alert("Use location.href = url"); fetch("https://b.test/"); ` + "`window.location.host` // top.location",
		`var parent = {location: {href: 1}}; parent.location.href = 2; function f(top) { return top.location.href + top }`,
		`function f() { location.href = 1; var location } try {} catch (location) { location.host } for (const top of a) top + 1`,
		`route(location.pathname + window.location.search + location.hash); location.reload()`,
		`var shop = {location: "a"}; document.title = shop.location + shop.location.host + box.top + this.location.href`,
		`f(window); a.location(); (a.location)(); a.location++; delete a.location; a.location += 1; a.location = 1; new a.location.href(); a?.location.href`,
		`f(window); [a.location] = b; ({c: a.location, d: [a.location = 1]} = b); for (a.location of b); (a.location) = 1; typeof location`,
		`top: for (;;) break top; class A { location = 1; top() {} #location; f() { return this.#location.href } }`,
		`this is not JavaScript: location.href`,
	} {
		if got := onHosts().Script(source); got != source {
			t.Errorf("\n got %s\nwant %s", got, source)
		}
	}
}

func TestInFoldersScriptsSeeTheirPathToo(t *testing.T) {
	source, want := sourceAndResult(withCalls(`import "⟦/P/https://a.test⟧/a.js"; import "../b.js"; «location».pathname + location.search`))
	if got := inFolders().Script(source); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestPrependKeepsStrictMode(t *testing.T) {
	for _, marked := range []string{"⟦;S\n⟧a()", "#!node\n/* a */ 'use strict';⟦;S\n⟧a()", "\uFEFF⟦;S\n⟧// a"} {
		source, want := sourceAndResult(marked)
		if got := rewrite.Prepend("S", source); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add(`f(window, {location}); a.location.href = import(top.location = location), [location = 1] = new top.a`)
	f.Fuzz(func(t *testing.T, source string) {
		got := inFolders().Script(source)
		if got == source || !utf8.ValidString(source) {
			return
		}
		if _, err := js.Parse(parse.NewInputString(got), js.Options{}); err != nil {
			t.Errorf("%q became %q: %v", source, got, err)
		}
	})
}
