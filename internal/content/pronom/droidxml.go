package pronom

import (
	"cmp"
	"encoding/xml"
	"errors"
	"maps"
	"slices"
)

// The parts of DROID's two kinds of signature file that matter here. The shift
// tables in them serve DROID's own search.

type droidFile struct {
	XMLName xml.Name
	source  Source

	Version    string           `xml:"Version,attr"`
	Signatures []droidSignature `xml:"InternalSignatureCollection>InternalSignature"`
	Formats    []droidFormat    `xml:"FileFormatCollection>FileFormat"`

	ContainerVersion string           `xml:"signatureVersion,attr"`
	Containers       []droidContainer `xml:"ContainerSignatures>ContainerSignature"`
	Mappings         []struct {
		ID   string `xml:"signatureId,attr"`
		PUID string `xml:"Puid,attr"`
	} `xml:"FileFormatMappings>FileFormatMapping"`
	Triggers []struct {
		Kind kind   `xml:"ContainerType,attr"`
		PUID string `xml:"Puid,attr"`
	} `xml:"TriggerPuids>TriggerPuid"`
}

type droidFormat struct {
	ID         string   `xml:"ID,attr"`
	PUID       string   `xml:"PUID,attr"`
	Name       string   `xml:"Name,attr"`
	Version    string   `xml:"Version,attr"`
	MIME       string   `xml:"MIMEType,attr"`
	Signatures []string `xml:"InternalSignatureID"`
	Extensions []string `xml:"Extension"`
	Outranks   []string `xml:"HasPriorityOverFileFormatID"`
}

type droidContainer struct {
	ID    string `xml:"Id,attr"`
	Kind  kind   `xml:"ContainerType,attr"`
	Files []struct {
		Path       string           `xml:"Path"`
		Signatures []droidSignature `xml:"BinarySignatures>InternalSignatureCollection>InternalSignature"`
	} `xml:"Files>File"`
}

type droidSignature struct {
	ID        string          `xml:"ID,attr"`
	Sequences []droidSequence `xml:"ByteSequence"`
}

type droidSequence struct {
	Reference string             `xml:"Reference,attr"`
	Parts     []droidSubSequence `xml:"SubSequence"`
}

type droidSubSequence struct {
	Position int             `xml:"Position,attr"`
	Min      uint32          `xml:"SubSeqMinOffset,attr"`
	Max      *uint32         `xml:"SubSeqMaxOffset,attr"`
	Sequence string          `xml:"Sequence"`
	Left     []droidFragment `xml:"LeftFragment"`
	Right    []droidFragment `xml:"RightFragment"`
}

// Fragments count outwards from their Sequence. Those at one position are
// alternatives, and their offsets are the gap on the inner side.
type droidFragment struct {
	Position int    `xml:"Position,attr"`
	Min      uint32 `xml:"MinOffset,attr"`
	Max      uint32 `xml:"MaxOffset,attr"`
	Text     string `xml:",chardata"`
}

func spanOf(least, most uint32) span {
	return span{int(min(least, unbounded)), int(min(max(least, most), unbounded))}
}

func (d droidSignature) compile() (signature, error) {
	var sequences []sequence
	for _, s := range d.Sequences {
		compiled, err := s.compile()
		if err != nil {
			return nil, err
		}
		sequences = append(sequences, compiled)
	}
	if len(sequences) == 0 {
		return nil, errors.New("it has no ByteSequence")
	}
	return newSignature(sequences), nil
}

// compile reads each part's offsets as the gap before it, or in a sequence that
// is anchored to the end of the file as the gap after it.
func (d droidSequence) compile() (sequence, error) {
	slices.SortStableFunc(d.Parts, func(a, b droidSubSequence) int { return cmp.Compare(a.Position, b.Position) })
	fromEnd, anywhere := d.Reference == "EOFoffset", span{0, unbounded}
	var all []step
	pending := span{}
	if d.Reference != "BOFoffset" {
		pending = anywhere
	}
	for _, part := range d.Parts {
		steps, trailing, err := part.steps()
		if err != nil {
			return sequence{}, err
		}
		offsets := spanOf(part.Min, unbounded)
		if part.Max != nil {
			offsets = spanOf(part.Min, *part.Max)
		}
		if fromEnd {
			trailing = trailing.plus(offsets)
		} else {
			pending = pending.plus(offsets)
		}
		steps[0].gap = steps[0].gap.plus(pending)
		all, pending = append(all, steps...), trailing
	}
	if len(all) == 0 {
		return sequence{}, errors.New("a ByteSequence has no SubSequence")
	}
	if !fromEnd {
		pending = pending.plus(anywhere)
	}
	return newSequence(all, pending), nil
}

func (d droidSubSequence) steps() (steps []step, trailing span, err error) {
	steps, trailing, err = parseSteps(d.Sequence)
	left, leftErr := fragmentSteps(d.Left)
	right, rightErr := fragmentSteps(d.Right)
	if err := errors.Join(err, leftErr, rightErr); err != nil {
		return nil, span{}, err
	}
	for _, fragment := range left {
		steps[0].gap = steps[0].gap.plus(fragment.gap)
		steps = slices.Insert(steps, 0, step{patterns: fragment.patterns})
	}
	return append(steps, right...), trailing, nil
}

func fragmentSteps(fragments []droidFragment) (steps []step, err error) {
	byPosition := map[int]step{}
	for _, f := range fragments {
		parsed, _, err := parseSteps(f.Text)
		if err != nil || len(parsed) != 1 {
			return nil, errors.Join(err, errors.New("a fragment must be one run of bytes"))
		}
		byPosition[f.Position] = step{gap: spanOf(f.Min, f.Max), patterns: append(byPosition[f.Position].patterns, parsed[0].patterns...)}
	}
	for _, position := range slices.Sorted(maps.Keys(byPosition)) {
		steps = append(steps, byPosition[position])
	}
	return steps, nil
}
