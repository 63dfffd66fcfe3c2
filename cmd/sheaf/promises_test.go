package main

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

var promise = flag.Bool("promise", false, "rewrite api/go.txt, and add what is new to the other listings in api/")

func writeListing(t *testing.T, listing string, lines []string) {
	t.Helper()
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	testkit.Must(t, os.WriteFile(filepath.Join(testkit.Root(t), "api", listing), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
}

// wantPromisesKept compares what there is with its listing. With -promise it adds lines, but removes none.
func wantPromisesKept(t *testing.T, listing string, present []string) {
	t.Helper()
	file := filepath.Join(testkit.Root(t), "api", listing)
	promised := strings.FieldsFunc(testkit.ReadFile(t, file), func(c rune) bool { return c == '\n' })
	for _, line := range promised {
		if !slices.Contains(present, line) {
			t.Errorf("api/%s promises this, which has gone or changed:\n%s", listing, line)
		}
	}
	added := slices.DeleteFunc(present, func(line string) bool { return slices.Contains(promised, line) })
	if *promise {
		writeListing(t, listing, append(promised, added...))
	} else if len(added) > 0 {
		t.Errorf("api/%s lacks these; to keep them for good, run go test ./cmd/sheaf -run Promised -promise\n%s", listing, strings.Join(added, "\n"))
	}
}

func eachCommand(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, below := range command.Commands() {
		eachCommand(below, visit)
	}
}

func TestPromisedCommands(t *testing.T) {
	var lines []string
	eachCommand(rootCommand(), func(c *cobra.Command) {
		lines = append(lines, c.CommandPath())
		c.Flags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("%s --%s %s", c.CommandPath(), f.Name, f.Value.Type())
			if lines = append(lines, line); f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s", c.CommandPath(), f.Shorthand))
			}
		})
	})
	for _, kind := range report.Kinds() {
		lines = append(lines, "sheaf report "+kind.Name)
	}
	wantPromisesKept(t, "commands.txt", lines)
}

// The options are those that an unknown one is told about. JSON's keys are in the Go listing.
func TestPromisedDirectives(t *testing.T) {
	plugins, err := builtin.Names("all")
	testkit.Must(t, err)
	var lines []string
	for _, name := range plugins {
		lines = append(lines, "oai_pmh plugin "+name)
	}
	for place, block := range map[string]string{"oai_pmh": "zzzzzz", "oai_pmh plugin NAME": "plugin wc {\nzzzzzz\n}"} {
		dir := testkit.Files{"Caddyfile": "example.org {\noai_pmh {\n" + block + "\n}\n}"}.Write(t, t.TempDir())
		said := finish(t, command(t, "adapt", "--config", dir+"/Caddyfile")).stderr
		for option := range strings.SplitSeq(regexp.MustCompile(`(\w+, ){5,}\w+`).FindString(said), ", ") {
			lines = append(lines, place+" "+option)
		}
	}
	wantPromisesKept(t, "directives.txt", lines)
}

// publicPackages returns those that other programs can import, as the compiler sees them.
func publicPackages(t *testing.T) (public []*types.Package) {
	t.Helper()
	compiled := map[string]string{}
	paths := slices.DeleteFunc(goList(t, module+"..."), regexp.MustCompile(`/(internal|cmd)/`).MatchString)
	for _, line := range goList(t, append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		compiled[path] = file
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range paths {
		loaded, err := loader.Import(path)
		testkit.Must(t, err)
		public = append(public, loaded)
	}
	return public
}

func TestPromisedGoAPI(t *testing.T) {
	var lines []string
	for _, p := range publicPackages(t) {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				for _, line := range declarations(object) {
					lines = append(lines, strings.TrimPrefix(p.Path(), module)+": "+line)
				}
			}
		}
	}
	if *promise {
		writeListing(t, "go.txt", lines)
	}
	wantPromisesKept(t, "go.txt", lines)
}

// spell leaves out the names of parameters, on which no caller depends.
func spell(typ types.Type) string {
	if s, isFunction := typ.(*types.Signature); isFunction {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var all []*types.Var
			for v := range tuple.Variables() {
				all = append(all, types.NewParam(token.NoPos, nil, "", v.Type()))
			}
			return types.NewTuple(all...)
		}
		typ = types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	}
	return types.TypeString(typ, (*types.Package).Name)
}

func declarations(object types.Object) (lines []string) {
	name := object.Name()
	if c, isConstant := object.(*types.Const); isConstant && !strings.HasPrefix(name, "Default") && !strings.HasPrefix(name, "Max") {
		return []string{fmt.Sprintf("const %s %s = %s", name, spell(c.Type()), c.Val().ExactString())}
	} else if _, isType := object.(*types.TypeName); !isType {
		return []string{name + " " + spell(object.Type())}
	}
	switch shape := object.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, "type "+name+" struct")
		for i := range shape.NumFields() {
			if field := shape.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("type %s struct, %s %s %s", name, field.Name(), spell(field.Type()), shape.Tag(i))))
			}
		}
	case *types.Interface: // on one line, for a new method breaks whoever implements it
		var methods []string
		for method := range shape.Methods() {
			methods = append(methods, method.Name()+" "+spell(method.Type()))
		}
		return []string{fmt.Sprintf("type %s interface { %s }", name, strings.Join(methods, "; "))}
	default:
		lines = append(lines, "type "+name+" "+spell(shape))
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		receiver := "*" + name
		if types.NewMethodSet(object.Type()).Lookup(nil, method.Obj().Name()) != nil {
			receiver = name
		}
		if method.Obj().Exported() {
			lines = append(lines, fmt.Sprintf("(%s).%s %s", receiver, method.Obj().Name(), spell(method.Type())))
		}
	}
	return lines
}

func TestEveryPublicPackageHasACommentAndAnExample(t *testing.T) {
	testkit.Slow(t)
	for _, p := range publicPackages(t) {
		dir, comment, _ := strings.Cut(goList(t, "-f", "{{.Dir}}|{{.Doc}}", p.Path())[0], "|")
		tests, err := filepath.Glob(dir + "/*_test.go")
		testkit.Must(t, err)
		if comment == "" || !slices.ContainsFunc(tests, func(file string) bool { return strings.Contains(testkit.ReadFile(t, file), "\nfunc Example") }) {
			t.Errorf("%s lacks one", p.Path())
		}
	}
}
