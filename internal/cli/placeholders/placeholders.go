// Package placeholders keeps Caddy from reading braces as placeholders.
package placeholders

import "strings"

// Escape returns text, such as a path, as Caddy must be given it to take it literally.
func Escape(text string) string { return strings.NewReplacer("{", `\{`, "}", `\}`).Replace(text) }
