package httpmsg_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

// A reading is what a client makes of a response.
type reading struct {
	head     httpmsg.Head
	body     string
	oddities httpmsg.Oddities
	err      error
}

func (r reading) String() string {
	text := fmt.Sprintf("%d|%s|%s", r.head.Status, r.head.Header.Get("X"), r.body)
	if r.err != nil {
		return text + "broken"
	}
	return text
}

func read(in *bufio.Reader) reading {
	head, err := httpmsg.ReadHead(in)
	for err == nil && head.IsInterim() {
		head, err = httpmsg.ReadHead(in)
	}
	if err != nil {
		return reading{err: err}
	}
	body := httpmsg.NewBody(in, head, http.MethodGet)
	content, err := io.ReadAll(body)
	return reading{head, string(content), body.Oddities(), err}
}

func buffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, httpmsg.MinBuffer) }

func TestFormsAreReadAndTheirOdditiesNamed(t *testing.T) {
	for _, tt := range forms {
		got := read(buffered(strings.NewReader(tt.wire)))
		if got.String() != tt.want || got.oddities != tt.oddities {
			t.Errorf("%s: got %q with %q, want %q with %q", tt.name, got, got.oddities, tt.want, tt.oddities)
		}
	}
}

func TestNothingIsNotAResponse(t *testing.T) {
	for _, wire := range []string{"", "\r\n", "HTT", "HTTP/1.1 100 Continue\r\n\r\n"} {
		if got := read(buffered(strings.NewReader(wire))); !errors.Is(got.err, io.ErrUnexpectedEOF) {
			t.Errorf("%q: got %q, %v; want an unexpected end", wire, got, got.err)
		}
	}
}

func TestAFramedResponseIsReadWithoutWaitingForMore(t *testing.T) {
	for _, wire := range []string{okLine + rest, chunked + chunks, chunked + "0\r\n\r\n", chunked + "0\n\n", chunked + "1\na\n0\n\n", "HTTP 204\n\n"} {
		in := io.MultiReader(strings.NewReader(wire), iotest.ErrReader(errors.New("it would wait")))
		if got := read(buffered(in)); got.err != nil {
			t.Errorf("%q: %v", wire, got.err)
		}
	}
}

func TestEndlessFramingIsRefused(t *testing.T) {
	tests := []struct {
		start, repeated string
		want            error
	}{
		{okLine, "A: b\r\n", httpmsg.ErrLongHead},
		{okLine + "A: b\r\n", " folded\r\n", httpmsg.ErrLongHead},
		{okLine, "a", httpmsg.ErrLongHead},
		{chunked + "1;", "e", httpmsg.ErrBadChunk},
		{chunked, "1;" + strings.Repeat("e", 500) + "\r\na\r\n", httpmsg.ErrBadChunk},
		{chunked + "1\r\na", "\r\n", httpmsg.ErrBadChunk},
		{chunked + "0\r\n", "A: b\r\n", httpmsg.ErrBadChunk},
	}
	for _, tt := range tests {
		in := strings.NewReader(tt.start + strings.Repeat(tt.repeated, 2<<20/len(tt.repeated)))
		if got := read(buffered(in)); !errors.Is(got.err, tt.want) || in.Len() == 0 {
			t.Errorf("%q and then %.20q: got %v with %d bytes left, want %v", tt.start, tt.repeated, got.err, in.Len(), tt.want)
		}
	}
}

func TestTheLastContentTypeCounts(t *testing.T) {
	tests := []struct{ first, second, want string }{
		{"text/plain", "text/html", "text/html"},
		{"text/html; charset=koi8-r", "text/html", "text/html; charset=koi8-r"},
		{"text/html", "", "text/html"},
	}
	for _, tt := range tests {
		got := read(buffered(strings.NewReader(okLine + "Content-Type: " + tt.first + "\r\nContent-Type: " + tt.second + "\r\n\r\n")))
		if chosen := got.head.Header.Get("Content-Type"); chosen != tt.want {
			t.Errorf("%q and %q: got %q, want %q", tt.first, tt.second, chosen, tt.want)
		}
	}
}

func TestRedactFindsSecretsInEveryForm(t *testing.T) {
	for fields, want := range map[string]string{
		"Set-Cookie: secret\r\nA: b\r\n\r\n":     "Set-Cookie: *\r\nA: b\r\n\r\n",
		"set-cookie \t:secret\n\n":               "set-cookie \t: *\n\n",
		" Set-Cookie: secret\r\n\r\n":            " Set-Cookie: *\r\n\r\n",
		"A: b\rSet-Cookie: secret\r\n\r\n":       "A: b\rSet-Cookie: *\r\n\r\n",
		"Set-Cookie: a\r secret\n\tsecret\n\n":   "Set-Cookie: *\n\n",
		"Set-Cookie secret\r\n\r\n":              "Set-Cookie *\r\n\r\n",
		"Set-Cookie: secret":                     "Set-Cookie: *",
		"Set-Cookie-Policy: kept\r\n fold\r\n\n": "Set-Cookie-Policy: kept\r\n fold\r\n\n",
	} {
		if got := httpmsg.Redact([]byte(okLine+fields), []string{"Set-Cookie"}, "*"); string(got) != okLine+want {
			t.Errorf("%q: got %q, want %q", fields, got, okLine+want)
		}
	}
}

// The archive must find the payload that the fetcher digested, however the bytes arrived.
func FuzzResponse(f *testing.F) {
	for _, seed := range forms {
		f.Add(seed.wire)
	}
	f.Fuzz(func(t *testing.T, wire string) {
		source := strings.NewReader(wire)
		in := bufio.NewReaderSize(source, 4096)
		live := read(in)
		dripped := read(buffered(iotest.OneByteReader(strings.NewReader(wire))))
		if live.String() != dripped.String() || live.oddities != dripped.oddities {
			t.Fatalf("read at once it is %q, and byte by byte %q", live, dripped)
		}
		if live.head.Status == 0 {
			return
		}

		stored := buffered(strings.NewReader(wire[:len(wire)-source.Len()-in.Buffered()]))
		head, _ := httpmsg.ReadHead(stored)
		for head.IsInterim() {
			head, _ = httpmsg.ReadHead(stored)
		}
		payload, _ := httpmsg.Dechunk(stored, head.Header, live.err != nil)
		content, _ := io.ReadAll(payload)
		if head.Status != live.head.Status || string(content) != live.body {
			t.Fatalf("it came as %q, and is stored as %d with %q", live, head.Status, content)
		}

		redacted := read(buffered(strings.NewReader(string(httpmsg.Redact([]byte(wire), []string{"X"}, "*")))))
		for _, value := range redacted.head.Header["X"] {
			if value != "*" {
				t.Fatalf("%q was not redacted", value)
			}
		}
	})
}

func BenchmarkResponse(b *testing.B) {
	const wire = okLine + "Date: Mon, 01 Jan 2024 00:00:00 GMT\r\nServer: nginx\r\nContent-Type: text/html\r\nEtag: \"abc\"\r\n" + rest
	source := strings.NewReader(wire)
	in := buffered(source)
	b.Run("httpmsg", func(b *testing.B) {
		for b.Loop() {
			source.Reset(wire)
			head, _ := httpmsg.ReadHead(in)
			_, _ = io.Copy(io.Discard, httpmsg.NewBody(in, head, http.MethodGet))
		}
	})
	b.Run("net/http", func(b *testing.B) {
		for b.Loop() {
			source.Reset(wire)
			response, _ := http.ReadResponse(in, nil)
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
	})
}
