package plugins

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/beevik/etree"
)

// MaxOutput is the most that a plugin may say about one resource, in bytes.
const MaxOutput = 1 << 20

// ErrTooMuchOutput means that a plugin went over MaxOutput.
var ErrTooMuchOutput = errors.New("the output is longer than 1 MiB")

// shortened cuts an error that quotes much of a file, since it goes into the record.
func shortened(err error) error {
	const maxError = 16 << 10
	if text := err.Error(); len(text) > maxError {
		return errors.New(strings.ToValidUTF8(text[:maxError], "") + "…")
	}
	return err
}

// isName takes the ASCII part of what XML allows.
func isName(name string) bool {
	for i, c := range []byte(name) {
		letter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_'
		if later := c >= '0' && c <= '9' || c == '.' || c == '-'; !letter && (i == 0 || !later) {
			return false
		}
	}
	return name != ""
}

// result makes sure that no output can break the document around it.
func (o Output) result() Result {
	size := len(o.Text)
	if o.XML != nil {
		if err := tidyElement(o.XML, 0, &size); err != nil {
			return Result{Err: err}
		}
	}
	switch {
	case size > MaxOutput:
		return Result{Err: ErrTooMuchOutput}
	case o.XML == nil:
		return Result{Text: o.Text}
	}
	// The canonical forms keep carriage returns and tabs from being lost to a parser.
	xml := bytes.NewBuffer(make([]byte, 0, size+size/2))
	o.XML.WriteTo(xml, &etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true})
	return Result{XML: xml.Bytes()}
}

func tidyElement(e *etree.Element, depth int, size *int) error {
	if depth > 64 {
		return errors.New("the output nests more than 64 elements deep")
	}
	err := checkName(e.Space, e.Tag, e.NamespaceURI())
	*size += 2 * len(e.Tag)
	for _, a := range e.Attr {
		if *size += len(a.Key) + len(a.Value); a.Space != "xmlns" && a.Space != "xml" {
			err = errors.Join(err, checkName(a.Space, a.Key, a.NamespaceURI()))
		}
	}
	for i := len(e.Child) - 1; i >= 0 && err == nil; i-- {
		switch child := e.Child[i].(type) {
		case *etree.Element:
			err = tidyElement(child, depth+1, size)
		case *etree.CharData:
			// etree escapes text, but writes CDATA as it is.
			if *size += len(child.Data); child.IsCData() {
				e.RemoveChildAt(i)
				e.InsertChildAt(i, etree.NewText(child.Data))
			}
		default:
			e.RemoveChildAt(i)
		}
	}
	return err
}

func checkName(prefix, local, namespace string) error {
	if !isName(local) || prefix != "" && (!isName(prefix) || namespace == "") {
		return fmt.Errorf("the output has the XML name %q, which is malformed or has an undeclared prefix", prefix+":"+local)
	}
	return nil
}
