package font_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/font"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func FuzzFonts(f *testing.F) {
	testkit.AddFormats(f, ".woff", ".woff2")
	f.Fuzz(func(t *testing.T, content string) {
		_, checkErr := font.Check(t.Context(), testkit.Section(content))
		if _, err := font.Read(t.Context(), testkit.Section(content)); err != nil && checkErr == nil {
			t.Errorf("a well-formed font cannot be read: %v", err)
		}
	})
}
