package pronom

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/container"
)

// Of a larger file, only so much of each end is looked at. DROID's own default
// is 64 KiB.
const (
	headSize   = 8 << 20
	tailSize   = 4 << 20
	memberSize = 4 << 20
	// All members of one container together.
	membersSize = 16 << 20
)

var errTooHard = errors.New("the file nearly matches signatures in too many places")

// Basis is the kind of evidence for a match.
type Basis string

// In the order of their strength.
const (
	ByContainer Basis = "container"
	BySignature Basis = "signature"
	ByExtension Basis = "extension"
)

// Match is a format that a file has, and why.
type Match struct {
	Format
	Basis    Basis
	Evidence string
}

// A Reserver is told how many bytes the next step of an identification takes at
// most. It may wait until they are free. Those of the step before are no longer held.
type Reserver func(bytes int64) error

// Identify returns the formats that no other match outranks: usually one, and
// none for a file that is not recognised. extension has its dot.
func (r *Registry) Identify(content *io.SectionReader, extension string) ([]Match, error) {
	return r.IdentifyWithin(content, extension, func(int64) error { return nil })
}

// IdentifyWithin is Identify for a caller that rations memory.
func (r *Registry) IdentifyWithin(content *io.SectionReader, extension string, reserve Reserver) ([]Match, error) {
	if content.Size() == 0 {
		return nil, nil // whatever its extension claims
	}
	if err := reserve(min(2*content.Size(), headSize+tailSize)); err != nil {
		return nil, err
	}
	matches, err := r.bySignature(content)
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		if kind := r.formats[match.PUID].container; kind != "" {
			// A member may inflate to a thousand times its size, and is held twice as it is read.
			if err := reserve(container.Memory(content.Size()) + min(2048*content.Size(), membersSize+memberSize)); err != nil {
				return nil, err
			}
			if inside := r.byContainer(content, kind); len(inside) > 0 {
				matches = inside
			}
			break
		}
	}
	if len(matches) == 0 {
		matches = r.byExtensionAlone(extension)
	}
	if len(matches) == 0 && r.fallback != nil {
		matches, err = r.fallback.IdentifyWithin(content, "", reserve)
		for i := range matches {
			matches[i].Evidence += ", by Sheaf's own signature; none of PRONOM's matches"
		}
		return matches, err
	}
	return r.best(matches), nil
}

func (r *Registry) bySignature(content *io.SectionReader) (matches []Match, err error) {
	size := int(min(content.Size(), headSize+tailSize))
	buffer := r.takeBuffer(size)
	if len(*buffer) <= maxPooled {
		defer r.buffers.Put(buffer)
	}
	data, head, skipped := (*buffer)[:size], min(size, headSize), content.Size()-int64(size)
	_, headErr := io.ReadFull(io.NewSectionReader(content, 0, int64(head)), data[:head])
	_, tailErr := io.ReadFull(io.NewSectionReader(content, int64(head)+skipped, tailSize), data[head:])
	if err := cmp.Or(headErr, tailErr); err != nil {
		return nil, err
	}
	m := newMatcher(&r.needles, data)
	for _, rule := range r.candidates(data) {
		if found, ok := m.signature(rule.signature); ok {
			matches = append(matches, Match{rule.format.Format, BySignature, describeSpans(found, skipped)})
		}
	}
	if m.effort >= maxEffort {
		return nil, errTooHard
	}
	return matches, nil
}

// Larger buffers are not kept, since a pool would hold one for each core.
const maxPooled = 512 << 10

func (r *Registry) takeBuffer(size int) *[]byte {
	if size > maxPooled {
		return new(make([]byte, size))
	}
	if buffer, ok := r.buffers.Get().(*[]byte); ok && len(*buffer) >= size {
		return buffer
	}
	// Doubled, or each larger file would cost a new one.
	return new(make([]byte, min(2*size, maxPooled)))
}

func describeSpans(found []span, skipped int64) string {
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.min, b.min) })
	parts := make([]string, len(found))
	for i, s := range found {
		start := int64(s.min)
		if s.min >= headSize {
			start += skipped
		}
		parts[i] = fmt.Sprintf("%d-%d", start, start+int64(s.max-s.min)-1)
	}
	return "bytes " + strings.Join(parts, ", ")
}

// byContainer finds nothing in a container that is too damaged to open.
func (r *Registry) byContainer(content *io.SectionReader, k kind) (matches []Match) {
	open := container.OpenZIP
	if k == kindOLE {
		open = container.OpenOLE
	}
	c, err := open(content)
	if err != nil {
		return nil
	}
	inside := members{Container: c, needles: &r.memberNeedles, read: map[string]*matcher{}, left: membersSize}
	for _, rule := range r.containerRules {
		if rule.kind != k || slices.ContainsFunc(rule.members, func(m memberRule) bool { return !c.Has(m.path) }) {
			continue
		}
		if evidence, ok := inside.match(rule); ok {
			matches = append(matches, Match{rule.format.Format, ByContainer, evidence})
		}
	}
	return matches
}

// members reads each member of a container once.
type members struct {
	*container.Container
	needles *needleSet
	read    map[string]*matcher
	left    int64
}

func (ms *members) match(rule containerRule) (evidence string, ok bool) {
	var parts []string
	for _, member := range rule.members {
		part := member.path
		for _, s := range member.signatures {
			if found, ok := ms.matcher(member.path).signature(s); ok {
				part += " " + describeSpans(found, 0)
				break
			}
		}
		if len(member.signatures) > 0 && part == member.path {
			return "", false
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; "), true
}

func (ms *members) matcher(path string) *matcher {
	if ms.read[path] == nil {
		data, _ := ms.Read(path, min(memberSize, ms.left)) // what came before any damage still counts
		ms.read[path], ms.left = newMatcher(ms.needles, data), ms.left-int64(len(data))
	}
	return ms.read[path]
}

func (r *Registry) byExtensionAlone(extension string) (matches []Match) {
	for _, f := range r.byExtension[strings.ToLower(strings.TrimPrefix(extension, "."))] {
		if !f.signed {
			matches = append(matches, Match{f.Format, ByExtension, "only the extension " + extension + "; this format has no signature"})
		}
	}
	return matches
}

// best drops repeated and outranked formats.
func (r *Registry) best(matches []Match) []Match {
	outranked := map[string]bool{}
	for _, m := range matches {
		for _, puid := range r.formats[m.PUID].outranks {
			outranked[puid] = true
		}
	}
	kept := slices.DeleteFunc(slices.Clone(matches), func(m Match) bool { return outranked[m.PUID] })
	if len(kept) == 0 {
		kept = matches // they outrank each other
	}
	slices.SortStableFunc(kept, func(a, b Match) int { return strings.Compare(a.PUID, b.PUID) })
	return slices.CompactFunc(kept, func(a, b Match) bool { return a.PUID == b.PUID })
}
