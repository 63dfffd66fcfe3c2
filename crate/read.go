package crate

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
)

// maxDescriptors bounds all of a record but its resource.
const maxDescriptors = 16 << 20

// Record is an Item as it was read.
type Record struct {
	Item
	// Inline says that the resource came by value. A DIDL by other software
	// may have neither that nor a Ref.
	Inline bool

	root, resource *etree.Element
}

// ByReference returns the record as it arrived, with descriptors that this package does
// not know, except that an inline resource has become a reference to url.
func (r *Record) ByReference(url string) []byte {
	if r.Inline {
		r.resource.RemoveAttr("encoding")
		r.resource.CreateAttr("ref", url)
	}
	return serialize(r.root)
}

// Read reads an oai_didl, oai_crate or oai_crate_ref record. It decodes an
// inline resource to content as it arrives, so content may have been written
// to even if there is an error. A caller with many records can save a buffer for
// each by passing a bufio.Reader of 32 KiB or more.
func Read(r io.Reader, content io.Writer) (*Record, error) {
	skeleton, err := splitOffResource(r, content)
	if err != nil {
		return nil, err
	}
	root, err := parseTree(skeleton, NamespaceDIDL, "DIDL")
	if err != nil {
		return nil, err
	}
	record := &Record{root: root, resource: root.FindElement("Item/Component/Resource")}
	if record.resource != nil {
		record.MIMEType = record.resource.SelectAttrValue("mimeType", "")
		record.Ref = strings.TrimSpace(record.resource.SelectAttrValue("ref", ""))
		record.Inline = record.resource.SelectAttrValue("encoding", "") == "base64"
	}
	for _, statement := range root.FindElements("Item/Descriptor/Statement/*") {
		if err := record.readStatement(statement); err != nil {
			return nil, err
		}
	}
	return record, nil
}

// splitOffResource decodes the item's first resource to content if it is in
// base64, and returns the rest of the document.
func splitOffResource(r io.Reader, content io.Writer) ([]byte, error) {
	var (
		pieces   = xmlscan.New(bufio.NewReaderSize(r, 32<<10))
		skeleton = make([]byte, 0, 4<<10)
		path     []string
		found    bool
	)
	for len(skeleton) <= maxDescriptors {
		kind, piece, err := pieces.Next()
		if errors.Is(err, io.EOF) && len(path) == 0 {
			return skeleton, nil
		} else if err != nil {
			return nil, xmlscan.Unexpected(err)
		}
		skeleton = append(skeleton, piece...)
		if kind == xmlscan.StartTag || kind == xmlscan.EmptyTag {
			path = append(path, string(xmlscan.LocalName(piece)))
		}
		if !found && slices.Equal(path, []string{"DIDL", "Item", "Component", "Resource"}) {
			if found = true; kind == xmlscan.StartTag && isBase64(piece) {
				if err := decodeResource(pieces, content); err != nil {
					return nil, err
				}
			}
		}
		if (kind == xmlscan.EndTag || kind == xmlscan.EmptyTag) && len(path) > 0 {
			path = path[:len(path)-1]
		}
	}
	return nil, errors.New("the record holds more than 16 MiB beside its resource")
}

func isBase64(tag []byte) bool {
	if bytes.HasSuffix(tag, []byte(` encoding="base64">`)) { // as Sheaf writes it
		return true
	}
	token, _ := xml.NewDecoder(bytes.NewReader(tag)).RawToken() // a bad tag fails later, with the whole tree
	start, _ := token.(xml.StartElement)
	return slices.ContainsFunc(start.Attr, func(a xml.Attr) bool { return a.Name.Local == "encoding" && a.Value == "base64" })
}

func decodeResource(pieces *xmlscan.Scanner, content io.Writer) error {
	decoder := base64Decoder{to: content}
	for !pieces.AtEndTag() {
		kind, piece, err := pieces.Next()
		switch {
		case err != nil:
			return xmlscan.Unexpected(err)
		case kind == xmlscan.Text || kind == xmlscan.CData:
			if err := decoder.write(piece); err != nil {
				return err
			}
		case kind != xmlscan.Markup:
			return fmt.Errorf("%w: it holds an element", ErrBadBase64)
		}
	}
	return decoder.finish()
}

func (item *Item) readStatement(e *etree.Element) error {
	switch {
	case is(e, namespaceDII, "Identifier"):
		item.Identifier = strings.TrimSpace(e.Text())
	case is(e, Namespace, "httpHeaders"):
		headers, err := headersFrom(e)
		item.Headers = &headers
		return err
	case is(e, Namespace, "fixity"):
		fixity, err := fixityFrom(e)
		item.Fixity, item.Volatile = &fixity, e.SelectAttrValue("volatile", "") == "true"
		return err
	case is(e, Namespace, "crateplugin"):
		item.Plugins = append(item.Plugins, pluginResultFrom(e))
	}
	return nil
}

func fixityFrom(e *etree.Element) (f Fixity, err error) {
	if f.Length, err = strconv.ParseInt(strings.TrimSpace(childText(e, "length")), 10, 64); err != nil {
		return f, fmt.Errorf("the length in fixity: %w", err)
	}
	digest, err := hex.DecodeString(strings.TrimSpace(childText(e, "sha256")))
	if err != nil || len(digest) != len(f.SHA256) {
		return f, errors.New("the sha256 in fixity is not 64 hexadecimal digits")
	}
	copy(f.SHA256[:], digest)
	return f, nil
}

func pluginResultFrom(e *etree.Element) PluginResult {
	r := PluginResult{Name: childText(e, "name"), Version: childText(e, "version"), Error: childText(e, "error")}
	r.Generated, _ = time.Parse(time.RFC3339, e.SelectAttrValue("generated", "")) // zero if absent
	if content := e.SelectElement("content"); content != nil {
		if children := content.ChildElements(); len(children) > 0 {
			r.XML = children[0]
		} else {
			r.Text = content.Text()
		}
	}
	return r
}
