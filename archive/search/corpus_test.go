package search_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const pageSize, pagesOnASite = 10_000, 200

// A language has a million words, whose frequencies follow Zipf's law. Its
// commonest is 7% of all text, as "the" is in English. Of 600 words some 320 are
// different, where English reports have 260 to 300.
type language struct {
	*rand.Rand
	zipf *rand.Zipf
}

func newLanguage(seed uint64) language {
	random := rand.New(rand.NewPCG(seed, 7))
	return language{random, rand.NewZipf(random, 1.2, 3, 1_000_000)}
}

// spell makes common words short.
func spell(rank uint64) string {
	const consonants, vowels = "bdfghklmnprst", "aeiou"
	word := []byte{consonants[rank*7%13]}
	for rank++; rank > 0; rank /= 65 {
		word = append(word, vowels[rank%5], consonants[rank%65/5])
	}
	return string(word)
}

func (l language) words(n int) string {
	words := make([]string, n)
	for i := range words {
		words[i] = spell(l.zipf.Uint64())
	}
	return strings.Join(words, " ")
}

func siteOfPage(n int) string { return fmt.Sprintf("%s.test", spell(uint64(n/pagesOnASite+1000))) }

func urlOfPage(n int) string {
	return fmt.Sprintf("https://www.%s/%s/%d.html", siteOfPage(n), spell(uint64(n%9+50)), n)
}

// htmlPage has a menu of 20 links, 5 links of its own, some words of prose, and markup up to pageSize.
func htmlPage(n, words int) string {
	var page strings.Builder
	l, first := newLanguage(uint64(n)), n-n%pagesOnASite
	fmt.Fprintf(&page, "<!doctype html><html><head><meta charset=utf-8><title>%s</title></head><body><nav>", l.words(6))
	for item := range 20 {
		fmt.Fprintf(&page, `<a href="../%s/%d.html">%s</a> `, spell(uint64((first+item)%9+50)), first+item, spell(uint64(100+item)))
	}
	page.WriteString("</nav><main>")
	for range 5 {
		fmt.Fprintf(&page, `<p>%s <a href="%s">%s</a></p><p>%s.</p>`, l.words(words/10), urlOfPage(l.IntN(n+1)), l.words(3), l.words(words/10))
	}
	for page.Len() < pageSize {
		fmt.Fprintf(&page, `<div class="row column-%d wide"><span class="icon icon-%d" aria-hidden="true"></span></div>`, l.IntN(12), l.IntN(99))
	}
	return page.String()
}

// fill adds pages from one number up to another, dated ten minutes apart.
func fill(tb testing.TB, a *archive.Archive, from, to int, page func(n int) string) (size int64) {
	tb.Helper()
	w, err := archivestore.Of(a).Begin(tb.Context(), archivestore.RunOptions{})
	testkit.Must(tb, err)
	for n := from; n < to; n++ {
		text := page(n)
		size += int64(len(text))
		_, err := w.Captures.Add(tb.Context(), captures.Capture{
			URL: urlOfPage(n), Time: time.Date(2005, 1, 1, 0, 10*n, 0, 0, time.UTC),
			Payload: &captures.Payload{ContentType: "text/html", Size: int64(len(text)), SHA256: sha256.Sum256([]byte(text)), Bytes: strings.NewReader(text)},
		})
		if testkit.Must(tb, err); n%5000 == 0 {
			testkit.Must(tb, w.Commit(tb.Context()))
		}
	}
	testkit.Must(tb, w.Close(context.WithoutCancel(tb.Context()), "done"))
	return size
}
