package papersite

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A compound file is the container of Word and PowerPoint 97; see [MS-CFB].

const (
	sectorSize = 512
	// Shorter streams would belong in the mini stream, so they are padded.
	miniStreamCutoff = 4096

	noEntry, endOfChain, fatSector = -1, -2, -3
)

type stream struct {
	name string
	data []byte
}

// compoundFile holds up to 7 MB, as much as the header's list of FAT sectors covers.
func compoundFile(class []byte, streams ...stream) []byte {
	var body, fat []byte
	store := func(data []byte) (first int) {
		first, body = len(body)/sectorSize, padded(append(body, data...), sectorSize)
		for next := first + 1; next < len(body)/sectorSize; next++ {
			fat = append(fat, u32(next)...)
		}
		fat = append(fat, u32(endOfChain)...)
		return first
	}
	// In this order, a chain of right siblings is a search tree.
	slices.SortFunc(streams, func(a, b stream) int {
		return cmp.Or(len(a.name)-len(b.name), strings.Compare(strings.ToUpper(a.name), strings.ToUpper(b.name)))
	})
	const rootType, streamType = 5, 2
	directory := directoryEntry("Root Entry", rootType, noEntry, 1, class, endOfChain, 0)
	for i, s := range streams {
		right := i + 2
		if right > len(streams) {
			right = noEntry
		}
		data := append(s.data, zeros(max(0, miniStreamCutoff-len(s.data)))...) //nolint:gocritic // s is not used again
		directory = append(directory, directoryEntry(s.name, streamType, right, noEntry, zeros(16), store(data), len(data))...)
	}
	for len(directory)%sectorSize != 0 {
		directory = slices.Concat(directory, zeros(68), u32(noEntry, noEntry, noEntry), zeros(48))
	}
	directoryStart := store(directory)

	const perSector = sectorSize / 4
	fatStart := len(body) / sectorSize
	fatSectors := (fatStart + perSector - 2) / (perSector - 1)
	header := slices.Concat([]byte("\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"), zeros(16), u16(0x3E, 3, 0xFFFE, 9, 6), zeros(10),
		u32(fatSectors, directoryStart, 0, miniStreamCutoff, endOfChain, 0, endOfChain, 0))
	for i := range fatSectors {
		header, fat = append(header, u32(fatStart+i)...), append(fat, u32(fatSector)...)
	}
	unused := func(n int) []byte { return bytes.Repeat([]byte{0xFF}, n) }
	return slices.Concat(header, unused(sectorSize-len(header)), body, fat, unused(fatSectors*sectorSize-len(fat)))
}

func directoryEntry(name string, entryType byte, right, child int, class []byte, start, size int) []byte {
	const black = 1
	return slices.Concat(padded(wide(name), 64), u16(2*len(name)+2), []byte{entryType, black},
		u32(noEntry, right, child), class, zeros(20), u32(start, size, 0))
}

// summaryInformation is the property set of [MS-OLEPS].
func (a *author) summaryInformation(application string) stream {
	const short, text, moment = 2, 0x1E, 0x40
	textValue := func(s string) []byte { return padded(append(u32(text, len(s)+1), s+"\x00"...), 4) }
	properties := []struct {
		id    int
		value []byte
	}{
		{1, u32(short, 1252)},
		{2, textValue(a.title)},
		{4, textValue(a.creator)},
		{12, append(u32(moment), fileTime(a.created)...)},
		{18, textValue(application)},
	}
	var index, values []byte
	start := 8 + 8*len(properties)
	for _, p := range properties {
		index, values = append(index, u32(p.id, start+len(values))...), append(values, p.value...)
	}
	return stream{"\x05SummaryInformation", slices.Concat(
		u16(0xFFFE, 0, 0x0105, 2), zeros(16), u32(1), guid("F29F85E0-4FF9-1068-AB91-08002B27B3D9"), u32(48),
		u32(start+len(values), len(properties)), index, values)}
}

// classNames returns the CompObj stream of [MS-OLEDS].
func classNames(class []byte, names ...string) stream {
	data := slices.Concat(u16(1, 0xFFFE), u32(0x0A03, -1), class)
	for _, name := range names {
		data = slices.Concat(data, u32(len(name)+1), []byte(name+"\x00"))
	}
	return stream{"\x01CompObj", data}
}
