package oaipmh

import (
	"bytes"
	"hash/maphash"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltext"
)

// Elements that are nested deeper are passed on without being matched.
const maxFragmentDepth = 1024

var (
	nameSeed = maphash.MakeSeed()
	// MARC has a record element too, but with no header.
	nextItem = regexp.MustCompile(`^<(?:\w+:)?(?:record>\s*<(?:\w+:)?header[\s>]|resumptionToken[\s/>])`)
)

// A fragment reads the element inside a container such as metadata, byte for
// byte, except that it gains the namespace declarations of its ancestors and
// so becomes a document. It stops before the container's end tag or, if it is not
// well-formed, before whatever shows that the container has ended.
type fragment struct {
	reply *decoder
	// open has a hash of the name of each open element.
	open    []uint64
	hasRoot bool
	unread  []byte
	err     error
}

// Read joins pieces, but waits for the network only if it has nothing yet.
func (f *fragment) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if len(f.unread) > 0 {
			copied := copy(p[n:], f.unread)
			f.unread = f.unread[copied:]
			n += copied
			continue
		}
		if f.err != nil {
			return n, f.err
		}
		if n > 0 && f.reply.in.Buffered() == 0 {
			break
		}
		f.unread, f.err = f.next()
	}
	return n, nil
}

func (f *fragment) next() ([]byte, error) {
	pieces := f.reply.pieces
	kind, piece, err := pieces.Peek()
	if err != nil {
		return nil, xmlscan.Unexpected(err)
	}
	isOutside := len(f.open) == 0
	switch kind {
	case xmlscan.StartTag, xmlscan.EmptyTag:
		name := xmlscan.Name(piece)
		hash := maphash.Bytes(nameSeed, name)
		if f.hasRoot && isItem(name) {
			piece = bytes.Clone(piece) // looking ahead may move the buffer
			if ahead, _ := f.reply.in.Peek(256); nextItem.Match(ahead) {
				return nil, io.EOF
			}
		}
		f.hasRoot = true
		if kind == xmlscan.StartTag && len(f.open) < maxFragmentDepth {
			f.open = append(f.open, hash)
		}
		if isOutside {
			piece = f.withNamespaces(piece)
		}
	case xmlscan.EndTag:
		if name := xmlscan.Name(piece); !f.close(name) && f.reply.depthOf(name) >= 0 {
			return nil, io.EOF
		}
	case xmlscan.Text:
		if isOutside && len(bytes.TrimSpace(piece)) == 0 {
			piece = nil
		}
	case xmlscan.CData, xmlscan.Markup:
	}
	pieces.Skip()
	return piece, nil
}

// close ends the innermost element with a name, and any that were left open in it.
func (f *fragment) close(name []byte) (wasOpen bool) {
	hash := maphash.Bytes(nameSeed, name)
	for depth, open := range slices.Backward(f.open) {
		if open == hash {
			f.open = f.open[:depth]
			return true
		}
	}
	return false
}

func (f *fragment) withNamespaces(tag []byte) []byte {
	declared := map[string]bool{}
	for _, a := range xmlscan.Attributes(tag) {
		declared[a.Name] = true
	}
	var inherited []byte
	for _, ancestor := range slices.Backward(f.reply.open) {
		for _, a := range ancestor.attributes {
			isDeclaration := a.Name == "xmlns" || strings.HasPrefix(a.Name, "xmlns:")
			if isDeclaration && !declared[a.Name] {
				declared[a.Name] = true
				inherited = append(inherited, " "+a.Name+`="`+xmltext.Escape(a.Value)+`"`...)
			}
		}
	}
	end := len(bytes.TrimRight(tag, "/>"))
	return slices.Concat(tag[:end], inherited, tag[end:])
}
