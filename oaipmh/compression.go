package oaipmh

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

const (
	encodingGzip    = "gzip"
	encodingDeflate = "deflate"
)

// chooseEncoding returns the compression that the client likes best, or "".
func chooseEncoding(h http.Header) string {
	quality := map[string]float64{}
	for offer := range strings.SplitSeq(strings.ToLower(strings.Join(h.Values("Accept-Encoding"), ",")), ",") {
		name, parameter, _ := strings.Cut(offer, ";")
		q := 1.0
		if text, found := strings.CutPrefix(strings.TrimSpace(parameter), "q="); found {
			q, _ = strconv.ParseFloat(text, 64) // an unreadable weight counts as 0
		}
		quality[strings.TrimSpace(name)] = q
	}
	best, bestQuality := "", 0.0
	for _, name := range []string{encodingGzip, encodingDeflate} {
		q, named := quality[name]
		if !named {
			q = quality["*"]
		}
		if q > bestQuality && q >= quality["identity"] {
			best, bestQuality = name, q
		}
	}
	return best
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

// compress uses the fastest level: the work falls on a server that has
// visitors. The constructors fail only for an unknown level.
func compress(w io.Writer, encoding string) compressor {
	if encoding == encodingDeflate {
		z, _ := zlib.NewWriterLevel(w, zlib.BestSpeed)
		return z
	}
	z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	return z
}

func decompress(resp *http.Response) (io.Reader, error) {
	switch encoding := strings.ToLower(resp.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return resp.Body, nil
	case encodingGzip, "x-gzip":
		return gzip.NewReader(resp.Body)
	case encodingDeflate:
		return zlib.NewReader(resp.Body)
	default:
		return nil, fmt.Errorf("the reply is encoded with %q, which was not asked for", encoding)
	}
}
