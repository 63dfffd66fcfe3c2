package papersite

import "slices"

// Record types of [MS-PPT], and from 0xF000 those of [MS-ODRAW].
const (
	rtDocument         = 0x03E8
	rtDocumentAtom     = 0x03E9
	rtEndDocument      = 0x03EA
	rtSlide            = 0x03EE
	rtSlideAtom        = 0x03EF
	rtEnvironment      = 0x03F2
	rtSlidePersist     = 0x03F3
	rtMainMaster       = 0x03F8
	rtDrawingGroup     = 0x040B
	rtDrawing          = 0x040C
	rtFontCollection   = 0x07D5
	rtColorScheme      = 0x07F0
	rtTextHeader       = 0x0F9F
	rtTextChars        = 0x0FA0
	rtTextMasterStyle  = 0x0FA3
	rtFontEntity       = 0x0FB7
	rtSlideList        = 0x0FF0
	rtUserEdit         = 0x0FF5
	rtCurrentUser      = 0x0FF6
	rtPersistDirectory = 0x1772

	artAllDrawings   = 0xF000
	artPictureStore  = 0xF001
	artDrawing       = 0xF002
	artGroup         = 0xF003
	artShape         = 0xF004
	artAllCounts     = 0xF006
	artPictureEntry  = 0xF007
	artDrawingCounts = 0xF008
	artGroupBounds   = 0xF009
	artShapeType     = 0xF00A
	artOptions       = 0xF00B
	artTextBox       = 0xF00D
	artAnchor        = 0xF010
	artPNG           = 0xF01E
)

const (
	masterID, firstSlideID = -1 << 31, 0x100
	shapesInDrawing        = 1024
	// The kinds of text.
	titleText, bodyText, otherText = 0, 1, 4
)

func record(version, instance, recordType int, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return slices.Concat(u16(version|instance<<4, recordType), u32(len(body)), body)
}

func atom(recordType int, parts ...[]byte) []byte { return record(0, 0, recordType, parts...) }

func container(recordType int, parts ...[]byte) []byte { return record(0xF, 0, recordType, parts...) }

// ppt is a PowerPoint 97 file with a picture and a text on each slide.
func (a *author) ppt(f *file) []byte {
	const besidePictures, besidePicture, png = 19_000, 1100, 6
	count := 4 + a.IntN(5)
	// Persistent objects are numbered: 1 is the document, 2 the master, and the slides follow.
	objects := [][]byte{nil, container(rtMainMaster, slideAtom(0), textStyle(titleText), textStyle(bodyText), drawing(1), colorScheme())}
	var pictures, entries, slides, clusters []byte
	for i := range count {
		id := a.noise(16)
		picture := record(0, 0x6E0, artPNG, id, []byte{0xFF}, a.png(&file{size: (f.size-besidePictures)/count*127/128 - besidePicture}))
		entries = append(entries, record(2, png, artPictureEntry, []byte{png, png}, id, u16(0xFF), u32(len(picture), 1, len(pictures), 0))...)
		pictures = append(pictures, picture...)
		slides = append(slides, atom(rtSlidePersist, u32(i+3, 4, 0, firstSlideID+i, 0))...)
		clusters = append(clusters, u32(i+2, 3)...)
		objects = append(objects, a.slide(i+2, i+1))
	}
	objects[0] = container(rtDocument,
		record(1, 0, rtDocumentAtom, u32(5760, 4320, 4320, 5760, 1, 2, 0, 0), u16(1, 0), zeros(4)),
		container(rtEnvironment, container(rtFontCollection, atom(rtFontEntity, padded(wide("Arial"), 68))), textStyle(otherText)),
		container(rtDrawingGroup, container(artAllDrawings,
			atom(artAllCounts, u32((count+2)*shapesInDrawing, count+2, 3*count+1, count+1), u32(1, 1), clusters),
			record(0xF, count, artPictureStore, entries))),
		record(0xF, 1, rtSlideList, atom(rtSlidePersist, u32(2, 0, 0, masterID, 0))),
		container(rtSlideList, slides),
		atom(rtEndDocument))

	var document []byte
	directory := u32(1 | len(objects)<<20)
	for _, object := range objects {
		directory, document = append(directory, u32(len(document))...), append(document, object...)
	}
	directoryAt := len(document)
	document = append(document, atom(rtPersistDirectory, directory)...)
	user := atom(rtCurrentUser, u32(20), []byte("\x5F\xC0\x91\xE3"), u32(len(document)), u16(len(a.creator), 0x03F4, 3, 0), []byte(a.creator), u32(8))
	document = append(document, atom(rtUserEdit, u32(firstSlideID), u16(0, 0x0300), u32(0, directoryAt, 1, len(objects)+1), u16(1, 0))...)
	return compoundFile(guid("64818D10-4F9B-11CF-86EA-00AA00B929E8"), stream{"PowerPoint Document", document},
		stream{"Current User", user}, stream{"Pictures", pictures}, a.summaryInformation("Microsoft Office PowerPoint"))
}

func (a *author) slide(number, picture int) []byte {
	const pictureFrame, textBox, anchored, pictureOption = 75, 202, 0xA00, 0x4104
	id := number * shapesInDrawing
	return container(rtSlide, slideAtom(masterID), drawing(number,
		container(artShape, record(2, pictureFrame, artShapeType, u32(id+1, anchored)),
			record(3, 1, artOptions, u16(pictureOption), u32(picture)), atom(artAnchor, u16(240, 1440, 4320, 2400))),
		container(artShape, record(2, textBox, artShapeType, u32(id+2, anchored)),
			atom(artAnchor, u16(2560, 240, 5520, 4080)),
			container(artTextBox, atom(rtTextHeader, u32(otherText)), atom(rtTextChars, wide(a.paragraph(300))))),
	), colorScheme())
}

func slideAtom(master int) []byte {
	const blankLayout = 0x10
	return record(2, 0, rtSlideAtom, u32(blankLayout, 0, 0, master, 0, 0))
}

// textStyle has no levels, and so leaves everything at its default.
func textStyle(textKind int) []byte { return record(0, textKind, rtTextMasterStyle, u16(0)) }

func drawing(number int, shapes ...[]byte) []byte {
	const topGroup = 5
	id := number * shapesInDrawing
	return container(rtDrawing, container(artDrawing,
		record(0, number, artDrawingCounts, u32(len(shapes)+1, id+len(shapes))),
		container(artGroup,
			container(artShape, record(1, 0, artGroupBounds, zeros(16)), record(2, 0, artShapeType, u32(id, topGroup))),
			slices.Concat(shapes...))))
}

// colorScheme is black on white.
func colorScheme() []byte { return record(0, 1, rtColorScheme, u32(0xFFFFFF), zeros(7*4)) }
