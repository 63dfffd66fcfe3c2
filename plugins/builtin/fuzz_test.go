package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// The runner turns a panic into a plugin's error, so that is where one shows.
func FuzzValidatorsAndReaders(f *testing.F) {
	for mime, content := range ownFiles(f) {
		f.Add(mime, content)
	}
	f.Add(format.TIFF, "II*\x00\x08\x00\x00\x00\x01\x00\x00\x01\x03\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00")
	f.Add("application/rtf", `{\rtf1\ansi{\info{\title a\'e9\u233?}}b}`)
	for name, content := range todaysFiles(f) {
		f.Add(servedAs(name), content)
	}
	all := runnerOf(f, "file", "wc", "exif", "dc", "summary", "properties", "validate")
	f.Fuzz(func(t *testing.T, mime, content string) {
		results, err := all.Describe(t.Context(), resource(content, mime))
		testkit.Must(t, err)
		for _, r := range results {
			if text := fmt.Sprint(r.Err); strings.Contains(text, "crashed") || strings.Contains(text, "timed out") {
				t.Errorf("%s: %s", r.Name, text)
			}
		}
	})
}
