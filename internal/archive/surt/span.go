package surt

import "strings"

// A Span is the keys from First up to but without End.
type Span struct{ First, End string }

// Keys are printable ASCII, so this sorts after any of their characters.
const beyond = "\x7F"

// Only spans one key.
func Only(key string) Span { return Span{key, key + " "} }

// Under spans the keys that begin with prefix.
func Under(prefix string) Span { return Span{prefix, prefix + beyond} }

// Has reports whether a key is in the span.
func (s Span) Has(key string) bool { return s.First <= key && key < s.End }

// Below spans the URLs that begin with address, in the order of their keys.
func Below(address string) []Span {
	prefix := Prefix(address)
	// A folder's own key has lost its slash.
	if folder, isFolder := strings.CutSuffix(prefix, "/"); isFolder && !strings.HasSuffix(folder, ")") && !strings.Contains(folder, "?") {
		return []Span{Only(folder), Under(prefix), Under(folder + "?")}
	}
	return []Span{Under(prefix)}
}

// Domain spans a host, its other ports and its subdomains, in the order of their keys.
func Domain(address string) []Span {
	host := Host(address)
	return []Span{Under(host + ")"), Under(host + ","), Under(host + ":")}
}
