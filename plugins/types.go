package plugins

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// Types are patterns of MIME types, such as text/* or image/jp*. No pattern
// at all matches every type.
type Types []string

// Validate names the first malformed pattern.
func (t Types) Validate() error {
	for _, pattern := range t {
		kind, subtype, _ := strings.Cut(pattern, "/")
		_, err := path.Match(pattern, "")
		if err != nil || kind == "" || subtype == "" || strings.ContainsAny(subtype, "/;, ") {
			return fmt.Errorf("%q is not a pattern of MIME types; write it like text/html, image/* or */*, with spaces between several", pattern)
		}
	}
	return nil
}

// Match ignores letter case and the parameters of contentType.
func (t Types) Match(contentType string) bool {
	return t.matchEssence(format.Essence(contentType))
}

func (t Types) matchEssence(essence string) bool {
	return len(t) == 0 || slices.ContainsFunc(t, func(pattern string) bool {
		// Most patterns fail at their first or last letter, and this is asked often.
		if differ(pattern, essence, 0, 0) || differ(pattern, essence, len(pattern)-1, len(essence)-1) {
			return false
		}
		matched, _ := path.Match(strings.ToLower(pattern), essence) // a malformed pattern matches nothing
		return matched
	})
}

// differ reports whether a pattern has a plain letter at i that text lacks at j.
func differ(pattern, text string, i, j int) bool {
	return pattern != "" && pattern[i] >= 'a' && pattern[i] <= 'z' && pattern[i] != text[j]
}
