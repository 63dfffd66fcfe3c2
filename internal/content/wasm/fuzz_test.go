package wasm_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/wasm"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const withProducers = "\x00asm\x01\x00\x00\x00\x00\x23\x09producers\x01\x0Cprocessed-by\x01\x05rustc\x031.8"

func TestTheProducerIsRead(t *testing.T) {
	if info, err := wasm.Read(testkit.Section(withProducers)); err != nil || info.Producer != "rustc 1.8" {
		t.Errorf("got %+v and %v, want rustc 1.8", info, err)
	}
}

func FuzzModules(f *testing.F) {
	testkit.AddFormats(f, ".wasm")
	f.Add(withProducers)
	f.Fuzz(func(t *testing.T, content string) {
		_, checkErr := wasm.Check(testkit.Section(content))
		if _, err := wasm.Read(testkit.Section(content)); err != nil && checkErr == nil {
			t.Errorf("a well-formed module cannot be read: %v", err)
		}
	})
}
