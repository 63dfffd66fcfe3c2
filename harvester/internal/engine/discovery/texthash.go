package discovery

import (
	"hash"
	"hash/fnv"
	"slices"
)

// A textHash ignores digits, punctuation and spaces, so the empty pages of a calendar all have the same sum.
type textHash struct{ letters hash.Hash64 }

func newTextHash() *textHash { return &textHash{letters: fnv.New64a()} }

func (t *textHash) Write(text []byte) (int, error) {
	letters := slices.DeleteFunc(slices.Clone(text), func(b byte) bool { return b < 'A' })
	_, err := t.letters.Write(letters)
	return len(text), err
}

func (t *textHash) sum() uint64 { return t.letters.Sum64() }
