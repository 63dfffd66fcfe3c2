package warc

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const (
	plainHead   = "HTTP/1.1 200 OK\r\n\r\n"
	chunkedHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
)

// film has parts that compress and parts that do not.
func film(size int) string {
	var out strings.Builder
	for i := 0; out.Len() < size; i++ {
		out.WriteString(testkit.Noise(byte(i), 700_000))
		out.WriteString(strings.Repeat(fmt.Sprint("frame ", i), 20_000*(i%3)))
	}
	return out.String()[:size]
}

func inChunks(payload string, size func() int) string {
	var out strings.Builder
	for payload != "" {
		n := min(size(), len(payload))
		fmt.Fprintf(&out, "%x\r\n%s\r\n", n, payload[:n])
		payload = payload[n:]
	}
	return out.String() + "0\r\nExpires: never\r\n\r\n"
}

func encoded(t *testing.T, kind gowarc.RecordType, block string) []byte {
	t.Helper()
	r := New(kind, time.Now(), testkit.Section(block))
	r.Set(gowarc.WarcTargetURI, "http://a.test/film")
	r.Set(gowarc.ContentType, "application/http;msgtype=response")
	var member bytes.Buffer
	testkit.Must(t, (&Encoder{Spools: spool.NewPool(t.TempDir())}).Encode(&member, r))
	return member.Bytes()
}

type countingFile struct {
	io.ReaderAt
	read int
}

func (f *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, offset)
	f.read += n
	return n, err
}

func seekerOf(t *testing.T, member []byte) (*Seeker, *countingFile) {
	t.Helper()
	file := &countingFile{ReaderAt: bytes.NewReader(member)}
	stream, err := new(Streams).Open(io.NewSectionReader(file, 0, int64(len(member))))
	testkit.Must(t, err)
	return stream.Seeker(io.NewSectionReader(file, 0, int64(len(member))), ReadResponse(stream.Fields, stream.Block)), file
}

func readRange(s *Seeker, offset, length int) (string, error) {
	s.MoveTo(int64(offset))
	got, err := io.ReadAll(io.LimitReader(s, int64(length)))
	return string(got), err
}

// unpacked wants exactly one member, as the standard library reads it.
func unpacked(t *testing.T, member []byte) string {
	t.Helper()
	in := bytes.NewReader(member)
	z, err := gzip.NewReader(in)
	testkit.Must(t, err)
	z.Multistream(false)
	record, err := io.ReadAll(z)
	if err != nil || in.Len() > 0 {
		t.Fatalf("%d bytes follow the member: %v", in.Len(), err)
	}
	return string(record)
}

func TestAnyRangeOfALargePayloadIsReadWithoutWhatPrecedesIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	payload, even := film(Large+12345), film(Large)
	fixed := func(size int) func() int { return func() int { return size } }
	broken := inChunks(payload, fixed(1000))
	tests := []struct {
		name        string
		kind        gowarc.RecordType
		block, want string
	}{
		{"a resource", gowarc.Resource, payload, payload},
		{"a response", gowarc.Response, plainHead + payload, payload},
		{"whole segments, after a 100", gowarc.Response, "HTTP/1.1 100 Continue\r\n\r\n" + plainHead + even, even},
		{"no head", gowarc.Response, payload, payload},
		{"called chunked, but not", gowarc.Response, chunkedHead + "plain" + payload, "plain" + payload},
		{"chunks of any size", gowarc.Response, chunkedHead + inChunks(payload, func() int { return 1 + random.IntN(1<<random.IntN(21)) }), payload},
		{"chunks that end with the segments", gowarc.Response, chunkedHead + inChunks(even, fixed(leastStep/4)), even},
		{"one chunk", gowarc.Response, chunkedHead + inChunks(payload, fixed(len(payload))), payload},
		{"cut off in a chunk", gowarc.Response, chunkedHead + inChunks(payload+"lost", fixed(Large*2))[:len("40303d\r\n")+len(payload)], payload},
		{"a broken chunk", gowarc.Response, chunkedHead + broken[:1007*4000] + "nonsense" + broken[1007*4000:], payload[:1000*4000]},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			member := encoded(t, tt.kind, tt.block)
			if !strings.HasSuffix(unpacked(t, member), "\r\n\r\n"+tt.block+"\r\n\r\n") || len(member) > len(tt.block)*9/10 {
				t.Fatalf("a block of %d bytes is not in its member of %d, or is not compressed", len(tt.block), len(member))
			}
			_, err := NewReader(bytes.NewReader(member), int64(len(member))).At(0, func(*gowarc.WarcFields, io.Reader) error { return nil })
			testkit.Must(t, err)

			s, file := seekerOf(t, member)
			size := len(tt.want)
			if s == nil || s.Size() != int64(size) {
				t.Fatalf("seeker %v, want one of %d bytes", s != nil, size)
			}
			if got, err := readRange(s, size-1000, 2000); got != tt.want[size-1000:] || err != nil || file.read > 2*leastStep+64<<10 {
				t.Errorf("the end: %d bytes and %v, after reading %d", len(got), err, file.read)
			}
			ranges := [][2]int{{0, size + 1}, {leastStep - 1, 2}, {leastStep, 1}, {size, 1}}
			for range 20 {
				ranges = append(ranges, [2]int{random.IntN(size), random.IntN(1 << random.IntN(21))})
			}
			for _, r := range ranges {
				if got, err := readRange(s, r[0], r[1]); got != tt.want[r[0]:min(r[0]+r[1], size)] || err != nil {
					t.Errorf("%d bytes from %d: got %d, and %v", r[1], r[0], len(got), err)
				}
			}
		})
	}
}

func TestNoDamagedByteIsReturnedFromARange(t *testing.T) {
	payload := testkit.Noise(1, Large)
	sound := encoded(t, gowarc.Response, plainHead+payload)
	damaged := func(at int) []byte {
		member := bytes.Clone(sound)
		member[at] ^= 1
		return member
	}
	const offset = 3*leastStep + 1000
	s, _ := seekerOf(t, damaged(bytes.Index(sound, []byte(payload[offset:offset+16]))))
	if got, err := readRange(s, offset, 1); got != "" || err == nil {
		t.Errorf("a damaged byte: %q, %v", got, err)
	}
	if got, err := readRange(s, 0, Large); got != payload[:3*leastStep] || err == nil {
		t.Errorf("across the damage: %d bytes, %v", len(got), err)
	}
	if got, err := readRange(s, Large-10, 10); got != payload[Large-10:] || err != nil {
		t.Errorf("after the damage: %q, %v", got, err)
	}

	s, _ = seekerOf(t, damaged(bytes.Index(sound, []byte("200 OK"))+2))
	if _, err := readRange(s, offset, 1); err == nil {
		t.Error("a damaged status goes unnoticed")
	}
	if s, _ := seekerOf(t, damaged(len(gzipHeaderWithExtra)+40)); s != nil {
		t.Error("a damaged table is used")
	}
}

func TestARecordThatWasCompressedAgainHasNoSeeker(t *testing.T) {
	member := encoded(t, gowarc.Resource, film(Large))
	original, err := gzip.NewReader(bytes.NewReader(member))
	testkit.Must(t, err)
	for _, header := range []gzip.Header{{}, original.Header} {
		var again bytes.Buffer
		z, _ := gzip.NewWriterLevel(&again, gzip.NoCompression)
		z.Header = header
		_, _ = io.WriteString(z, unpacked(t, member))
		testkit.Must(t, z.Close())
		if s, _ := seekerOf(t, again.Bytes()); s != nil {
			t.Errorf("with an extra field of %d bytes it has one", len(header.Extra))
		}
	}
}
