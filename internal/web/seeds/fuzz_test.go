package seeds_test

import (
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

// Seeds are stored as text, so each must read back as itself.
func wantStableSeeds(t *testing.T, text string) {
	t.Helper()
	last := 0
	for line, err := range seeds.Read(strings.NewReader(text)) {
		if err != nil {
			return
		} else if line.Number <= last {
			t.Errorf("line %d comes after line %d", line.Number, last)
		}
		if last = line.Number; line.Fault == nil {
			if again, err := seeds.Parse(line.String()); err != nil || again.String() != line.String() {
				t.Errorf("%q reads back as %v: %v", line.Seed, again.URL, err)
			}
		}
	}
}

func FuzzLists(f *testing.F) {
	f.Add("Sites of 2026\n\nName;URL\n\"a\nb\";https://a.test/x;y\nc;māori.test:80\n")
	f.Add("<a.test> # remark\r\nSee http://[::1]/a b.pdf\r\nme:secret@b.test")
	f.Fuzz(wantStableSeeds)
}

func FuzzZones(f *testing.F) {
	f.Add("@ IN SOA a. b. ( 1 ; \"(\n 2 3 4 5 )\none NS ns.one\n  NS b.test.\nns.one A 192.0.2.1\n$ORIGIN co\ntw\\111 CNAME @\n$INCLUDE x")
	f.Fuzz(func(t *testing.T, records string) { wantStableSeeds(t, "$ORIGIN nz.\n"+records) })
}
