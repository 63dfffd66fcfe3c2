package rewrite

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2/js"
)

// A script cannot be given another location or top, so the expressions that read
// them are passed through a function of the archive's own script:
//
//	location.hostname      _sheaf_(location).hostname
//	window.top             _sheaf_(window.top)
//	parent.location = url  _sheaf_.of(parent).location = url
//	import(url)            _sheaf_.import((u,o)=>import(u,o))(url)
//	a.postMessage(b, c)    a.postMessage(..._sheaf_.message(b, c))
//
// It returns a stand-in for those two objects, and any other value as it is.
const (
	runtimeName   = "_sheaf_"
	dynamicImport = runtimeName + ".import((u,o)=>import(u,o))"
)

// fallback defines that function with no effect.
const fallback = "var " + runtimeName + "=globalThis." + runtimeName + "||Object.assign(a=>a,{of:a=>a,import:a=>a,message:(...a)=>a});"

// scriptStart is a byte-order mark, a #! line and the directive for strict mode, as far as a script has them.
var scriptStart = regexp.MustCompile(`^\x{FEFF}?(?:#!.*\n)?(?:(?:\s|//.*\n|/\*(?s:.*?)\*/)*["']use strict["'];?)?`)

// Script rewrites a classic script or a module. One that cannot be parsed is left as it is.
func (r Rewriter) Script(source string) string { return r.script(source, js.Options{}) }

// LoneScript is Script for one that may run where the archive's own script does not.
func (r Rewriter) LoneScript(source string) string {
	rewritten := r.Script(source)
	if !strings.Contains(rewritten, runtimeName) {
		return rewritten
	}
	return Prepend(fallback, rewritten)
}

// handler rewrites the body of an event handler, in which return is allowed.
func (r Rewriter) handler(source string) string { return r.script(source, js.Options{Inline: true}) }

// Prepend puts a statement first in a script, but after what must come first.
func Prepend(statement, source string) string {
	at := len(scriptStart.FindString(source))
	return source[:at] + ";" + statement + "\n" + source[at:]
}

func (r Rewriter) script(source string, options js.Options) string {
	if !slices.ContainsFunc([]string{"location", "top", "import", "export", "postMessage"}, func(word string) bool { return hasWord(source, word) }) {
		return source
	}
	plan := r.Scripts.planFor(source, r.InFolders, options)
	edits := slices.Clone(plan.edits)
	for _, specifier := range plan.specifiers {
		edits = r.appendEdit(edits, specifier.start, source[specifier.start:specifier.end])
	}
	// Uses are found from the outside in, which is the order for insertions at one offset.
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	return apply(source, edits)
}

// wordsIn yields the offsets at which a word is not part of a longer name.
func wordsIn(source, word string) iter.Seq[int] {
	isNameByte := func(at int) bool {
		return at >= 0 && at < len(source) && (js.IsIdentifierContinue([]byte{source[at]}) || source[at] >= utf8.RuneSelf)
	}
	return func(yield func(int) bool) {
		for from := 0; ; {
			at := strings.Index(source[from:], word)
			if at < 0 {
				return
			}
			at += from
			from = at + len(word)
			if !isNameByte(at-1) && !isNameByte(from) && !yield(at) {
				return
			}
		}
	}
}

func hasWord(source, word string) bool {
	for range wordsIn(source, word) {
		return true
	}
	return false
}
