package document

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/container"
)

// element is one that has just ended, with the names from the root down to it.
type element struct {
	path       []string
	attributes []xml.Attr
	text       []byte
}

func (e element) name() string { return e.path[len(e.path)-1] }

func (e element) attribute(name string) string {
	if i := slices.IndexFunc(e.attributes, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.attributes[i].Value
	}
	return ""
}

// eachElement is lenient, since only a few elements are wanted. Where the
// document breaks off, it still visits those that are open.
func eachElement(r io.Reader, visit func(element)) error {
	tokens := charsets.NewXMLDecoder(r)
	tokens.Strict, tokens.Entity = false, xml.HTMLEntity
	var open []element
	var path []string
	for {
		token, err := tokens.Token()
		if err == nil && len(open) > 256 {
			err = errors.New("it nests more than 256 elements deep")
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			for _, e := range slices.Backward(open) {
				visit(e)
			}
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			path = append(path, t.Name.Local)
			open = append(open, element{path: path, attributes: t.Attr})
		case xml.CharData:
			if last := len(open) - 1; last >= 0 && len(open[last].text) < 16<<10 {
				open[last].text = append(open[last].text, t[:min(len(t), 16<<10)]...)
			}
		case xml.EndElement:
			visit(open[len(open)-1])
			open, path = open[:len(open)-1], path[:len(path)-1]
		}
	}
}

// How much of a member with metadata is read.
const maxPart = 1 << 20

// eachInMember does nothing if there is no such member.
func eachInMember(c *container.Container, name string, visit func(element)) error {
	content, err := c.Read(name, maxPart)
	if err == nil {
		err = eachElement(bytes.NewReader(content), visit)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is damaged or longer than 1 MiB: %w", name, err)
	}
	return nil
}

var slidePart = regexp.MustCompile(`^ppt/slides/[^/]+\.xml$`)

func (p *Properties) readOfficeOpenXML(content *io.SectionReader) error {
	c, err := container.OpenZIP(content)
	if err != nil {
		return err
	}
	for _, name := range c.Names() {
		if slidePart.MatchString(name) {
			p.Pages++
		}
	}
	visit := func(e element) {
		if p.set(e.name(), string(e.text)); e.name() == "Pages" {
			p.Pages, _ = strconv.Atoi(clean(string(e.text)))
		}
	}
	return errors.Join(eachInMember(c, "docProps/core.xml", visit), eachInMember(c, "docProps/app.xml", visit))
}

func (p *Properties) readOpenDocument(content *io.SectionReader) error {
	c, err := container.OpenZIP(content)
	if err != nil {
		return err
	}
	var lastEditor string
	err = eachInMember(c, "meta.xml", func(e element) {
		switch e.name() {
		case "creator":
			lastEditor = string(e.text)
		case "date":
			p.set("modified", string(e.text))
		case "document-statistic":
			p.Pages, _ = strconv.Atoi(e.attribute("page-count"))
		default:
			p.set(e.name(), string(e.text))
		}
	})
	if len(p.Authors) == 0 {
		p.set("creator", lastEditor)
	}
	// Presentations do not count their slides.
	if p.Pages == 0 {
		if body, err := c.Read("content.xml", maxMember); err == nil && len(body) < maxMember {
			p.Pages = bytes.Count(body, []byte("<draw:page "))
		}
	}
	return err
}

func (p *Properties) readSVG(content *io.SectionReader) error {
	const limit = 1 << 20
	err := eachElement(io.LimitReader(content, limit), func(e element) {
		inMetadata := slices.Contains(e.path, "metadata")
		switch text := string(e.text); {
		case len(e.path) == 1:
			p.Width, p.Height = e.attribute("width"), e.attribute("height")
			p.set("language", e.attribute("lang"))
		case len(e.path) == 2 && e.name() == "desc":
			p.set("description", text)
		case inMetadata && slices.Contains(e.path, "subject"):
			p.set("keywords", text)
		case inMetadata && e.name() == "date":
			p.set("created", text)
		case inMetadata && len(e.path) > 3 && e.path[len(e.path)-2] == "Agent": // a person's name, as Inkscape writes it
			p.set(e.path[len(e.path)-3], text)
		case inMetadata || len(e.path) == 2 && e.name() == "title":
			p.set(e.name(), text)
		}
	})
	if content.Size() > limit {
		return nil // it was we who cut it off
	}
	return err
}
