package pronom

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"strings"
)

//go:embed builtin.txt
var builtinSignatures string

// Builtin compiles our own signatures for common web, office and media formats.
func Builtin() (*Registry, error) {
	r := newRegistry()
	sum := sha256.Sum256([]byte(builtinSignatures))
	r.Name = fmt.Sprintf("built-in (%x)", sum[:4])
	var current *format
	for number, line := range strings.Split(builtinSignatures, "\n") {
		var err error
		switch fields := splitTrimmed(line, " | "); {
		case fields[0] == "" || line[0] == '#':
		case line[0] != '\t' && len(fields) == 5:
			current = &format{Format: Format{fields[0], fields[1], strings.Trim(fields[2], "-"), fields[3]}, extensions: strings.Fields(fields[4])}
			r.addFormat(current)
		default:
			err = r.addLine(current, strings.TrimSpace(line))
		}
		if err != nil {
			return nil, fmt.Errorf("builtin.txt:%d: %w", number+1, err)
		}
	}
	return r, nil
}

func splitTrimmed(text, separator string) []string {
	parts := strings.Split(text, separator)
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}

func (r *Registry) addLine(f *format, line string) error {
	switch keyword, rest, _ := strings.Cut(line, " "); keyword {
	case "over":
		f.outranks = strings.Fields(rest)
	case "holds":
		f.container = kind(rest)
	case "match":
		s, err := parseSignature(rest)
		if err != nil {
			return err
		}
		r.addRule(f, s)
	case string(kindZIP), string(kindOLE):
		rule := containerRule{format: f, kind: kind(keyword)}
		for _, member := range splitTrimmed(rest, " + ") {
			path, sequences, signed := strings.Cut(member, " = ")
			rule.members = append(rule.members, memberRule{path: path})
			if signed {
				s, err := parseSignature(sequences)
				if err != nil {
					return err
				}
				rule.members[len(rule.members)-1].signatures = []signature{s}
			}
		}
		r.addContainerRule(rule)
	default:
		return errors.New("unknown kind of line")
	}
	return nil
}

func parseSignature(text string) (signature, error) {
	var sequences []sequence
	for _, part := range splitTrimmed(text, " & ") {
		part, atEnd := strings.CutSuffix(part, "$")
		steps, tail, err := parseSteps(part)
		if err != nil {
			return nil, err
		}
		if !atEnd {
			tail.max = unbounded
		}
		sequences = append(sequences, newSequence(steps, tail))
	}
	return newSignature(sequences), nil
}
