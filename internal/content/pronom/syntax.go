package pronom

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// One token of PRONOM's syntax, as DROID extends it for containers.
	token = regexp.MustCompile("^(?:'[^']+'|`[^`]+`|(?:[0-9A-Fa-f]{2})+|\\[(?:'[^']*'|[^\\]])+\\]|\\?\\?|\\*|\\{[^}]*\\}|[(|)])")
	class = regexp.MustCompile(`^\[\s*([!^]?)\s*(&?)\s*('[^']+'|[0-9A-Fa-f]+)\s*(?:[:-]\s*('[^']+'|[0-9A-Fa-f]+)\s*)?\]$`)
	gap   = regexp.MustCompile(`^\{(\d{1,8})(?:-(\d{1,8}|\*))?\}$`)
)

// parseSteps reads a sequence:
//
//	4D5A 'text' `any case`    bytes
//	[30:39] [!00] [&01]       a range, anything but, all of these bits
//	(0D0A|0A)                 alternatives
//	?? {4} {0-16} {2-*} *     gaps
//
// It returns any gap after the last step too.
func parseSteps(text string) (steps []step, trailing span, err error) {
	var p parser
	for rest := strings.TrimSpace(text); rest != "" && err == nil; {
		next := token.FindString(rest)
		if rest = strings.TrimSpace(rest[len(next):]); next == "" {
			err = fmt.Errorf("cannot read %.20q", rest)
		} else {
			err = p.take(next)
		}
	}
	if p.endStep(); err == nil && (p.inGroup || len(p.steps) == 0) {
		err = errors.New("it is empty, or a bracket is left open")
	}
	if err != nil {
		return nil, span{}, fmt.Errorf("in the sequence %.60q: %w", text, err)
	}
	return p.steps, p.current.gap, nil
}

type parser struct {
	steps   []step
	current step
	pattern pattern
	inGroup bool
}

func (p *parser) endPattern() {
	if p.pattern.length > 0 {
		p.current.patterns, p.pattern = append(p.current.patterns, p.pattern), pattern{}
	}
}

func (p *parser) endStep() {
	if p.endPattern(); len(p.current.patterns) > 0 {
		p.steps, p.current = append(p.steps, p.current), step{}
	}
}

func (p *parser) take(token string) error {
	switch c := token[0]; {
	case c == '(' && !p.inGroup, c == ')' && p.inGroup:
		p.endStep()
		p.inGroup = c == '('
	case c == '|' && p.inGroup:
		p.endPattern()
	case strings.IndexByte("?*{", c) >= 0 && !p.inGroup:
		skipped, err := parseGap(token)
		p.endStep()
		p.current.gap = p.current.gap.plus(skipped)
		return err
	default:
		a, err := parseAtom(token)
		if err == nil {
			p.pattern.add(a)
		}
		return err
	}
	return nil
}

func parseGap(token string) (span, error) {
	switch token {
	case "??":
		return span{1, 1}, nil
	case "*":
		return span{0, unbounded}, nil
	}
	parts := gap.FindStringSubmatch(token)
	if parts == nil {
		return span{}, fmt.Errorf("%s is not a gap", token)
	}
	least, _ := strconv.Atoi(parts[1])
	most, err := strconv.Atoi(cmp.Or(parts[2], parts[1]))
	if err != nil {
		most = unbounded
	}
	return span{least, max(least, most)}, nil
}

func parseAtom(token string) (a atom, err error) {
	if token[0] == '`' {
		return atom{test: anyCase, low: []byte(token[1 : len(token)-1])}, nil
	}
	parts := class.FindStringSubmatch(token)
	if parts == nil {
		a.low, err = parseBytes(token)
		return a, err
	}
	a = atom{test: between, negated: parts[1] != ""}
	if parts[2] != "" {
		a.test = allBits
	}
	var highErr error
	a.low, err = parseBytes(parts[3])
	if a.high, highErr = parseBytes(cmp.Or(parts[4], parts[3])); err != nil || highErr != nil || len(a.low) != len(a.high) {
		return a, fmt.Errorf("%s is not a range of bytes", token)
	}
	return a, nil
}

func parseBytes(token string) ([]byte, error) {
	if token[0] == '\'' {
		return []byte(token[1 : len(token)-1]), nil
	}
	decoded, err := hex.DecodeString(token)
	if err != nil {
		return nil, fmt.Errorf("%s cannot stand here", token)
	}
	return decoded, nil
}
