package caddymodule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

// An option is one kind of line in a block.
type option struct {
	name    string
	example string // of its values
	set     func(args []string) error
	repeats bool
	block   func(*caddyfile.Dispenser) error
}

// errShape means that a line has the wrong number of values.
var errShape = errors.New("wrong number of values")

// parseBlock runs check after each line, so that its error can name that line.
// Unknown lines go to other, unless that is nil.
func parseBlock(d *caddyfile.Dispenser, check func() error, other func([]caddyfile.Token), options []option) error {
	var names, given []string
	for _, o := range options {
		names = append(names, o.name)
	}
	for nesting := d.Nesting(); d.NextBlock(nesting); {
		line := d.Token()
		i := slices.Index(names, line.Text)
		if i < 0 && other != nil {
			other(d.NextSegment())
			continue
		} else if i < 0 {
			return at(line, fmt.Errorf("unknown option %q; %s", line.Text, suggest.Among(line.Text, names)))
		}
		o := options[i]
		if !o.repeats && slices.Contains(given, o.name) {
			return at(line, fmt.Errorf("%s is given twice; remove one", o.name))
		}
		given = append(given, o.name)
		if err := o.set(d.RemainingArgs()); errors.Is(err, errShape) {
			return at(line, fmt.Errorf("%s has the %w; write it like: %s", o.name, err, strings.TrimSpace(o.name+" "+o.example)))
		} else if err != nil {
			return at(line, fmt.Errorf("%s: %w", o.name, err))
		}
		if o.block != nil {
			if err := o.block(d); err != nil {
				return err
			}
		} else if d.NextBlock(d.Nesting()) {
			return at(line, fmt.Errorf("%s takes no block; remove its braces", o.name))
		}
		if err := check(); err != nil {
			return at(line, err)
		}
	}
	return nil
}

func at(line caddyfile.Token, err error) error {
	return fmt.Errorf("%s:%d: %w", line.File, line.Line, err)
}

func one[T any](field *T, parse func(string) (T, error)) func([]string) error {
	return func(args []string) (err error) {
		if len(args) != 1 || args[0] == "" {
			return errShape
		}
		*field, err = parse(args[0])
		return err
	}
}

func many(field *[]string) func([]string) error {
	return func(args []string) error {
		if len(args) == 0 {
			return errShape
		}
		*field = append(*field, args...)
		return nil
	}
}

func flag(field *bool) func([]string) error {
	return func(args []string) error {
		if len(args) != 0 {
			return errShape
		}
		*field = true
		return nil
	}
}

func text(value string) (string, error) { return value, nil }

func isOff(advice string) func(string) (bool, error) {
	return func(value string) (bool, error) {
		if value != "on" && value != "off" {
			return false, fmt.Errorf("%q is neither on nor off%s", value, advice)
		}
		return value == "off", nil
	}
}

func positive(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a whole number above 0; write it in digits only, like 2", value)
	}
	return n, nil
}

func duration(value string) (caddy.Duration, error) {
	d, err := caddy.ParseDuration(value)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a duration above 0; write it with a unit, like 30s or 5m", value)
	}
	return caddy.Duration(d), nil
}
