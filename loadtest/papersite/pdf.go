package papersite

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/klauspost/compress/zlib"
)

// pdfObjects are numbered from 1.
type pdfObjects []string

func (p *pdfObjects) add(format string, references ...any) (reference string) {
	*p = append(*p, fmt.Sprintf(format, references...))
	return fmt.Sprintf("%d 0 R", len(*p))
}

func (p *pdfObjects) addStream(entries string, level int, data []byte) (reference string) {
	var deflated bytes.Buffer
	w, _ := zlib.NewWriterLevel(&deflated, level) // the level is a constant, and memory cannot fail
	_, _ = w.Write(data)
	_ = w.Close()
	return p.add("<<%s/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream", entries, deflated.Len(), deflated.Bytes())
}

// pdf has one to three pages, each with text under a picture.
func (a *author) pdf(f *file) []byte {
	const textPerPage, besidePicture = 2000, 1400
	objects := pdfObjects{"<</Type/Catalog/Pages 2 0 R>>", ""}
	info := objects.add("<</Title(%s)/Author(%s)/CreationDate(D:%s)>>", a.title, a.creator, a.created.Format("20060102150405Z"))
	font := objects.add("<</Type/Font/Subtype/Type1/BaseFont/Times-Roman/Encoding/WinAnsiEncoding>>")
	pages := make([]string, 1+a.IntN(3))
	for i := range pages {
		size := frame(float64(f.size/len(pages)-besidePicture) / 3).Size()
		picture := objects.addStream(fmt.Sprintf("/Type/XObject/Subtype/Image/Width %d/Height %d/ColorSpace/DeviceRGB/BitsPerComponent 8", size.X, size.Y),
			zlib.NoCompression, a.noise(3*size.X*size.Y))
		content := objects.addStream("", zlib.DefaultCompression, fmt.Appendf(nil,
			"q 240 0 0 180 72 560 cm /P Do Q\nBT /F 18 Tf 72 530 Td (%s) Tj /F 12 Tf 15 TL T*\n(%s) '\nET",
			a.title, strings.Join(a.lines(textPerPage), ") '\n(")))
		pages[i] = objects.add("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F %s>>/XObject<</P %s>>>>/Contents %s>>", font, picture, content)
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), strings.Join(pages, " "))

	out := []byte("%PDF-1.3\n%\xE2\xE3\xCF\xD3\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(out))
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(out, "%strailer\n<</Size %d/Root 1 0 R/Info %s>>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, info, len(out))
}
