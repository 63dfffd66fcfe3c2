// Package suggest ends an error about a mistyped name with the way to fix it.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that was most likely meant, or "".
func Nearest(typed string, known []string) string {
	best, bestDistance := "", min(3, len(typed)/2+1)
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), name); distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

// Among proposes the nearest of the known names, or lists them all.
func Among(typed string, known []string) string {
	if best := Nearest(typed, known); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of: " + strings.Join(known, ", ")
}
