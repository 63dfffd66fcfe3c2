// Package bytesize reads sizes as people type them.
package bytesize

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Parse reads a positive size such as 10MB (decimal), 10MiB or 1048576. It
// refuses a comma, which marks thousands for some people and fractions for others.
func Parse(text string) (int64, error) {
	size, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size; write it like 64MB, 1.5GB or 10MiB", text)
	}
	return int64(size), nil
}

// ParseRate reads a size a second, with or without /s after it.
func ParseRate(text string) (int64, error) { return Parse(strings.TrimSuffix(text, "/s")) }

// Format writes a size for a person, in decimal units.
func Format(size int64) string { return humanize.Bytes(uint64(max(size, 0))) }
