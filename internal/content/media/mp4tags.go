package media

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

const (
	xmpUUID    = "\xBE\x7A\xCF\xCB\x97\xA9\x42\xE8\x9C\x71\x99\x94\x91\xE3\xAF\xAC"
	maxTagSize = 16 << 10
)

// readTags passes over faults, since cameras keep data of their own among the tags.
func (m *movie) readTags(b box) {
	switch {
	case m.thorough:
	case b.kind == "udta":
		_ = m.eachBox(b, m.readUserData)
	case b.kind == "meta":
		_ = m.eachBox(m.inMeta(b), m.readMetadata)
	case m.bodyOf(b, 16).Is(0, xmpUUID):
		m.info.addXMP(m.bodyOf(b, maxPacket))
	}
}

func (m *movie) readUserData(b box) error {
	switch {
	case b.kind == "meta":
		m.readTags(b)
	case b.kind == "XMP_":
		m.info.addXMP(m.bodyOf(b, maxPacket))
	case b.kind == "loci":
		m.info.Position = cmp.Or(m.info.Position, parse3GPPLocation(m.bodyOf(b, maxTagSize)))
	case b.kind == "titl":
		m.info.setTag(Title, m.bodyOf(b.after(6), maxTagSize).Text())
	case b.kind == "auth":
		m.info.setTag(Creator, m.bodyOf(b.after(6), maxTagSize).Text())
	case strings.HasPrefix(b.kind, "\xA9"): // a length and a language come before the text
		body := m.bodyOf(b, maxTagSize)
		text := body.Slice(4, int(body.BE(0, 2))).Text()
		if !utf8.ValidString(text) {
			text, _ = charmap.Macintosh.NewDecoder().String(text) // every byte is a character
		}
		m.info.addTag(latin1(b.kind), text)
	}
	return nil
}

// parse3GPPLocation steps over a version, a language, the place's name and its role.
func parse3GPPLocation(body structure.Bytes) *Position {
	_, afterName, _ := bytes.Cut(body.From(6), []byte{0})
	if len(afterName) < 9 {
		return nil
	}
	degrees := func(offset int) float64 { return float64(int32(structure.Bytes(afterName).BE(offset, 4))) / (1 << 16) }
	return newPosition(degrees(5), degrees(1))
}

func (m *movie) readMetadata(b box) error {
	const maxKeys, maxKeySize = 1000, 100
	switch b.kind {
	case "keys":
		m.keys = nil
		return m.eachBox(b.after(8), func(key box) error {
			if len(m.keys) < maxKeys {
				m.keys = append(m.keys, m.bodyOf(key, maxKeySize).Text())
			}
			return nil
		})
	case "ilst":
		return m.eachBox(b, m.readItem)
	}
	return nil
}

func (m *movie) readItem(item box) error {
	name := latin1(item.kind)
	if number := structure.Bytes(item.kind).BE(0, 4); number >= 1 && number <= int64(len(m.keys)) {
		name = m.keys[number-1]
	}
	return m.eachBox(item, func(b box) error {
		const utf8Text = 1
		if b.kind == "data" && m.bodyOf(b, 4).BE(0, 4) == utf8Text {
			m.info.addTag(name, m.bodyOf(b.after(8), maxTagSize).Text())
		}
		return nil
	})
}
