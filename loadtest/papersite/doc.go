package papersite

import "slices"

// Places among the offsets and lengths in a Word file's header; see [MS-DOC].
const (
	placeStyles          = 1
	placeSections        = 6
	placeCharacterRuns   = 12
	placeParagraphRuns   = 13
	placeFonts           = 15
	placeDocumentOptions = 31
	placePieces          = 33
	placesInWord97       = 93
)

// doc is a Word 97 file of unformatted paragraphs.
func (a *author) doc(f *file) []byte {
	const textStart, paragraphs, besideText = 1024, 20, 17_100
	text, bounds := wide(a.title+"\r"), u32(textStart)
	for range paragraphs {
		bounds = append(bounds, u32(textStart+len(text))...)
		text = append(text, wide(a.paragraph((f.size-besideText)/2/paragraphs)+"\r")...)
	}
	textEnd, characters := textStart+len(text), len(text)/2
	text = padded(text, sectorSize)
	runsPage := (textStart + len(text)) / sectorSize
	// Runs whose formatting is at offset 0 have the default.
	runs := func(bounds []byte) []byte {
		return slices.Concat(bounds, zeros(sectorSize-1-len(bounds)), []byte{byte(len(bounds)/4 - 1)})
	}
	body := slices.Concat(text, runs(u32(textStart, textEnd)), runs(append(bounds, u32(textEnd)...)))

	var table []byte
	places := zeros(8 * placesInWord97)
	put := func(place int, parts ...[]byte) {
		data := slices.Concat(parts...)
		copy(places[8*place:], u32(len(table), len(data)))
		table = append(table, data...)
	}
	const styles, pieceTable = 15, 2
	normal := slices.Concat(u16(0, 0xFFF1, 2, 0, 0, 6), wide("Normal\x00"), u16(2, 0, 0))
	put(placeStyles, u16(18, styles, 10, 1, 91, styles, 0, 0, 0, 0), u16(len(normal)), normal, zeros(2*(styles-1)))
	put(placeSections, u32(0, characters), u16(0), u32(-1), zeros(6))
	put(placeCharacterRuns, u32(textStart, textEnd, runsPage))
	put(placeParagraphRuns, u32(textStart, textEnd, runsPage+1))
	font := append(zeros(39), wide("Times New Roman\x00")...)
	put(placeFonts, u16(1, 0), []byte{byte(len(font))}, font)
	put(placeDocumentOptions, zeros(500))
	put(placePieces, []byte{pieceTable}, u32(16, 0, characters), u16(0), u32(textStart), u16(0))

	const english, unicodeWithTable1 = 0x0409, 0x1200
	header := slices.Concat(u16(0xA5EC, 0x00C1, 0, english, 0, unicodeWithTable1, 0x00BF), zeros(10), u32(textStart, textEnd),
		u16(14), zeros(26), u16(english),
		u16(22), u32(textStart+len(body), 0, 0, characters), zeros(18*4),
		u16(placesInWord97), places)
	class := guid("00020906-0000-0000-C000-000000000046")
	return compoundFile(class, stream{"WordDocument", append(padded(header, textStart), body...)}, stream{"1Table", table},
		a.summaryInformation("Microsoft Office Word"), classNames(class, "Microsoft Word Document", "MSWordDoc", "Word.Document.8"))
}
