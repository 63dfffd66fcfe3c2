package pdf

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

var objectHeader = regexp.MustCompile(`^(?:endobj)?\s*((\d{1,9})\s+(\d{1,5})\s+obj)`)

// landmarks are what a search of a damaged file finds beside its objects.
type landmarks struct {
	trailers      []int64 // offsets of dictionaries, or of cross-reference streams
	objectStreams []int
	catalog       int
}

// rebuild makes a table by searching the file for objects, as viewers do where
// the file's own is wrong. Of two with one number, the later counts.
func (f *File) rebuild(ctx context.Context) error {
	f.table = table{}
	f.trailer = types.Dict{}
	f.crypt = nil
	f.unpacked = objectStream{}
	found, err := f.search()
	if err != nil {
		return err
	}
	for _, offset := range slices.Backward(found.trailers) {
		isObject := newWords(f.from(offset)).next() != ""
		parsed, _ := f.parse(ctx, f.from(offset), isObject) // an older one may be whole
		trailer, _ := parsed.value.(types.Dict)
		if err := f.addTrailer(trailer); err != nil {
			return err
		}
	}
	if f.trailer["Root"] == nil && found.catalog != 0 {
		f.trailer["Root"] = *types.NewIndirectRef(found.catalog, 0)
	}
	if f.trailer["Root"] == nil {
		return errors.New("the PDF is cut off or damaged: it has no catalog")
	}
	if err := f.unlock(ctx); err != nil {
		return err
	}
	for _, number := range found.objectStreams {
		if err := f.addPacked(ctx, number); errors.Is(err, memory.ErrLimit) {
			return err
		}
	}
	return nil
}

func (f *File) search() (found landmarks, err error) {
	lines := bufio.NewScanner(f.from(0))
	lines.Split(splitLines)
	var offset, objectAt int64
	var number int
	for err == nil && lines.Scan() {
		line := lines.Bytes()
		if match := objectHeader.FindSubmatchIndex(line); match != nil {
			// The pattern allows only digits.
			number, _ = strconv.Atoi(string(line[match[4]:match[5]]))
			generation, _ := strconv.Atoi(string(line[match[6]:match[7]]))
			objectAt = offset + int64(match[2])
			err = f.set(number, entry{kind: plain, at: objectAt, generation: uint16(generation)})
		}
		before := found
		switch {
		case bytes.HasPrefix(line, []byte("trailer")):
			found.trailers = append(found.trailers, offset+int64(len("trailer")))
		case bytes.Contains(line, []byte("/XRef")):
			found.trailers = append(found.trailers, objectAt)
		case bytes.Contains(line, []byte("/ObjStm")):
			found.objectStreams = append(found.objectStreams, number)
		case bytes.Contains(line, []byte("/Catalog")):
			found.catalog = number
		}
		grown := cap(found.trailers) - cap(before.trailers) + cap(found.objectStreams) - cap(before.objectStreams)
		err = errors.Join(err, f.meter.Charge(16*int64(grown)))
		offset += int64(len(line))
	}
	return found, errors.Join(err, lines.Err())
}

// splitLines keeps the line ends, and cuts long lines.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	length := bytes.IndexAny(data, "\r\n") + 1
	if length == 0 && (atEOF || len(data) >= bufio.MaxScanTokenSize/2) {
		length = len(data)
	}
	if length == 0 {
		return 0, nil, nil
	}
	return length, data[:length], nil
}

// addPacked lists the objects of an object stream, except those that stand later in the file.
func (f *File) addPacked(ctx context.Context, stream int) error {
	if err := f.unpack(ctx, stream); err != nil {
		return err
	}
	for number := range f.unpacked.spans {
		if known := f.table.get(number); known.kind == plain && known.at >= f.table.get(stream).at {
			continue
		}
		if err := f.set(number, entry{kind: packed, at: int64(stream)}); err != nil {
			return err
		}
	}
	return nil
}
