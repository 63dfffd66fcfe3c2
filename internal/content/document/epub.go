package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/content/container"
)

// A Book is what an EPUB's package document says.
type Book struct {
	Properties Properties
	Identifier string
	// Members are the files of the manifest, by ID. One that is on the web has no name.
	Members map[string]string
	// Spine has IDs in reading order.
	Spine []string
}

// ErrLargeBook says nothing against a book.
var ErrLargeBook = errors.New("the package document is longer than 1 MiB")

// ReadBook reads the first package document of an EPUB. With an error it may still return some.
func ReadBook(c *container.Container) (Book, error) {
	var name string
	err := eachInMember(c, "META-INF/container.xml", func(e element) {
		if e.name() == "rootfile" {
			name = cmp.Or(name, e.attribute("full-path"))
		}
	})
	if err != nil {
		return Book{}, err
	}
	if !c.Has(name) {
		return Book{}, fmt.Errorf("META-INF/container.xml is missing, or names a package document %q that is", name)
	}
	book := Book{Members: map[string]string{}}
	err = eachInMember(c, name, func(e element) {
		switch {
		case slices.Contains(e.path, "metadata"):
			book.readMetadata(e)
		case e.name() == "item":
			book.Members[e.attribute("id")] = memberAt(name, e.attribute("href"))
		case e.name() == "itemref":
			book.Spine = append(book.Spine, e.attribute("idref"))
		}
	})
	if err != nil {
		if start, _ := c.Read(name, maxPart+1); len(start) > maxPart {
			return book, ErrLargeBook
		}
	}
	return book, err
}

func memberAt(base, href string) string {
	link, err := url.Parse(href)
	switch {
	case err != nil:
		return path.Join(path.Dir(base), href)
	case link.IsAbs():
		return ""
	}
	return path.Join(path.Dir(base), link.Path)
}

func (b *Book) readMetadata(e element) {
	p, text := &b.Properties, string(e.text)
	switch name := e.name(); {
	case name == "identifier":
		b.Identifier = cmp.Or(b.Identifier, clean(text))
	case name == "subject":
		p.set("keywords", text)
	case name == "date" && e.attribute("event") == "modification", e.attribute("property") == "dcterms:modified":
		p.set("modified", text)
	case name == "date":
		p.set("created", text)
	case e.attribute("name") == "generator":
		p.set("generator", e.attribute("content"))
	default:
		p.set(name, text)
	}
}

func (p *Properties) readEPUB(content *io.SectionReader) error {
	c, err := container.OpenZIP(content)
	if err != nil {
		return err
	}
	book, err := ReadBook(c)
	*p = book.Properties
	if errors.Is(err, ErrLargeBook) {
		return nil // the metadata comes first
	}
	return err
}
