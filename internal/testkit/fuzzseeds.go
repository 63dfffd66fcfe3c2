package testkit

import (
	"path/filepath"
	"slices"
	"testing"
)

// AddFormats seeds a fuzzer with the small files of today's formats that have some extensions.
func AddFormats(f *testing.F, extensions ...string) {
	f.Helper()
	for name, content := range ReadFiles(f, filepath.Join(Root(f), "plugins", "builtin", "testdata", "formats")) {
		if slices.Contains(extensions, filepath.Ext(name)) {
			f.Add(content)
		}
	}
}
