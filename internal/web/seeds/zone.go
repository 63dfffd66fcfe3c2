package seeds

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

var (
	// A directive, or a record that no title or remark in a list would look like.
	zoneLine       = regexp.MustCompile(`(?i)^\$(?:ORIGIN|TTL)\s|^\S*(?:\s+\d\w*)?(?:\s+IN)?(?:\s+\d\w*)?\s+(?:SOA\s+\S+\s+\S+\s+[(\d]|NS\s+\S+\.\S+\s*(?:;|$)|A\s+(?:\d+\.){3}\d+\s*(?:;|$))`)
	nameServerName = regexp.MustCompile(`^d?ns[\d-]*\.`)
	parserPlace    = regexp.MustCompile(`^dns: | at line: \d+:\d+$`)
)

// An entry whose parenthesis is never closed ends here. A key for DNSSEC has some twenty lines.
const entryLines = 200

func isZone(sample []numbered) bool {
	return slices.ContainsFunc(sample, func(line numbered) bool { return zoneLine.MatchString(line.text) })
}

// A zone is a DNS master file of RFC 1035. Its entries are parsed one by one,
// since the parser cannot go on after an error.
type zone struct {
	in *input
	// owner is the last one named, and delegated the last with name servers of its own.
	origin, apex, owner, delegated string
	yielded                        string
}

// read yields the names that are delegated or have an address, but not those of name servers.
func (z *zone) read(yield func(Line) bool) bool {
	for z.in.fill(1); len(z.in.ahead) > 0; z.in.fill(1) {
		line := Line{Number: z.in.ahead[0].number}
		entry := z.take()
		var name string
		if name, line.Fault = z.siteIn(entry); line.Fault == nil && (name == "" || name == z.yielded) {
			continue
		} else if line.Fault == nil {
			z.yielded = name
			line.Seed, line.Fault = Parse(strings.TrimSuffix(name, "."))
		}
		if line.Text = strings.Join(strings.Fields(entry), " "); !yield(line) {
			return false
		}
	}
	return true
}

// take removes the next entry. Parentheses let it go on over indented lines.
func (z *zone) take() string {
	entry, lines := z.in.ahead[0].text, 1
	for open := depth(entry); open > 0 && lines < entryLines; lines++ {
		if z.in.fill(lines + 1); len(z.in.ahead) <= lines || !strings.ContainsAny(z.in.ahead[lines].text[:1], " \t)0123456789") {
			break
		}
		entry += "\n" + z.in.ahead[lines].text
		open += depth(z.in.ahead[lines].text)
	}
	z.in.ahead = z.in.ahead[lines:]
	return entry
}

// depth counts the parentheses that a line opens, outside quotes and comments.
func depth(line string) (open int) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ';':
			return open
		case c == '(':
			open++
		case c == ')':
			open--
		}
	}
	return open
}

func (z *zone) siteIn(entry string) (string, error) {
	words := strings.Fields(entry)
	switch {
	case len(words) == 0 || words[0][0] == ';':
		return "", nil
	case words[0][0] == '$':
		return "", z.direct(words)
	case entry[0] == ' ' || entry[0] == '\t':
		entry = z.owner + entry
	default:
		z.owner = words[0]
	}
	if z.origin == "" && dns.IsFqdn(z.owner) && slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, "SOA") }) {
		z.origin = strings.ToLower(z.owner)
	} else if z.origin == "" && !dns.IsFqdn(z.owner) {
		return "", fmt.Errorf("the name %.80q is relative to no origin; put a line like $ORIGIN nz. at the top", z.owner)
	}
	parser := dns.NewZoneParser(strings.NewReader(entry+"\n"), z.origin, "")
	parser.SetDefaultTTL(1)
	record, found := parser.Next()
	if !found {
		fault := cmp.Or(parser.Err(), io.ErrUnexpectedEOF)
		return "", fmt.Errorf("it is no DNS record (%.100s); write it like: example IN NS ns1.example.net", parserPlace.ReplaceAllString(fault.Error(), ""))
	}
	return z.siteOf(record.Header()), nil
}

func (z *zone) siteOf(h *dns.RR_Header) string {
	name := strings.ToLower(h.Name)
	if h.Rrtype == dns.TypeSOA {
		z.apex = name
	}
	switch {
	case strings.HasPrefix(name, "*") || strings.HasPrefix(name, "_") || strings.Count(name, ".") < 2:
		return ""
	case h.Rrtype == dns.TypeNS && name != z.apex && name != z.origin:
		z.delegated = name
		return name
	case h.Rrtype != dns.TypeA && h.Rrtype != dns.TypeAAAA && h.Rrtype != dns.TypeCNAME:
		return ""
	case nameServerName.MatchString(name) || z.delegated != "" && strings.HasSuffix(name, "."+z.delegated):
		return ""
	}
	return name
}

func (z *zone) direct(words []string) error {
	switch directive := strings.ToUpper(words[0]); {
	case directive == "$TTL":
	case directive == "$ORIGIN" && len(words) > 1:
		name := strings.ToLower(words[1])
		if !dns.IsFqdn(name) {
			name += "." + strings.TrimPrefix(z.origin, ".")
		}
		z.origin = name
	default:
		return fmt.Errorf("%.80s is not followed; write its records into this file", strings.Join(words, " "))
	}
	return nil
}
