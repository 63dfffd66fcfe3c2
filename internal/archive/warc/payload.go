package warc

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/nlnwa/gowarc/v3"
)

// hasPayloadDigest tries each part of the block that a program may have taken for the payload.
func (r Record) hasPayloadDigest(digest string) bool {
	matches := func(payload io.Reader) bool { return digestBy(Algorithm(digest), payload) == digest }
	response := ReadResponse(r.Fields, r.Open())
	if matches(response.Body) || matches(ReadResponse(r.Fields, r.Open()).Framed) {
		return true
	}
	if response.HasHead || r.Fields.Get(gowarc.WarcType) != gowarc.Response.String() {
		return false
	}
	// The head of a Gemini response is one line. That of SHOUTcast and others ends as HTTP's does.
	isAny := func([]byte) bool { return true }
	isBlank := func(line []byte) bool { return string(line) == "\r\n" || string(line) == "\n" }
	return matches(afterLine(r.Open(), isAny)) || matches(afterLine(r.Open(), isBlank))
}

// afterLine returns what follows the first line that is the last of a head.
func afterLine(block io.Reader, isLast func(line []byte) bool) io.Reader {
	in := bufio.NewReader(block)
	for {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil || isLast(line) {
			return in
		}
	}
}

// knowsPayload reports whether hasPayloadDigest tries the right part of a block. The
// standard leaves it to each protocol to say which part of a response that is.
func (r Record) knowsPayload() bool {
	if r.Fields.Get(gowarc.WarcType) == gowarc.Resource.String() {
		return true
	}
	scheme, _, _ := strings.Cut(URI(r.Fields, gowarc.WarcTargetURI), ":")
	switch strings.ToLower(scheme) {
	case "dns", "ftp", "gemini", "whois":
		return true
	case "http", "https":
		contentType := strings.ToLower(r.Fields.Get(gowarc.ContentType))
		return strings.HasPrefix(contentType, gowarc.ApplicationHttp) || ReadResponse(r.Fields, r.Open()).HasHead
	}
	return false
}
