package oaipmh

import (
	"bytes"
	"encoding/xml"
	"io"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltext"
)

// A fragment reads the element inside a container such as metadata, byte for
// byte, except that it gains the namespace declarations of its ancestors and
// so becomes a document. It stops before the container's end tag.
type fragment struct {
	pieces    *xmlscan.Scanner
	ancestors []xml.StartElement
	depth     int
	unread    []byte
	err       error
}

func (f *fragment) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.unread, f.err = f.next()
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *fragment) next() ([]byte, error) {
	outside := f.depth == 0
	if outside && f.pieces.AtEndTag() {
		return nil, io.EOF
	}
	kind, piece, err := f.pieces.Next()
	if err != nil {
		return nil, xmlscan.Unexpected(err)
	}
	switch kind {
	case xmlscan.StartTag:
		f.depth++
	case xmlscan.EndTag:
		f.depth--
	}
	switch {
	case !outside:
	case kind == xmlscan.StartTag || kind == xmlscan.EmptyTag:
		return f.withNamespaces(piece)
	case kind == xmlscan.Text && len(bytes.TrimSpace(piece)) == 0:
		return nil, nil
	}
	return piece, nil
}

func (f *fragment) withNamespaces(tag []byte) ([]byte, error) {
	token, err := xml.NewDecoder(bytes.NewReader(tag)).RawToken()
	if err != nil {
		return nil, err
	}
	root, _ := token.(xml.StartElement)
	declared := map[string]bool{}
	for _, a := range root.Attr {
		declared[declarationName(a)] = true
	}
	var inherited []byte
	for _, ancestor := range slices.Backward(f.ancestors) {
		for _, a := range ancestor.Attr {
			if name := declarationName(a); name != "" && !declared[name] {
				declared[name] = true
				inherited = append(inherited, " "+name+`="`+xmltext.Escape(a.Value)+`"`...)
			}
		}
	}
	end := len(bytes.TrimRight(tag, "/>"))
	return slices.Concat(tag[:end], inherited, tag[end:]), nil
}

// declarationName returns "xmlns" or "xmlns:prefix", or "" for an attribute
// that declares no namespace.
func declarationName(a xml.Attr) string {
	switch {
	case a.Name.Space == "xmlns":
		return "xmlns:" + a.Name.Local
	case a.Name.Space == "" && a.Name.Local == "xmlns":
		return "xmlns"
	}
	return ""
}
