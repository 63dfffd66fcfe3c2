package campaign

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// A longer file is a list of seeds that was given by mistake, or should be one.
const maxFileSize = 4 << 20

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// A lineError is what is wrong with a line. Line 0 is the command line.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return e.err.Error() }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return lineError{node.Line, fmt.Errorf(format, args...)}
}

// A setting is a key with its value.
type setting struct {
	key   string
	line  int
	value *yaml.Node
}

func readYAML(file string) (*yaml.Node, error) {
	in, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var lines []string
	limited := &io.LimitedReader{R: in, N: maxFileSize}
	scanner := charsets.Lines(limited)
	for scanner.Scan() {
		// A page that an example was copied from may have had no-break spaces.
		lines = append(lines, strings.ReplaceAll(scanner.Text(), "\u00A0", " "))
	}
	if limited.N == 0 {
		return nil, lineError{1, errors.New("the file has over 4 MiB; put the seeds in a file of their own, and name that under seeds")}
	}
	if err := scanner.Err(); err != nil {
		return nil, lineError{len(lines) + 1, err}
	}
	return parseYAML(lines)
}

func parseYAML(lines []string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n") + "\n"))
	var document yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, lineError{1, errors.New("the file is empty; it needs at least name, strategy and seeds")}
	}
	if err != nil {
		return nil, syntaxError(err, lines)
	}
	var second yaml.Node
	err = decoder.Decode(&second)
	if err == nil && second.Content[0].Tag != "!!null" {
		return nil, errorAt(&second, "a second document begins here; give each campaign a file of its own")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(err, lines)
	}
	return document.Content[0], nil
}

// syntaxError names the likeliest cause, since the parser's message does not.
func syntaxError(err error, lines []string) error {
	line := 1
	if found := yamlErrorPrefix.FindStringSubmatch(err.Error()); found != nil && found[1] != "" {
		line, _ = strconv.Atoi(found[1]) // they are digits
	}
	advice := "write KEY: VALUE, indent with spaces, and put a value with : # * or brackets in 'quotes'"
	for i := line - 1; i < min(line+1, len(lines)); i++ {
		if indent := strings.TrimSuffix(lines[i], strings.TrimLeft(lines[i], " \t")); strings.Contains(indent, "\t") {
			line = i + 1
			advice = "indent with spaces, not tabs"
			break
		}
	}
	return lineError{line, fmt.Errorf("this is not YAML (%s); %s", yamlErrorPrefix.ReplaceAllString(err.Error(), ""), advice)}
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// settingsIn returns a mapping's keys as spell gives them.
func settingsIn(node *yaml.Node, example string, spell func(string) string) (all []setting, err error) {
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node, "lines like %q are needed here, with a space after the colon", example)
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		s := setting{spell(node.Content[i].Value), node.Content[i].Line, resolved(node.Content[i+1])}
		if first, repeated := lines[s.key]; repeated {
			err = errors.Join(err, lineError{s.line, fmt.Errorf("%s was given on line %d already; give it once, with a list if it has several values", s.key, first)})
			continue
		}
		all = append(all, s)
		lines[s.key] = s.line
	}
	return all, err
}

func spellKey(key string) string {
	return strings.NewReplacer("_", "-", " ", "-").Replace(strings.TrimPrefix(strings.ToLower(key), "--"))
}

// items treats a single value as a list of one.
func (s setting) items() (all []*yaml.Node) {
	if s.value.Kind != yaml.SequenceNode {
		return []*yaml.Node{s.value}
	}
	for _, item := range s.value.Content {
		all = append(all, resolved(item))
	}
	return all
}

// withText calls use with a node's text, and adds the node's line to any error.
func (s setting) withText(node *yaml.Node, use func(string) error) (err error) {
	switch {
	case node.Kind != yaml.ScalarNode:
		err = errors.New("one plain value is needed here; put it in 'quotes' if it has a colon or brackets")
	case node.Tag == "!!null":
		err = errors.New("the value is missing; give one, or remove the line")
	default:
		err = use(strings.TrimSpace(node.Value))
	}
	if err != nil {
		return lineError{node.Line, fmt.Errorf("%s: %w", s.key, err)}
	}
	return nil
}

func (s setting) one(use func(string) error) error { return s.withText(s.value, use) }

func (s setting) each(use func(string) error) (err error) {
	for _, item := range s.items() {
		err = errors.Join(err, s.withText(item, use))
	}
	return err
}
