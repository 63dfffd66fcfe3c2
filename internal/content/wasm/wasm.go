// Package wasm walks the sections of a WebAssembly module. It neither compiles nor runs one.
package wasm

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

const customSection, functionSection, codeSection = 0, 3, 10

// The IDs of the other sections, in the order in which they must come.
var sectionOrder = []int64{1, 2, 3, 4, 5, 13, 6, 7, 8, 9, 12, 10, 11}

// Info is empty where a module does not say.
type Info struct{ Name, Producer string }

// A part is what is left to read of a module or a section.
type part struct {
	file        *structure.File
	offset, end int64
}

// number reads an unsigned LEB128 of up to 32 bits.
func (p *part) number() (int64, error) {
	field := p.file.At(p.offset, min(5, p.end-p.offset))
	n, size := binary.Uvarint(field)
	switch {
	case size == 0 && len(field) < 5:
		return 0, p.file.Overrun(p.offset, p.end, "a number")
	case size <= 0 || n > math.MaxUint32:
		return 0, structure.Faultf(p.offset, "a number has more than 32 bits")
	}
	p.offset += int64(size)
	return int64(n), nil
}

// sized reads a length, and steps over so many bytes.
func (p *part) sized(name string) (part, error) {
	start := p.offset
	size, err := p.number()
	if err == nil && size > p.end-p.offset {
		err = p.file.Overrun(start, p.end, name)
	}
	if err != nil {
		p.offset = p.end
		return part{file: p.file}, err
	}
	p.offset += size
	return part{p.file, p.offset - size, p.offset}, nil
}

// text is empty if it is damaged, which in a custom section does no harm.
func (p *part) text() string {
	text, _ := p.sized("a name")
	return string(p.file.At(text.offset, min(text.end-text.offset, 1000)))
}

func eachSection(file *structure.File, visit func(id int64, section part) error) error {
	if !file.At(0, 8).Is(0, "\x00asm\x01\x00\x00\x00") {
		return structure.Faultf(4, "the header is cut off, or is not that of a module of version 1")
	}
	for module := (part{file, 8, file.Size}); module.offset < module.end; {
		id := file.At(module.offset, 1).BE(0, 1)
		module.offset++
		section, err := module.sized(fmt.Sprint("section ", id))
		if err != nil {
			return err
		}
		if err := visit(id, section); err != nil {
			return err
		}
	}
	return nil
}

// isComponent is for the component model, which has the same magic number and other sections.
func isComponent(file *structure.File) bool { return file.At(6, 2).LE(0, 2) == 1 }

// Read returns what a module's custom sections say.
func Read(content *io.SectionReader) (info Info, _ error) {
	file := structure.Open(content)
	if isComponent(file) {
		return info, nil
	}
	err := eachSection(file, func(id int64, section part) error {
		if id != customSection {
			return nil
		}
		switch section.text() {
		case "name":
			if kind, err := section.number(); err == nil && kind == 0 {
				moduleName, _ := section.sized("the module's name")
				info.Name = moduleName.text()
			}
		case "producers":
			info.Producer = readProducers(section)
		}
		return nil
	})
	return info, file.Outcome(err)
}

func readProducers(section part) string {
	const maxListed = 20
	var tools []string
	fields, _ := section.number()
	for range min(fields, maxListed) {
		field := section.text()
		values, _ := section.number()
		for range min(values, maxListed) {
			if tool := strings.TrimSpace(section.text() + " " + section.text()); field == "processed-by" && tool != "" {
				tools = append(tools, tool)
			}
		}
	}
	return strings.Join(tools, ", ")
}

// Check walks a whole module. The error is a [structure.Fault] if it is malformed.
func Check(content *io.SectionReader) (structure.Report, error) {
	file := structure.Open(content)
	if isComponent(file) {
		file.Skips("a component")
		return file.Report, nil
	}
	file.Checks("that sections fill the file, in their order", "that each function has a body, which ends as one")
	file.Skips("instructions and types")
	var functions, bodies int64
	latest := -1
	err := eachSection(file, func(id int64, section part) (err error) {
		if id == customSection {
			_, err = section.sized("the name of a section")
			return err
		}
		place := slices.Index(sectionOrder, id)
		if place <= latest {
			return structure.Faultf(section.offset, "section %d is unknown, repeated or out of order", id)
		}
		latest = place
		switch id {
		case functionSection:
			functions, err = section.number()
		case codeSection:
			bodies, err = checkBodies(section)
		}
		return err
	})
	if err == nil && functions != bodies {
		err = structure.Faultf(file.Size, "%d functions are declared, and %d have a body", functions, bodies)
	}
	return file.Report, file.Outcome(err)
}

func checkBodies(section part) (int64, error) {
	const endInstruction = "\x0B"
	count, err := section.number()
	if err != nil {
		return 0, err
	}
	for range count {
		body, err := section.sized("a function")
		if err != nil {
			return 0, err
		}
		if body.end == body.offset || !section.file.At(body.end-1, 1).Is(0, endInstruction) {
			return 0, structure.Faultf(body.offset, "a function lacks its end instruction")
		}
	}
	if section.offset < section.end {
		return 0, structure.Faultf(section.offset, "bytes follow the last function")
	}
	return count, nil
}
