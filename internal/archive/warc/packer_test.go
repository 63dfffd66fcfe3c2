package warc

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestAnyMixOfNoiseAndTextUnpacksAndItsTextShrinks(t *testing.T) {
	random, z := rand.New(rand.NewPCG(1, 2)), newPacker(flate.DefaultCompression)
	for round := range 100 {
		var want, packed bytes.Buffer
		most := 100
		z.begin(&packed)
		for range round % 7 {
			size := random.IntN(1 << random.IntN(19))
			piece := strings.Repeat("the same words again ", size/21)
			if most += size/20 + 200; random.IntN(2) == 0 {
				piece, most = testkit.Noise(byte(round), size), most+size
			}
			_, err := io.WriteString(io.MultiWriter(z, &want), piece)
			testkit.Must(t, err)
		}
		testkit.Must(t, z.end())
		if packed.Len() > most {
			t.Errorf("round %d: %d bytes became %d, want at most %d", round, want.Len(), packed.Len(), most)
		}
		unpacked, err := gzip.NewReader(&packed)
		testkit.Must(t, err)
		if got, err := io.ReadAll(unpacked); err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("round %d: %d of %d bytes came back, with %v", round, len(got), want.Len(), err)
		}
	}
}

func TestNoiseIsToldFromText(t *testing.T) {
	noise, text := testkit.Noise(1, 32<<10), strings.Repeat("some words ", 1000)
	for content, want := range map[string]bool{noise: true, noise[:100]: false, text: false, noise + text: false, noise + string(make([]byte, 4<<10)): false} {
		if got := isNoise([]byte(content)); got != want {
			t.Errorf("%d bytes that end in %q: %t", len(content), content[len(content)-8:], got)
		}
	}
}
