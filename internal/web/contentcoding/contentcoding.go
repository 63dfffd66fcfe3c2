// Package contentcoding undoes an HTTP Content-Encoding as it is read. What
// comes out may be endless, so read no more than a limit.
package contentcoding

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Accepted is the Accept-Encoding of a client that uses this package. It leaves out
// zstd, which Decode knows, because pywb cannot replay it.
const Accepted = "gzip, br"

const (
	maxLayers = 3
	// The most that RFC 9659 lets a server ask for.
	maxZstdWindow = 8 << 20
)

// Decode returns body without the codings that some Content-Encoding headers name.
func Decode(body io.Reader, headers []string) (_ io.Reader, err error) {
	codings := strings.Fields(strings.ReplaceAll(strings.ToLower(strings.Join(headers, ",")), ",", " "))
	if len(codings) > maxLayers {
		return nil, fmt.Errorf("it has more than %d content encodings", maxLayers)
	}
	for _, coding := range slices.Backward(codings) {
		if body, err = decode(body, coding); err != nil {
			return nil, fmt.Errorf("it is not valid %s: %w", coding, err)
		}
	}
	return body, nil
}

// IsUndone reports whether a body's first two bytes belie its header. Some programs decode a payload and keep that.
func IsUndone(header string, start []byte) bool {
	return strings.HasSuffix(strings.ToLower(header), "gzip") && string(start) != gzipMagic
}

func decode(body io.Reader, coding string) (io.Reader, error) {
	switch coding {
	case "gzip", "x-gzip":
		return newGzipReader(body)
	case "br":
		return brotli.NewReader(body), nil
	case "zstd":
		// With no concurrency it starts no goroutine, and so needs no closing.
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	case "deflate":
		// The standard wants a zlib wrapper, which many servers leave off.
		buffered := bufio.NewReader(body)
		if head, _ := buffered.Peek(2); len(head) == 2 && head[0]&0x0F == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
			return zlib.NewReader(buffered)
		}
		return flate.NewReader(buffered), nil
	}
	return body, nil // as browsers do for "identity", "utf-8" and the like
}
