package httpmsg_test

import (
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

// A form is a response that is followed by the end of the connection.
type form struct {
	name, wire string
	// want is the status, the field X and the body, or ends in "broken".
	want     string
	oddities httpmsg.Oddities
}

const (
	okLine  = "HTTP/1.1 200 OK\r\n"
	rest    = "X: x\r\nContent-Length: 4\r\n\r\nbody"
	chunked = okLine + "X: x\r\nTransfer-Encoding: chunked\r\n\r\n"
	chunks  = "2\r\nbo\r\n2\r\ndy\r\n0\r\n\r\n"
	usual   = "200|x|body"
)

var forms = []form{
	{"a sound response", okLine + rest, usual, 0},
	{"no length", "HTTP/1.0 200 OK\r\nX: x\r\n\r\nbody", usual, 0},
	{"no reason", "HTTP/1.1 404\r\n" + rest, "404|x|body", 0},
	{"spaces before the status", "HTTP/1.1   404  Lost\r\n" + rest, "404|x|body", 0},
	{"status 999", "HTTP/1.1 999 No\r\n" + rest, "999|x|body", 0},
	{"interim responses", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 102 Wait\r\nX: y\r\n\r\n" + okLine + rest, usual, 0},
	{"a 204 with a body", "HTTP/1.1 204 None\r\n" + rest, "204|x|", 0},
	{"a 205 with a body", "HTTP/1.1 205 Reset\r\n" + rest, "205|x|", 0},

	{"no status line", "<p>only a body", "200||<p>only a body", httpmsg.NoStatusLine},
	{"a very short body only", "hi", "200||hi", httpmsg.NoStatusLine},
	{"a URL only", "http://a.test/\n\n", "200||http://a.test/\n\n", httpmsg.NoStatusLine},
	{"much junk first", "Warning\r\n" + okLine + rest, "200||Warning\r\n" + okLine + rest, httpmsg.NoStatusLine},
	{"a blank line first", "\r\n" + okLine + rest, usual, httpmsg.LeadingJunk},
	{"many blank lines first", "\r\n\r\n\r\n\r\n" + okLine + rest, usual, httpmsg.LeadingJunk},
	{"a byte order mark", "\uFEFF" + okLine + rest, usual, httpmsg.LeadingJunk},
	{"four bytes of junk", "junk" + okLine + rest, usual, httpmsg.LeadingJunk},
	{"a lower-case protocol", "http/1.1 404 Lost\r\n" + rest, "404|x|body", httpmsg.OddVersion},
	{"no version", "HTTP 404 Lost\r\n" + rest, "404|x|body", httpmsg.OddVersion},
	{"version 2", "HTTP/2 200\r\n" + rest, usual, httpmsg.OddVersion},
	{"version 0.9", "HTTP/0.9 200 OK\r\n" + rest, usual, httpmsg.OddVersion},
	{"letters for a version", "HTTP/a.b 200 OK\r\n" + rest, usual, httpmsg.OddVersion},
	{"no status", "HTTP/1.1\r\n" + rest, usual, httpmsg.OddStatus},
	{"a word for a status", "HTTP/1.1 OK\r\n" + rest, usual, httpmsg.OddStatus},
	{"no space after the status", "HTTP/1.1 404Lost\r\n" + rest, "404|x|body", httpmsg.OddStatus},
	{"a substatus", "HTTP/1.1 403.4 SSL\r\n" + rest, "403|x|body", httpmsg.OddStatus},
	{"status 2000", "HTTP/1.1 2000 OK\r\n" + rest, usual, httpmsg.OddStatus},
	{"status 20", "HTTP/1.1 20 OK\r\n" + rest, usual, httpmsg.OddStatus},

	{"bare LF", "HTTP/1.1 200 OK\nX: x\n\nbody", usual, httpmsg.OddLineEnd},
	{"bare CR", okLine + "A: b\r" + rest, usual, httpmsg.OddLineEnd},
	{"mixed line ends", okLine + "X: x\n\r\nbody", usual, httpmsg.OddLineEnd},
	{"doubled CR", "HTTP/1.1 200 OK\r\r\nX: x\r\r\n\r\r\nbody", usual, httpmsg.OddLineEnd},
	{"no colon", okLine + "nonsense\r\n" + rest, usual, httpmsg.NoColon},
	{"the status line twice", okLine + okLine + rest, usual, httpmsg.NoColon},
	{"no name", okLine + ": b\r\n" + rest, usual, httpmsg.InvalidName},
	{"a space in a name", okLine + "A b: c\r\n" + rest, usual, httpmsg.InvalidName},
	{"a non-ASCII name", okLine + "\xE9: c\r\n" + rest, usual, httpmsg.InvalidName},
	{"space before the colon", okLine + "X : x\r\nContent-Length\t: 4\r\n\r\nbody and more", usual, httpmsg.SpaceAroundName},
	{"an indented first line", okLine + " A: b\r\n" + rest, usual, httpmsg.SpaceAroundName},
	{"folded lines", okLine + "X: a\r\n  b\r\n\tc\r\n\r\nbody", "200|a b c|body", httpmsg.FoldedLine},
	{"NUL", okLine + "A: b\x00c\r\n" + rest, usual, httpmsg.ControlByte},
	{"a control character", okLine + "A: b\x01c\r\n" + rest, usual, httpmsg.ControlByte},
	{"a non-ASCII value", okLine + "A: caf\xE9\r\n" + rest, usual, httpmsg.NonASCII},
	{"a long line", okLine + "A: " + strings.Repeat("b", 9000) + "\r\n" + rest, usual, 0},
	{"two types", okLine + "Content-Type: text/plain\r\nContent-Type: text/html\r\n" + rest, usual, httpmsg.RepeatedType},
	{"an error with no blank line", "HTTP/1.1 404 Lost\r\nX: x\r\n", "404|x|", httpmsg.UnendedHead},
	{"a page with no blank line", okLine + "X: x\r\n", "200|x|broken", httpmsg.UnendedHead},
	{"cut in a line", "HTTP/1.1 404 Lost\r\nX: x", "404|x|broken", httpmsg.UnendedHead},

	{"letters for a length", okLine + "X: x\r\nContent-Length: abc\r\n\r\nbody", usual, httpmsg.InvalidLength},
	{"a negative length", okLine + "X: x\r\nContent-Length: -1\r\n\r\nbody", usual, httpmsg.InvalidLength},
	{"a signed length", okLine + "X: x\r\nContent-Length: +2\r\n\r\nbody", usual, httpmsg.InvalidLength},
	{"an empty length", okLine + "X: x\r\nContent-Length:\r\n\r\nbody", usual, httpmsg.InvalidLength},
	{"an overflowing length", okLine + "X: x\r\nContent-Length: 99999999999999999999\r\n\r\nbody", usual, httpmsg.InvalidLength},
	{"the length twice", okLine + "Content-Length: 4\r\n" + rest + " and more", usual, httpmsg.RepeatedLength},
	{"a list of lengths", okLine + "X: x\r\nContent-Length: 4, 4\r\n\r\nbody and more", usual, httpmsg.RepeatedLength},
	{"two lengths", okLine + "Content-Length: 2\r\n" + rest, usual, httpmsg.ConflictingLengths},
	{"longer than said", okLine + rest + " and more", usual, 0},
	{"shorter than said", okLine + "X: x\r\nContent-Length: 9\r\n\r\nbody", usual + "broken", 0},

	{"chunks", chunked + chunks, usual, 0},
	{"extensions and trailers", chunked + "0004;a=b\r\nbody\r\n0;c\r\nA: b\r\nnonsense\r\n\r\n", usual, 0},
	{"a long extension", chunked + "4;" + strings.Repeat("e", 9000) + "\r\nbody\r\n0\r\n\r\n", usual, 0},
	{"chunked twice", okLine + "Transfer-Encoding: chunked\r\n" + chunked[len(okLine):] + chunks, usual, httpmsg.OddTransferEncoding},
	{"chunked in a list", okLine + "X: x\r\nTransfer-Encoding: Chunked, identity\r\n\r\n" + chunks, usual, httpmsg.OddTransferEncoding},
	{"gzip and chunked", okLine + "X: x\r\nTransfer-Encoding: gzip, chunked\r\n\r\n" + chunks, usual, httpmsg.OddTransferEncoding},
	{"another coding", okLine + "Transfer-Encoding: identity\r\n" + rest, usual, httpmsg.OddTransferEncoding},
	{"chunks in HTTP/1.0", "HTTP/1.0" + chunked[8:] + chunks, usual, httpmsg.OddTransferEncoding},
	{"chunks and a length", okLine + "Content-Length: 1\r\n" + chunked[len(okLine):] + chunks, usual, httpmsg.LengthWithChunks},
	{"no chunks", chunked + "body", usual, httpmsg.NotChunked},
	{"no chunks, but a number", chunked + "2\nbody", "200|x|2\nbody", httpmsg.NotChunked},
	{"chunks with bare LF", chunked + "2\nbo\n2\ndy\n0\n\n", usual, httpmsg.SloppyChunks},
	{"space after a size", chunked + "4  \r\nbody\r\n0 \r\n\r\n", usual, httpmsg.SloppyChunks},
	{"a blank line between chunks", chunked + "2\r\nbo\r\n\r\n2\r\ndy\r\n0\r\n\r\n", usual, httpmsg.SloppyChunks},
	{"no blank line after chunks", chunked + "4\r\nbody\r\n0\r\n", usual, httpmsg.UnendedChunks},
	{"no last chunk", chunked + "4\r\nbody\r\n", usual + "broken", 0},
	{"cut before the first chunk", chunked, "200|x|broken", 0},
	{"a bad size", chunked + "4\r\nbody\r\nzz\r\n", usual + "broken", 0},
	{"a chunk longer than said", chunked + "4\r\nbody!\r\n0\r\n\r\n", usual + "broken", 0},
}
