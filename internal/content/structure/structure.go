// Package structure helps to walk a binary file that is trusted with nothing.
//
// No offset or length can cause a panic: what lies outside a file or a slice is
// empty or zero. A walker says what is wrong with a [Fault].
package structure

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// A Fault is a place where a file breaks its format's rules. Returned as an error,
// it makes the file malformed.
type Fault struct {
	Offset int64
	Reason string
}

func (f Fault) Error() string { return f.Reason }

// Faultf returns a Fault.
func Faultf(offset int64, reason string, args ...any) error {
	return Fault{offset, fmt.Sprintf(reason, args...)}
}

// A Report says how far a check went.
type Report struct {
	// Checked is empty if a sound file cannot be told from a damaged one.
	Checked, Unchecked []string
	// Problems make a file invalid, though it may be well-formed.
	Problems []Fault
}

// Checks lists what is looked at.
func (r *Report) Checks(what ...string) { r.Checked = append(r.Checked, what...) }

// Skips lists what is not.
func (r *Report) Skips(what string) {
	if !slices.Contains(r.Unchecked, what) {
		r.Unchecked = append(r.Unchecked, what)
	}
}

// Invalid notes a problem, unless there are many already.
func (r *Report) Invalid(offset int64, reason string, args ...any) {
	const maxProblems = 20
	if len(r.Problems) < maxProblems {
		r.Problems = append(r.Problems, Fault{offset, fmt.Sprintf(reason, args...)})
	}
}

// MaxRead is the most that [File.At] returns.
const MaxRead = 256 << 10

// A File is read through a small window, by one goroutine.
type File struct {
	Report
	Size int64

	content io.ReaderAt
	window  []byte
	start   int64
	err     error
}

// Open reads nothing yet.
func Open(content *io.SectionReader) *File { return &File{content: content, Size: content.Size()} }

// At returns up to length bytes, which stay valid. After a failure to read it returns none.
func (f *File) At(offset, length int64) Bytes {
	const windowSize = 4 << 10
	if offset < 0 || offset >= f.Size || length <= 0 || f.err != nil {
		return nil
	}
	length = min(length, MaxRead, f.Size-offset)
	if offset < f.start || offset+length > f.start+int64(len(f.window)) {
		f.window, f.start = make([]byte, min(max(length, windowSize), f.Size-offset)), offset
		if _, err := io.ReadFull(io.NewSectionReader(f.content, offset, f.Size-offset), f.window); err != nil {
			f.err = err
			return nil
		}
	}
	return Bytes(f.window).Slice(int(offset-f.start), int(length))
}

// Stream returns a reader of a part. Its failures are the File's too.
func (f *File) Stream(offset, length int64) io.Reader {
	return io.NewSectionReader(noting{f}, offset, length)
}

type noting struct{ file *File }

func (n noting) ReadAt(p []byte, offset int64) (int, error) {
	count, err := n.file.content.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		n.file.err = err
	}
	return count, err
}

// Outcome returns a walker's error, unless reading failed: that says nothing against the file.
func (f *File) Outcome(err error) error {
	if f.err != nil {
		return f.err
	}
	return err
}

// Overrun is the fault of a part that does not end within its parent, which ends at end.
func (f *File) Overrun(offset, end int64, part string) error {
	if end >= f.Size {
		return Faultf(f.Size, "the file is cut off in %s, which begins at byte %d", part, offset)
	}
	return Faultf(offset, "%s is longer than what holds it", part)
}
