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

var (
	// The parser tells no positions, so these words are numbered to find them again.
	numberedVar = regexp.MustCompile(`^(?:location|top|import)\$(\d+)$`)
	// The names and dots that lead up to a property.
	chainBefore = regexp.MustCompile(`(?:[\w$]+\s*\??\.\s*)+$`)
	dotBefore   = regexp.MustCompile(`\s*\.\s*$`)
)

// A plan is what a script needs, wherever it is served.
type plan struct {
	edits []edit
	// specifiers are the URLs of static imports.
	specifiers []span
}

type span struct{ start, end int }

func planOf(source string, inFolders bool, options js.Options) plan {
	text := maskedForParser(source)
	tree, err := js.Parse(parse.NewInputBytes(text), options)
	if err != nil {
		return plan{}
	}
	found := findUses(tree, inFolders)
	var varOffsets []int
	if slices.ContainsFunc(found.uses, use.isVariable) {
		varOffsets = offsetsOfVariables(string(text), options)
		if len(varOffsets) != found.variables {
			return plan{}
		}
	}
	var p plan
	for _, quoted := range found.specifiers {
		start := offsetIn(text, quoted)
		p.specifiers = append(p.specifiers, span{start + len(`"`), start + len(quoted) - len(`"`)})
	}
	for _, u := range found.uses {
		switch {
		case u.isVariable():
			p.edits = append(p.edits, u.variableEdit(source, varOffsets[u.variable]))
		case u.role == roleMessage:
			p.edits = append(p.edits, messageEdits(text, offsetIn(text, u.property)+len(u.property))...)
		default:
			p.edits = append(p.edits, u.propertyEdits(source, offsetIn(text, u.property))...)
		}
	}
	return p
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
func offsetsOfVariables(text string, options js.Options) []int {
	var edits []edit
	for _, word := range []string{"location", "top", "import"} {
		for at := range wordsIn(text, word) {
			end := at + len(word)
			isCalled := strings.HasPrefix(strings.TrimLeft(text[end:], space), "(")
			if word != "import" || isCalled {
				edits = append(edits, edit{offset: end, insert: "$" + strconv.Itoa(at)})
			}
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	tree, err := js.Parse(parse.NewInputString(apply(text, edits)), options)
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
