package pdf

import (
	"iter"
	"maps"
	"slices"
)

type entryKind uint8

const (
	unlisted entryKind = iota
	free
	// A plain object stands in the file on its own.
	plain
	// A packed object is inside an object stream.
	packed
)

// An entry says where an object is.
type entry struct {
	// at is an offset, or the number of the object stream that holds a packed object.
	at         int64
	generation uint16
	kind       entryKind
}

const (
	blockLength = 256
	blockMemory = 16*blockLength + 64
)

// A table holds entries by object number, in blocks: a file may have millions,
// or a few with high numbers.
type table map[int]*[blockLength]entry

func (t table) get(number int) entry {
	block := t[number/blockLength]
	if block == nil || number < 0 {
		return entry{}
	}
	return block[number%blockLength]
}

// inUse yields the objects in the order of their numbers.
func (t table) inUse() iter.Seq2[int, entry] {
	return func(yield func(int, entry) bool) {
		for _, block := range slices.Sorted(maps.Keys(t)) {
			for i, e := range t[block] {
				if e.kind != unlisted && e.kind != free && !yield(block*blockLength+i, e) {
					return
				}
			}
		}
	}
}

// set passes over numbers that no object can have.
func (f *File) set(number int, e entry) error {
	if number <= 0 {
		return nil
	}
	block := f.table[number/blockLength]
	if block == nil {
		if err := f.meter.Charge(blockMemory); err != nil {
			return err
		}
		block = new([blockLength]entry)
		f.table[number/blockLength] = block
	}
	block[number%blockLength] = e
	return nil
}

// add keeps an entry that is there already, since newer tables are read first.
func (f *File) add(number int, e entry) error {
	if f.table.get(number).kind != unlisted {
		return nil
	}
	return f.set(number, e)
}
