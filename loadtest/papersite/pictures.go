package papersite

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math"
	"slices"
)

// Encoding into memory cannot fail, so the encoders' errors are dropped.

// frame returns a picture of about so many pixels, in whole JPEG blocks across.
func frame(pixels float64) image.Rectangle {
	width := max(16, int(math.Sqrt(pixels*4/3))/16*16)
	return image.Rect(0, 0, width, max(1, int(math.Round(pixels/float64(width)))))
}

// grain is a picture of noise, which leaves gzip nothing to find in its encoding.
func (a *author) grain(bounds image.Rectangle) *image.RGBA {
	picture := &image.RGBA{Pix: a.noise(4 * bounds.Dx() * bounds.Dy()), Stride: 4 * bounds.Dx(), Rect: bounds}
	for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
		picture.Pix[alpha] = 0xFF
	}
	return picture
}

func (a *author) png(f *file) []byte { return encodePNG(a.grain(frame(float64(f.size-80) / 3))) }

func encodePNG(picture image.Image) []byte {
	var out bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&out, picture)
	return out.Bytes()
}

// gif has few colours. With many, LZW would use its codes so unevenly that gzip could gain.
func (a *author) gif(f *file) []byte {
	const colours, bytesPerPixel = 4, 0.292
	picture := image.NewPaletted(frame(float64(f.size)/bytesPerPixel), nil)
	for rgb := range slices.Chunk(a.noise(3*colours), 3) {
		picture.Palette = append(picture.Palette, color.RGBA{rgb[0], rgb[1], rgb[2], 0xFF})
	}
	for i := range picture.Pix {
		picture.Pix[i] = uint8(a.IntN(colours))
	}
	var out bytes.Buffer
	_ = gif.Encode(&out, picture, nil)
	return out.Bytes()
}

// jpeg is grey, since the standard tables for colour leave gzip 2% to gain.
func (a *author) jpeg(f *file) []byte {
	const quality, tablesSize, bytesPerPixel, startOfImage = 85, 400, 0.675, 2
	exif := a.exif()
	picture := image.NewGray(frame(float64(f.size-len(exif)-tablesSize) / bytesPerPixel))
	picture.Pix = a.noise(len(picture.Pix))
	var out bytes.Buffer
	_ = jpeg.Encode(&out, picture, &jpeg.Options{Quality: quality})
	return slices.Insert(out.Bytes(), startOfImage, exif...)
}

// exif returns an APP1 segment with one directory of texts.
func (a *author) exif() []byte {
	const ascii, tiffHeaderSize, entrySize = 2, 8, 12
	fields := []struct {
		tag  int
		text string
	}{{0x010E, a.title}, {0x0132, a.created.Format("2006:01:02 15:04:05")}, {0x013B, a.creator}}
	directory, values := u16(len(fields)), []byte{}
	for _, field := range fields {
		offset := tiffHeaderSize + 2 + entrySize*len(fields) + 4 + len(values)
		directory = slices.Concat(directory, u16(field.tag, ascii), u32(len(field.text)+1, offset))
		values = append(values, padded([]byte(field.text+"\x00"), 2)...)
	}
	body := slices.Concat([]byte("Exif\x00\x00II*\x00"), u32(tiffHeaderSize), directory, u32(0), values)
	return append([]byte{0xFF, 0xE1, byte((len(body) + 2) >> 8), byte(len(body) + 2)}, body...)
}
