package media

import "github.com/sheaf-archive/sheaf/internal/content/structure"

// heif checks HEIC and AVIF. A sequence of pictures is also a movie.
func (w *walk) heif() error {
	w.Checks("that boxes nest and fill the file", "that there is a primary image or a sequence", "that the data of every item lies within the file")
	w.Skips("the coded pictures")
	sequence := movie{walk: w, tracks: map[int64]*track{}, current: new(track)}
	hasPrimary := false
	err := w.eachBox(w.whole(), func(b box) error {
		if b.kind != "meta" {
			return sequence.visit(b, 0)
		}
		return w.eachBox(w.inMeta(b), func(b box) error {
			switch b.kind {
			case "pitm":
				hasPrimary = true
			case "iprp":
				return w.eachBox(b, func(box) error { return nil })
			case "iloc":
				return w.checkItemLocations(b)
			}
			return nil
		})
	})
	if err == nil && !hasPrimary && !sequence.hasHeader {
		return structure.Faultf(w.Size, "the file ends without naming a primary image")
	}
	return err
}

func (w *walk) checkItemLocations(b box) error {
	at, isShort := b.body, false
	next := func(size int64) int64 {
		field := w.At(at, min(size, b.end-at))
		at += size
		isShort = isShort || int64(len(field)) < size
		return field.BE(0, int(size))
	}
	version, sizes := next(4)>>24, next(2)
	offsetSize, lengthSize, baseSize := sizes>>12, sizes>>8&15, sizes>>4&15
	idSize, methodSize, indexSize := int64(2), int64(0), int64(0)
	if version >= 1 {
		idSize, methodSize, indexSize = 2*min(version, 2), 2, sizes&15
	}
	for items := next(idSize); items > 0 && !isShort; items-- {
		id, method, reference, base, extents := next(idSize), next(methodSize)&15, next(2), next(baseSize), next(2)
		if indexSize+offsetSize+lengthSize == 0 {
			extents = min(extents, 1) // all are alike
		}
		for ; extents > 0 && !isShort; extents-- {
			next(indexSize)
			start, length := base+next(offsetSize), next(lengthSize)
			if isInFile := method == 0 && reference == 0; isInFile && (start < 0 || length < 0 || length > w.Size-start) {
				return structure.Faultf(w.Size, "the file is cut off before the end of item %d", id)
			}
		}
	}
	if isShort {
		return structure.Faultf(b.start, "%s has no room for the items that it states", b)
	}
	return nil
}

// jxl checks the container of JPEG XL. Only decoding can tell whether a codestream
// without a stated length is whole.
func (w *walk) jxl() error {
	const codestream = "\xFF\x0A"
	w.Skips("the codestream")
	if w.At(0, 2).Is(0, codestream) {
		return nil
	}
	w.Checks("that boxes fill the file", "that the codestream begins as one, and its last part is there")
	hasBegun, hasEnded, isOpen := false, false, false
	err := w.eachBox(w.whole(), func(b box) error {
		switch b.kind {
		case "jxlc":
			hasEnded = true
		case "jxlp":
			hasEnded = hasEnded || w.bodyOf(b, 1).BE(0, 1)&0x80 != 0
			b = b.after(4)
		default:
			return nil
		}
		if !hasBegun && !w.bodyOf(b, 2).Is(0, codestream) {
			return structure.Faultf(b.body, "the codestream lacks its signature")
		}
		hasBegun, isOpen = true, b.isOpen
		return nil
	})
	switch {
	case err != nil:
		return err
	case !hasEnded:
		return structure.Faultf(w.Size, "the file is cut off before the codestream ends")
	case isOpen:
		w.Checked = nil
	}
	return nil
}
