package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/caddytest"
)

// webmaster changes a site at random.
type webmaster struct {
	t      *testing.T
	caddy  *caddytest.Server
	random *rand.Rand
}

// With no rescan, a change that is missed once stays missed.
func (w webmaster) load() { w.caddy.LoadFolder("", "page_size 2\nrescan 1h\nmax_inline_size 2kB") }

func (w webmaster) folder() string {
	return filepath.Join(w.caddy.Root, []string{"a", "a/b", "c"}[w.random.IntN(3)])
}

func (w webmaster) file() string {
	dir := w.folder()
	testkit.Must(w.t, os.MkdirAll(dir, 0o755))
	return filepath.Join(dir, []string{"x.txt", "y.html", "z z.png"}[w.random.IntN(3)])
}

// edit often names a file that is not there, and then does nothing.
func (w webmaster) edit() {
	switch w.random.IntN(10) {
	case 0:
		_ = os.Remove(w.file())
	case 1:
		_ = os.Rename(w.file(), w.file())
	case 2:
		_ = os.Rename(w.folder(), filepath.Join(w.caddy.Root, fmt.Sprint("moved", w.random.IntN(2))))
	case 3:
		_ = os.RemoveAll(w.folder())
	default:
		// Few contents, mostly of one length, so that files return to what they were.
		file, old := w.file(), time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
		testkit.Must(w.t, os.WriteFile(file, []byte(testkit.Noise(byte(w.random.IntN(3)), []int{0, 50, 50, 50, 3000}[w.random.IntN(5)])), 0o644))
		if w.random.IntN(2) == 0 {
			testkit.Must(w.t, os.Chtimes(file, old, old))
		}
	}
}

func (w webmaster) act() {
	switch n := w.random.IntN(40); {
	case n < 2:
		w.load()
	case n < 5:
		w.caddy.Stop()
		w.edit()
		if n == 4 {
			w.caddy.State += "+" // as good as lost
		}
		w.load()
	default:
		w.edit()
	}
}

func TestTheArchiveAlwaysEndsEqualToTheSite(t *testing.T) {
	testkit.Slow(t)
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := webmaster{t: t, caddy: caddytest.New(t), random: rand.New(rand.NewPCG(seed, 0))}
			options := harvester.Options{Mode: harvester.ModeOAI, URLs: []string{w.caddy.URL}, Archive: t.TempDir(), ByReference: seed%2 == 1}
			w.load()
			for round := range 12 {
				for range 6 {
					w.act()
				}
				// Otherwise the boundary second would hide what a list has missed.
				if round%4 == 1 {
					testkit.Get(t, w.caddy.URL+"/oai?verb=Identify")
					time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
				}
				ctx, interrupt := context.WithCancel(t.Context())
				disturbed, actions := options, 8
				disturbed.Progress = func(harvester.Progress) {
					if n := w.random.IntN(30); n == 0 {
						interrupt()
					} else if n < 12 && actions > 0 {
						actions--
						w.act()
					}
				}
				_, _ = harvester.Run(ctx, disturbed) // it may fail, as long as the next makes up for it
				interrupt()

				testkit.Eventually(t, func() string {
					_, err := harvester.Run(t.Context(), options)
					testkit.Must(t, err)
					if differences := testkit.Archived(t, options.Archive, w.caddy.URL).Diff(testkit.ReadFiles(t, w.caddy.Root)); differences != nil {
						return fmt.Sprintf("round %d: %q", round, differences)
					}
					return ""
				})
			}
			succeed(t, command(t, "verify", "--archive", options.Archive))
		})
	}
}
