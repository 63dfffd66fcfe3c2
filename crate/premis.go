package crate

import (
	"strconv"

	"github.com/beevik/etree"
)

// PREMIS is a file object of PREMIS 3, as far as a web server can fill one in.
type PREMIS struct {
	// Identifier is the resource's URL.
	Identifier   string
	OriginalName string
	Size         int64
	Digests      []Digest
	// Formats must not be empty.
	Formats      []FileFormat
	Applications []Application
}

// Digest is a checksum in hexadecimal, under a name such as SHA-256.
type Digest struct{ Algorithm, Value string }

// FileFormat has a Name, which may be a MIME type. The rest is optional.
type FileFormat struct{ Name, Version, PUID, Note string }

// Application is a program that made the file. Either field may be empty.
type Application struct{ Name, Date string }

// addTexts adds a child for each pair of name and text whose text is not empty.
func addTexts(parent *etree.Element, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			parent.CreateElement(pairs[i]).SetText(pairs[i+1])
		}
	}
}

// XML returns p as a premis record.
func (p PREMIS) XML() []byte {
	object := etree.NewElement("object")
	object.CreateAttr("xmlns", NamespacePREMIS)
	locateSchema(object, NamespacePREMIS, SchemaPREMIS)
	object.CreateAttr("xsi:type", "file")
	object.CreateAttr("version", "3.0")
	addTexts(object.CreateElement("objectIdentifier"), "objectIdentifierType", "URI", "objectIdentifierValue", p.Identifier)

	traits := object.CreateElement("objectCharacteristics")
	for _, d := range p.Digests {
		addTexts(traits.CreateElement("fixity"), "messageDigestAlgorithm", d.Algorithm, "messageDigest", d.Value, "messageDigestOriginator", "Sheaf")
	}
	addTexts(traits, "size", strconv.FormatInt(p.Size, 10))
	for _, f := range p.Formats {
		format := traits.CreateElement("format")
		addTexts(format.CreateElement("formatDesignation"), "formatName", f.Name, "formatVersion", f.Version)
		if f.PUID != "" {
			addTexts(format.CreateElement("formatRegistry"), "formatRegistryName", "PRONOM", "formatRegistryKey", f.PUID, "formatRegistryRole", "specification")
		}
		addTexts(format, "formatNote", f.Note)
	}
	for _, a := range p.Applications {
		if a != (Application{}) {
			addTexts(traits.CreateElement("creatingApplication"), "creatingApplicationName", a.Name, "dateCreatedByApplication", a.Date)
		}
	}
	addTexts(object, "originalName", p.OriginalName)
	return serialize(object)
}

// ParsePREMIS reads a premis record.
func ParsePREMIS(document []byte) (p PREMIS, err error) {
	object, err := parseTree(document, NamespacePREMIS, "object")
	if err != nil {
		return p, err
	}
	p.Identifier, p.OriginalName = childText(object, "objectIdentifier/objectIdentifierValue"), childText(object, "originalName")
	p.Size, _ = strconv.ParseInt(childText(object, "objectCharacteristics/size"), 10, 64) // it is optional
	for _, e := range object.FindElements("objectCharacteristics/*") {
		switch e.Tag {
		case "fixity":
			p.Digests = append(p.Digests, Digest{childText(e, "messageDigestAlgorithm"), childText(e, "messageDigest")})
		case "format":
			var puid string
			if key := e.FindElement("formatRegistry[formatRegistryName='PRONOM']/formatRegistryKey"); key != nil {
				puid = key.Text()
			}
			p.Formats = append(p.Formats, FileFormat{
				Name: childText(e, "formatDesignation/formatName"), Version: childText(e, "formatDesignation/formatVersion"),
				PUID: puid, Note: childText(e, "formatNote"),
			})
		case "creatingApplication":
			p.Applications = append(p.Applications, Application{childText(e, "creatingApplicationName"), childText(e, "dateCreatedByApplication")})
		}
	}
	return p, nil
}
