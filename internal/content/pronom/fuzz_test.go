package pronom

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func wantEvidence(t *testing.T, r *Registry, content string) {
	t.Helper()
	matches, _ := r.Identify(testkit.Section(content), ".bin") // a damaged container is an error
	if slices.ContainsFunc(matches, func(m Match) bool { return m.Basis == "" || m.Evidence == "" }) {
		t.Errorf("a match has no evidence: %+v", matches)
	}
}

func FuzzIdentify(f *testing.F) {
	f.Add("%PDF-1.4\n%%EOF\n")
	f.Add("\uFEFF<!doctype html><html>")
	f.Add(testkit.Files{"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": `<a office:version="1.2">`}.Zip(f))
	r, err := Builtin()
	testkit.Must(f, err)
	f.Fuzz(func(t *testing.T, content string) { wantEvidence(t, r, content) })
}

func FuzzSignatureFiles(f *testing.F) {
	f.Add(fmt.Sprintf(ownDROIDFile, 1, "4D"), ".ab.M7Z.")
	f.Add(fmt.Sprintf(ownDROIDFile, 1, "'a' ?? [!30:39] {2-*} (41|4243) [&amp;80]"), ".ab.a.x..A\x807Z.")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, signatures, content string) {
		if r, err := Load(testkit.Files{"a.xml": signatures}.Write(t, dir) + "/a.xml"); err == nil {
			wantEvidence(t, r, content)
		}
	})
}
