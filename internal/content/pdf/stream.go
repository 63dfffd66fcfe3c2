package pdf

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/pdfcpu/pdfcpu/pkg/filter"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"
)

// A stream's data stays in the file.
type stream struct {
	types.StreamDict
	// cipher is nil unless the data is encrypted.
	cipher *objectCipher
}

// streamOf finds the extent and the filters of the object at an offset.
func (f *File) streamOf(ctx context.Context, parsed parsedObject, offset int64) (stream, error) {
	dict, ok := parsed.value.(types.Dict)
	if !ok || parsed.streamAt == 0 {
		return stream{}, errors.New("a stream was expected")
	}
	filters, err := f.filtersOf(ctx, dict)
	if err != nil {
		return stream{}, err
	}
	stated, err := f.resolve(ctx, dict["Length"])
	if err != nil {
		return stream{}, err
	}
	start := offset + parsed.streamAt
	length := int64(integer(stated))
	if length <= 0 || length > f.content.Size()-start {
		if length, err = f.measure(start); err != nil {
			return stream{}, err
		}
		dict["Length"] = types.Integer(length)
	}
	s := stream{StreamDict: types.NewStreamDict(dict, start, &length, nil, filters)}
	s.cipher = f.crypt.forStream(parsed.number, parsed.generation, s.StreamDict)
	return s, nil
}

func (f *File) filtersOf(ctx context.Context, dict types.Dict) (filters []types.PDFFilter, err error) {
	names, err := f.resolveList(ctx, dict["Filter"])
	if err != nil {
		return nil, err
	}
	parameters, err := f.resolveList(ctx, dict["DecodeParms"])
	if err != nil {
		return nil, err
	}
	for i, item := range names {
		name, ok := item.(types.Name)
		if !ok {
			return nil, errors.New("a filter is not a name")
		}
		filters = append(filters, types.PDFFilter{Name: name.Value()})
		if i < len(parameters) {
			filters[i].DecodeParms, _ = parameters[i].(types.Dict)
		}
	}
	return filters, nil
}

// resolveList reads a value that may be one item or an array of a few.
func (f *File) resolveList(ctx context.Context, value types.Object) (list types.Array, err error) {
	value, err = f.resolve(ctx, value)
	if value == nil || err != nil {
		return nil, err
	}
	array, ok := value.(types.Array)
	if !ok {
		return types.Array{value}, nil
	}
	if len(array) > 16 {
		return nil, errors.New("a stream has over 16 filters")
	}
	for _, item := range array {
		resolved, err := f.resolve(ctx, item)
		if err != nil {
			return nil, err
		}
		list = append(list, resolved)
	}
	return list, nil
}

// measure finds the length of a stream that does not state it rightly.
func (f *File) measure(start int64) (int64, error) {
	const keyword = "endstream"
	window := make([]byte, 4096)
	// Windows overlap by the keyword and the line end before it.
	for offset := int64(0); ; offset += int64(len(window) - len(keyword) - 2) {
		n, err := f.content.ReadAt(window, start+offset)
		if data, _, found := bytes.Cut(window[:n], []byte(keyword)); found {
			data = bytes.TrimSuffix(bytes.TrimSuffix(data, []byte("\n")), []byte("\r"))
			return offset + int64(len(data)), nil
		}
		if errors.Is(err, io.EOF) {
			return 0, errors.New("a stream has no end")
		}
		if err != nil {
			return 0, err
		}
	}
}

// open returns the data, decrypted but still in its filters' encoding.
func (f *File) open(s stream) io.Reader {
	data := io.NewSectionReader(f.content, s.StreamOffset, *s.StreamLength)
	if s.cipher == nil {
		return data
	}
	return s.cipher.reader(data)
}

// decode returns all of a stream's data. It fits in memory, but is not charged for.
func (f *File) decode(s stream) ([]byte, error) {
	// Both the encoded and the decoded data go through buffers that grow by copying.
	const copies = 4
	if err := f.meter.Fits(copies * *s.StreamLength); err != nil {
		return nil, err
	}
	var err error
	if s.Raw, err = io.ReadAll(f.open(s)); len(s.Raw) == 0 || err != nil {
		return nil, err
	}
	if len(s.FilterPipeline) > 0 && s.FilterPipeline[0].Name == "Crypt" {
		s.FilterPipeline = s.FilterPipeline[1:]
	}
	if len(s.FilterPipeline) == 0 {
		return s.Raw, nil
	}
	// An image's decoder would take what its header asks for.
	general := []string{filter.Flate, filter.LZW, filter.RunLength, filter.ASCII85, filter.ASCIIHex}
	if slices.ContainsFunc(s.FilterPipeline, func(step types.PDFFilter) bool { return !slices.Contains(general, step.Name) }) {
		return nil, filter.ErrUnsupportedFilter
	}
	err = s.DecodeWithLimit(1 + (f.meter.Left()-*s.StreamLength)/copies)
	if errors.Is(err, filter.ErrDecodeLimitExceeded) {
		return nil, f.meter.Refuse()
	}
	return s.Content, err
}

// An objectStream holds other objects, without their headers.
type objectStream struct {
	number int
	data   []byte
	spans  map[int]span // by object number
}

type span struct{ start, end int }

var errObjectStream = errors.New("its list of objects is damaged")

// unpack sets f.unpacked.
func (f *File) unpack(ctx context.Context, number int) error {
	if f.unpacked.spans != nil && f.unpacked.number == number {
		return nil
	}
	if f.table.get(number).kind != plain {
		return errors.New("it is missing")
	}
	value, err := f.object(ctx, number, newKeeper(f.meter))
	if err != nil {
		return err
	}
	s, ok := value.(stream)
	if !ok {
		return errors.New("it is not a stream")
	}
	first, firstErr := f.resolve(ctx, s.Dict["First"])
	count, countErr := f.resolve(ctx, s.Dict["N"])
	if err := errors.Join(firstErr, countErr); err != nil {
		return err
	}
	data, err := f.decode(s)
	if err != nil {
		return err
	}
	if integer(first) < 0 || integer(first) > len(data) || integer(count) > len(data) {
		return errObjectStream
	}
	const spanMemory = 80
	if err := f.meter.Raise(&f.unpackedPeak, int64(cap(data)+spanMemory*integer(count))); err != nil {
		return err
	}
	spans, err := spansOf(data, integer(first), integer(count))
	f.unpacked = objectStream{number: number, data: data, spans: spans}
	return err
}

// spansOf reads the pairs of number and offset that an object stream begins with.
func spansOf(data []byte, first, count int) (map[int]span, error) {
	spans := map[int]span{}
	list := newWords(bytes.NewReader(data[:first]))
	previous := -1
	for range count {
		number, numberErr := strconv.Atoi(list.next())
		offset, offsetErr := strconv.Atoi(list.next())
		if numberErr != nil || offsetErr != nil || offset > len(data)-first {
			return nil, errObjectStream
		}
		start := first + offset
		if before, found := spans[previous]; found && before.start <= start {
			spans[previous] = span{before.start, start}
		}
		spans[number] = span{start, len(data)}
		previous = number
	}
	return spans, nil
}

func (s objectStream) textOf(number int) (*io.SectionReader, error) {
	at, found := s.spans[number]
	if !found {
		return nil, errMisplaced
	}
	return io.NewSectionReader(bytes.NewReader(s.data), int64(at.start), int64(at.end-at.start)), nil
}
