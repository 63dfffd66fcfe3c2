package plugins

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/format"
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
	essence := format.Essence(contentType)
	return len(t) == 0 || slices.ContainsFunc(t, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), essence) // a malformed pattern matches nothing
		return matched
	})
}
