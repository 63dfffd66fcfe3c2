package testkit

import (
	"path"
	"strings"
	"testing"
)

// Sample is an ordinary file, with what other tools say it is.
type Sample struct {
	Name, MIME, PUID string
	Path, Content    string
}

// Extension returns that of the sample's name, with its dot.
func (s Sample) Extension() string { return path.Ext(s.Name) }

// Samples returns the shared documents and media, or skips the test.
func Samples(tb testing.TB) (samples []Sample) {
	tb.Helper()
	dir := Shared(tb, "formats")
	for _, line := range strings.Split(strings.TrimSpace(ReadFile(tb, dir, "expected.tsv")), "\n")[1:] {
		c := strings.Split(line, "\t")
		samples = append(samples, Sample{Name: c[0], MIME: c[1], PUID: c[2], Path: path.Join(dir, c[0]), Content: ReadFile(tb, dir, c[0])})
	}
	return samples
}
