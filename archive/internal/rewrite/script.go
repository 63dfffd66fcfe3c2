package rewrite

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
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

var (
	// The parser tells no positions, so these words are numbered to find them again.
	trackedWord = regexp.MustCompile(`(?:location|top|import)\b`)
	numberedVar = regexp.MustCompile(`^(?:location|top|import)\$(\d+)$`)
	// The names and dots that lead up to a property.
	chainBefore = regexp.MustCompile(`(?:[\w$]+\s*\??\.\s*)+$`)
	dotBefore   = regexp.MustCompile(`\s*\.\s*$`)
	scriptStart = regexp.MustCompile(`^\x{FEFF}?(?:#!.*\n)?(?:(?:\s|//.*\n|/\*(?s:.*?)\*/)*["']use strict["'];?)?`)
)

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
	isInSource := func(word string) bool { return strings.Contains(source, word) }
	if !slices.ContainsFunc([]string{"location", "top", "import", "export", "postMessage"}, isInSource) {
		return source
	}
	text := maskedForParser(source)
	tree, err := js.Parse(parse.NewInputBytes(text), options)
	if err != nil {
		return source
	}
	found := findUses(tree, r.InFolders)
	var edits []edit
	for _, specifier := range found.specifiers {
		start := offsetIn(text, specifier) + len(`"`)
		edits = r.appendEdit(edits, start, source[start:start+len(specifier)-len(`""`)])
	}
	var varOffsets []int
	if slices.ContainsFunc(found.uses, use.isVariable) {
		varOffsets = offsetsOfVariables(text, options)
		if len(varOffsets) != found.variables {
			return source
		}
	}
	for _, u := range found.uses {
		switch {
		case u.isVariable():
			edits = append(edits, u.variableEdit(source, varOffsets[u.variable]))
		case u.role == roleMessage:
			edits = append(edits, messageEdits(text, offsetIn(text, u.property)+len(u.property))...)
		default:
			edits = append(edits, u.propertyEdits(source, offsetIn(text, u.property))...)
		}
	}
	// Uses are found from the outside in, which is the order for insertions at one offset.
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	return apply(source, edits)
}

// messageEdits takes the offset of a call's arguments. They end at the first closing
// parenthesis after which they can be parsed.
func messageEdits(text []byte, offset int) []edit {
	const longestArguments = 2000
	if text[offset] != '(' {
		return nil
	}
	for end := offset; end < min(len(text), offset+longestArguments); end++ {
		if text[end] != ')' {
			continue
		}
		call := "async () => f" + string(text[offset:end+1])
		if _, err := js.Parse(parse.NewInputString(call), js.Options{}); err == nil {
			return []edit{{offset: offset + len("("), insert: "..." + runtimeName + ".message("}, {offset: end, insert: ")"}}
		}
	}
	return nil
}

// maskedForParser returns a copy in which offsets are unchanged. The parser reads only
// UTF-8, and needs room for one more byte if it is not to make a copy of its own.
func maskedForParser(source string) []byte {
	text := append(make([]byte, 0, len(source)+1), source...)
	if utf8.Valid(text) {
		return text
	}
	for i, c := range text {
		if c >= utf8.RuneSelf {
			text[i] = 'x'
		}
	}
	return text
}

// offsetIn returns where a token is in the text of which it is a slice.
func offsetIn(text, token []byte) int {
	return int(reflect.ValueOf(token).Pointer() - reflect.ValueOf(text).Pointer())
}

// offsetsOfVariables returns where each tracked variable is written, in the order of a
// walk. All uses of a variable share one node, so a second tree is made in which none do.
func offsetsOfVariables(text []byte, options js.Options) []int {
	var edits []edit
	for _, bounds := range trackedWord.FindAllIndex(text, -1) {
		word, rest := string(text[bounds[0]:bounds[1]]), text[bounds[1]:]
		isPartOfName := bounds[0] > 0 && js.IsIdentifierEnd(text[:bounds[0]]) || js.IsIdentifierContinue(rest)
		isKeyword := word == "import" && !strings.HasPrefix(strings.TrimSpace(string(rest[:min(len(rest), 16)])), "(")
		if !isPartOfName && !isKeyword {
			edits = append(edits, edit{offset: bounds[1], insert: "$" + strconv.Itoa(bounds[0])})
		}
	}
	tree, err := js.Parse(parse.NewInputString(apply(string(text), edits)), options)
	if err != nil {
		return nil
	}
	var offsets numberedVariables
	js.Walk(&offsets, tree)
	return offsets
}

// numberedVariables collects the numbers in the names of variables.
type numberedVariables []int

func (n *numberedVariables) Enter(node js.INode) js.IVisitor {
	if variable, ok := node.(*js.Var); ok && len(variable.Data) > len("top$") {
		if parts := numberedVar.FindSubmatch(variable.Data); parts != nil {
			offset, _ := strconv.Atoi(string(parts[1])) // the pattern has checked it
			*n = append(*n, offset)
		}
	}
	return n
}

func (*numberedVariables) Exit(js.INode) {}

func (u use) variableEdit(source string, offset int) edit {
	change := edit{offset: offset, drop: len(u.name)}
	hasKey := strings.HasSuffix(strings.TrimSpace(source[:offset]), ":")
	switch {
	case u.role == roleImport:
		change.insert = dynamicImport
	case u.role == roleAssigned:
		change.insert = runtimeName + ".location"
	case u.role == roleShorthand && !hasKey:
		change.insert = u.name + ":" + runtimeName + "(" + u.name + ")"
	default:
		change.insert = runtimeName + "(" + u.name + ")"
	}
	return change
}

// propertyEdits returns none if a comment or the like hides where the expression begins.
func (u use) propertyEdits(source string, offset int) []edit {
	const longestChain = 200
	before := source[max(0, offset-longestChain):offset]
	chain := chainBefore.FindString(before)
	if !strings.HasPrefix(chain, u.root) || strings.Count(chain, ".") != u.depth {
		return nil
	}
	start := offset - len(chain)
	if u.role == roleAssigned {
		dot := offset - len(dotBefore.FindString(before))
		return []edit{{offset: start, insert: runtimeName + ".of("}, {offset: dot, insert: ")"}}
	}
	return []edit{{offset: start, insert: runtimeName + "("}, {offset: offset + len(u.name), insert: ")"}}
}
