package rewrite

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// A role is what a script does with an expression.
type role int

const (
	// roleOther is anything that wrapping the expression would break, such as a call or a declaration.
	roleOther role = iota
	roleRead
	roleAssigned
	// roleShorthand is a read into a property of the same name, as in {location}.
	roleShorthand
	roleImport
	// roleMessage is a call of postMessage that may name an origin.
	roleMessage
)

// A use is an expression that may be the window's location or top, or an import that may be of a URL.
type use struct {
	name string
	role role
	// variable is its place among the script's tracked variables, in the order of a walk.
	variable int
	// property is the name's token if it follows a dot. Then root is the first name
	// of the expression, and depth is the number of its dots.
	property []byte
	root     string
	depth    int
	// isGuess says that it starts from a local variable, which seldom holds a window.
	isGuess bool
}

func (u use) isVariable() bool { return u.property == nil }

// A useFinder walks one script.
type useFinder struct {
	uses []use
	// specifiers are the quoted URLs of static imports.
	specifiers [][]byte
	// variables counts the tracked variables, whether they are uses or not.
	variables int

	inFolders bool
	// sharesWindow says that the script puts the window into a variable or passes it on.
	sharesWindow bool
	// unpacksLocation says that it has a pattern such as {location} = window.
	unpacksLocation bool
	ancestors       []js.INode
}

func findUses(tree *js.AST, inFolders bool) *useFinder {
	f := &useFinder{inFolders: inFolders}
	js.Walk(f, tree)
	f.uses = slices.DeleteFunc(f.uses, func(u use) bool {
		if u.isVariable() {
			return u.isGuess && !f.unpacksLocation
		}
		return u.isGuess && !f.sharesWindow
	})
	return f
}

func (f *useFinder) Enter(node js.INode) js.IVisitor {
	switch n := node.(type) {
	case *js.Var:
		f.visitVariable(n)
	case *js.DotExpr:
		f.visitProperty(n)
	case *js.LiteralExpr:
		if n.TokenType == js.ImportToken && f.isCallee(n) {
			f.visitImportCall()
		}
	case *js.ImportStmt:
		f.visitSpecifier(n.Module)
	case *js.ExportStmt:
		f.visitSpecifier(n.Module)
	case *js.BindingElement:
		f.visitBinding(n)
	}
	f.ancestors = append(f.ancestors, node)
	return f
}

func (f *useFinder) Exit(js.INode) { f.ancestors = f.ancestors[:len(f.ancestors)-1] }

func (f *useFinder) parent() js.INode { return f.ancestors[len(f.ancestors)-1] }

func (f *useFinder) isCallee(node js.IExpr) bool {
	call, isCall := f.parent().(*js.CallExpr)
	return isCall && call.X == node
}

func isGlobal(v *js.Var) bool {
	for v.Link != nil {
		v = v.Link
	}
	return v.Decl == js.NoDecl
}

func isWindowName(name []byte) bool {
	switch string(name) {
	case "window", "self", "globalThis", "document":
		return true
	}
	return false
}

func (f *useFinder) visitVariable(v *js.Var) {
	if isWindowName(v.Data) && isGlobal(v) && f.isPassedOn() {
		f.sharesWindow = true
	}
	name := string(v.Data)
	if name != "location" && name != "top" {
		return
	}
	u := use{name: name, role: f.roleOf(v), variable: f.variables, isGuess: !isGlobal(v)}
	f.variables++
	isLocalTop := u.isGuess && name == "top"
	if !isLocalTop && f.needsStandIn(u) {
		f.uses = append(f.uses, u)
	}
}

// isPassedOn reports whether the current node's value goes somewhere, and is not only looked into.
func (f *useFinder) isPassedOn() bool {
	switch f.parent().(type) {
	case *js.DotExpr, *js.IndexExpr, *js.UnaryExpr:
		return false
	}
	return true
}

func (f *useFinder) visitProperty(dot *js.DotExpr) {
	literal, isLiteral := dot.Y.(js.LiteralExpr)
	if !isLiteral {
		return
	}
	name := string(literal.Data)
	if name == "defaultView" || name == "contentWindow" {
		f.sharesWindow = true
	}
	if name == "postMessage" && f.isCallee(dot) && mayNameOrigin(f.parent().(*js.CallExpr)) {
		f.uses = append(f.uses, use{name: name, role: roleMessage, property: literal.Data})
	}
	if name != "location" && name != "top" {
		return
	}
	u := use{name: name, role: f.roleOf(dot), property: literal.Data}
	if u.readChain(dot) && f.needsStandIn(u) {
		f.uses = append(f.uses, u)
	}
}

func mayNameOrigin(call *js.CallExpr) bool {
	if len(call.Args.List) < 2 {
		return false
	}
	switch target := call.Args.List[1].Value.(type) {
	case *js.ArrayExpr:
		return false
	case *js.LiteralExpr:
		return strings.Contains(string(target.Data), "//")
	}
	return true
}

// readChain reports whether the expression is only names and dots, and may lead to a window's property.
func (u *use) readChain(dot *js.DotExpr) bool {
	var start js.IExpr = dot
	var isOptional bool
	for link, isDot := dot, true; isDot; link, isDot = start.(*js.DotExpr) {
		isOptional = isOptional || link.Optional
		start = link.X
		u.depth++
	}
	root, isVariable := start.(*js.Var)
	if !isVariable {
		return false
	}
	u.root = string(root.Data)
	u.isGuess = !isGlobal(root)
	isWindow := !u.isGuess && isWindowName(root.Data)
	isFrame := slices.Contains([]string{"top", "parent", "frames", "opener"}, u.root)
	switch {
	case u.name == "top":
		return isWindow && u.depth == 1
	case isOptional:
		return isWindow && u.depth == 1 // elsewhere, parentheses would end the short circuit
	case isFrame:
		return !u.isGuess
	}
	u.isGuess = !isWindow
	return true
}

func (f *useFinder) needsStandIn(u use) bool {
	switch {
	case u.role == roleOther:
		return false
	case u.role == roleAssigned:
		return u.name == "location" && !u.isGuess
	case u.name == "top":
		return true
	}
	dot, isDot := f.parent().(*js.DotExpr)
	if !isDot {
		return true
	}
	property, _ := dot.Y.(js.LiteralExpr)
	switch string(property.Data) {
	case "href", "origin", "protocol", "host", "hostname", "port", "assign", "replace", "toString", "ancestorOrigins":
		return true
	case "pathname":
		return f.inFolders
	}
	return false
}

// roleOf takes the current node.
func (f *useFinder) roleOf(node js.IExpr) role {
	if f.isConstructor(node) || f.isInPattern(node) {
		return roleOther
	}
	switch parent := f.parent().(type) {
	case *js.BinaryExpr:
		if parent.X == node && parent.Op == js.EqToken {
			return roleAssigned
		}
		return readUnless(parent.X == node && isAssignment(parent.Op))
	case *js.Property:
		if variable, isVariable := node.(*js.Var); isVariable && parent.Name != nil && parent.Name.IsIdent(variable.Data) {
			return roleShorthand
		}
		return roleRead
	case *js.BindingElement:
		return readUnless(parent.Default != node)
	case *js.CallExpr, *js.TemplateExpr:
		return roleOther // it is the callee or the tag
	case *js.DotExpr, *js.IndexExpr, *js.Arg, *js.Element, *js.CondExpr, *js.ReturnStmt, *js.TemplatePart, *js.Field, *js.CommaExpr, *js.GroupExpr, *js.WithStmt:
		return roleRead
	}
	return roleOther
}

func readUnless(isOther bool) role {
	if isOther {
		return roleOther
	}
	return roleRead
}

func isAssignment(operator js.TokenType) bool {
	text := operator.String()
	isComparison := slices.Contains([]string{"==", "===", "!=", "!==", "<=", ">="}, text)
	return strings.HasSuffix(text, "=") && !isComparison
}

// isConstructor reports whether the current node begins what follows new.
func (f *useFinder) isConstructor(node js.IExpr) bool {
	for _, ancestor := range slices.Backward(f.ancestors) {
		switch a := ancestor.(type) {
		case *js.DotExpr:
			node = a
		case *js.IndexExpr:
			node = a
		case *js.NewExpr:
			return a.X == node
		default:
			return false
		}
	}
	return false
}

// isInPattern reports whether the current node is written to from within brackets, as
// in [a.location = 1] = list, or is called or deleted in parentheses.
func (f *useFinder) isInPattern(node js.IExpr) bool {
	outer, ancestors := node, f.ancestors
	assignment, isBinary := f.parent().(*js.BinaryExpr)
	isAssigned := isBinary && assignment.X == node && assignment.Op == js.EqToken
	if isAssigned {
		outer, ancestors = assignment, ancestors[:len(ancestors)-1]
	}
	start := outer
	for _, ancestor := range slices.Backward(ancestors) {
		switch a := ancestor.(type) {
		case *js.Element, *js.Property:
		case *js.ArrayExpr, *js.ObjectExpr, *js.GroupExpr:
			outer = a.(js.IExpr)
		case *js.BinaryExpr:
			return outer != start && a.X == outer && isAssignment(a.Op)
		case *js.ForInStmt:
			return a.Init == outer
		case *js.ForOfStmt:
			return a.Init == outer
		case *js.CallExpr, *js.UnaryExpr:
			_, isGroup := outer.(*js.GroupExpr)
			return isGroup && !isAssigned
		default:
			return false
		}
	}
	return false
}

func (f *useFinder) visitBinding(binding *js.BindingElement) {
	pattern, isPattern := binding.Binding.(*js.BindingObject)
	source, isVariable := binding.Default.(*js.Var)
	if !isPattern || !isVariable || !isWindowName(source.Data) {
		return
	}
	for _, item := range pattern.List {
		if item.Key != nil && item.Key.IsIdent([]byte("location")) {
			f.unpacksLocation = true
		}
	}
}

func (f *useFinder) visitImportCall() {
	u := use{name: "import", role: roleImport, variable: f.variables}
	f.variables++
	arguments := f.parent().(*js.CallExpr).Args.List
	if len(arguments) > 0 && !f.isKnownToBeRelative(arguments[0].Value) {
		f.uses = append(f.uses, u)
	}
}

func (f *useFinder) isKnownToBeRelative(specifier js.IExpr) bool {
	switch s := specifier.(type) {
	case *js.LiteralExpr:
		return s.TokenType == js.StringToken && !f.needsRoot(s.Data)
	case *js.TemplateExpr:
		if len(s.List) == 0 {
			return !f.needsRoot(s.Tail)
		}
		return strings.HasPrefix(string(s.List[0].Value), "`.")
	}
	return false
}

func (f *useFinder) visitSpecifier(quoted []byte) {
	if quoted != nil && f.needsRoot(quoted) {
		f.specifiers = append(f.specifiers, quoted)
	}
}

func (f *useFinder) needsRoot(quoted []byte) bool {
	specifier := string(quoted[1:])
	isPath := strings.HasPrefix(specifier, "/") && !strings.HasPrefix(specifier, "//")
	return isSpecifierAURL(specifier) && (f.inFolders || !isPath)
}

// isSpecifierAURL is false for a relative URL and for the bare name of a package.
func isSpecifierAURL(specifier string) bool {
	parts := urlStart.FindStringSubmatch(specifier)
	return parts[2] != ""
}
