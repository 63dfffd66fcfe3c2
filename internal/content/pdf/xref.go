package pdf

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"
)

var (
	startXRef = regexp.MustCompile(`startxref\s*(\d+)`)

	errTable      = errors.New("a cross-reference table is damaged")
	errXRefStream = errors.New("a cross-reference stream is damaged")
)

// readTables follows the chain of cross-reference sections, from the newest.
func (f *File) readTables(ctx context.Context) error {
	tail, err := io.ReadAll(f.from(max(0, f.content.Size()-4096)))
	if err != nil {
		return err
	}
	match := startXRef.FindSubmatch(tail[max(0, bytes.LastIndex(tail, []byte("startxref"))):])
	if match == nil {
		return errors.New("the file does not end with startxref")
	}
	offset, _ := strconv.Atoi(string(match[1])) // one that overflows lies outside the file
	for seen := map[int]bool{}; offset > 0 && !seen[offset]; {
		seen[offset] = true
		if err := f.meter.Charge(64); err != nil {
			return err
		}
		trailer, err := f.readSection(ctx, int64(offset))
		if err != nil {
			return err
		}
		if err := f.addTrailer(trailer); err != nil {
			return err
		}
		offset = integer(trailer["Prev"])
	}
	if f.trailer["Root"] == nil {
		return errors.New("the trailer names no catalog")
	}
	return nil
}

// addTrailer takes what no newer trailer has said.
func (f *File) addTrailer(trailer types.Dict) (err error) {
	for _, key := range []string{"Root", "Info", "Encrypt", "ID"} {
		if f.trailer[key] == nil && err == nil {
			f.trailer[key], err = newKeeper(f.meter).keep(trailer[key])
		}
	}
	return err
}

func (f *File) readSection(ctx context.Context, offset int64) (trailer types.Dict, err error) {
	words := newWords(f.from(offset))
	if words.next() != "xref" {
		return f.readXRefStream(ctx, offset)
	}
	for word := words.next(); word != "trailer"; word = words.next() {
		if err := f.readSubsection(word, words); err != nil {
			return nil, err
		}
	}
	parsed, err := f.parse(ctx, f.from(offset+words.offset), false)
	if err != nil {
		return nil, err
	}
	trailer, ok := parsed.value.(types.Dict)
	if !ok {
		return nil, errTable
	}
	// A hybrid file lists its packed objects apart, where old readers do not look.
	if hidden := integer(trailer["XRefStm"]); hidden > 0 {
		_, err = f.readXRefStream(ctx, int64(hidden))
	}
	return trailer, err
}

// readSubsection goes by the entries that are there, since some writers state too few.
func (f *File) readSubsection(first string, words *words) error {
	number, numberErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(words.next())
	if numberErr != nil || countErr != nil {
		return errTable
	}
	for i := 0; i < count || words.atEntry(); i++ {
		offset, offsetErr := strconv.ParseInt(words.next(), 10, 64)
		generation, generationErr := strconv.Atoi(words.next())
		kind := words.next()
		if offsetErr != nil || generationErr != nil || kind != "n" && kind != "f" {
			return errTable
		}
		// Some writers number the head of the free list 1, and all that follows one too high.
		if i == 0 && number == 1 && kind == "f" && generation == types.FreeHeadGeneration && len(f.table) == 0 {
			number = 0
		}
		e := entry{kind: plain, at: offset, generation: uint16(generation)}
		if kind == "f" || offset == 0 {
			e = entry{kind: free}
		}
		if err := f.add(number+i, e); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readXRefStream(ctx context.Context, offset int64) (trailer types.Dict, err error) {
	parsed, err := f.parse(ctx, f.from(offset), true)
	if err != nil {
		return nil, err
	}
	s, err := f.streamOf(ctx, parsed, offset)
	if err != nil {
		return nil, err
	}
	rows, err := f.decode(s)
	if err != nil {
		return nil, err
	}
	widths := integers(s.Dict["W"])
	if len(widths) != 3 || min(widths[0], widths[1], widths[2]) < 0 || max(widths[0], widths[1], widths[2]) > 16 || widths[1] == 0 {
		return nil, errXRefStream
	}
	ranges := integers(s.Dict["Index"])
	if len(ranges) == 0 {
		ranges = []int{0, integer(s.Dict["Size"])}
	}
	// The rows are held while the table grows.
	if err := f.meter.Raise(&f.unpackedPeak, int64(cap(rows))); err != nil {
		return nil, err
	}
	rowSize := widths[0] + widths[1] + widths[2]
	for ; len(ranges) >= 2; ranges = ranges[2:] {
		if ranges[1] > len(rows)/rowSize {
			return nil, fmt.Errorf("%w: it has fewer entries than it states", errXRefStream)
		}
		for i := range ranges[1] {
			if err := f.addRow(ranges[0]+i, rows, widths); err != nil {
				return nil, err
			}
			rows = rows[rowSize:]
		}
	}
	return s.Dict, nil
}

func (f *File) addRow(number int, row []byte, widths []int) error {
	var fields [3]int64
	for i, width := range widths {
		for _, b := range row[:width] {
			fields[i] = fields[i]<<8 | int64(b)
		}
		row = row[width:]
	}
	switch isPlain := fields[0] == 1 || widths[0] == 0; {
	case isPlain && fields[1] > 0:
		return f.add(number, entry{kind: plain, at: fields[1], generation: uint16(fields[2])})
	case fields[0] == 2:
		return f.add(number, entry{kind: packed, at: fields[1]})
	}
	return f.add(number, entry{kind: free})
}

// words reads the numbers and keywords of a cross-reference table.
type words struct {
	in     *bufio.Reader
	offset int64
}

func newWords(r io.Reader) *words { return &words{in: bufio.NewReader(r)} }

// next returns "" at the end, or where something else stands.
func (w *words) next() string {
	var word []byte
	for inComment := false; len(word) < 32; w.offset++ {
		b, err := w.in.ReadByte()
		if err != nil {
			break
		}
		inComment = b == '%' || inComment && b != '\n' && b != '\r'
		if len(word) == 0 && (inComment || b <= ' ') {
			continue
		}
		if (b < '0' || b > '9') && (b < 'a' || b > 'z') {
			_ = w.in.UnreadByte() // one was just read
			break
		}
		word = append(word, b)
	}
	return string(word)
}

var tableEntry = regexp.MustCompile(`^\s*\d+ +\d+ +[nf]\s`)

func (w *words) atEntry() bool {
	ahead, _ := w.in.Peek(32) // less will do
	return tableEntry.Match(ahead)
}
