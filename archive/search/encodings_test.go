package search_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3/ext/fts5"
	"golang.org/x/net/html/charset"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func encoded(t *testing.T, text, name string) string {
	t.Helper()
	encoding, _ := charset.Lookup(name)
	bytes, err := encoding.NewEncoder().String(text)
	testkit.Must(t, err)
	return bytes
}

func TestWordsAreFoundWhereNoEncodingIsDeclared(t *testing.T) {
	tests := []struct{ name, body, word string }{
		{"Shift_JIS", encoded(t, "東京の図書館は古い地図を保存しています。", "shift_jis"), "図書館"},
		{"EUC-JP", encoded(t, "京都の博物館は古い写真を保存しています。", "euc-jp"), "博物館"},
		{"ISO-2022-JP", encoded(t, "大阪の美術館は古い絵を保存しています。", "iso-2022-jp"), "美術館"},
		{"EUC-KR", encoded(t, "서울의 도서관은 오래된 지도를 보관하고 있습니다.", "euc-kr"), "도서관은"},
		{"GBK", encoded(t, "北京的图书馆保存着许多古老的地图和报纸。", "gbk"), "图书馆"},
		{"Big5", encoded(t, "台北的圖書館保存著許多古老的地圖和報紙。", "big5"), "圖書館"},
		{"windows-1251", encoded(t, "Городская библиотека хранит старые карты и газеты.", "windows-1251"), "Городская"},
		{"KOI8-R", encoded(t, "Наш музей хранит старые фотографии и письма.", "koi8-r"), "музей"},
		{"windows-1253", encoded(t, "Η βιβλιοθήκη της πόλης φυλάσσει παλιούς χάρτες και εφημερίδες.", "windows-1253"), "βιβλιοθήκη"},
		{"windows-1252", encoded(t, "La bibliothèque conserve de très vieilles cartes.", "windows-1252"), "bibliothèque"},
		{"UTF-8 with a bad byte", "Архив города \xFF открыт", "Архив"},
		{"UTF-8 with one good character and a bad byte", "The Zürich office \x92 is open", "Zürich"},
	}
	boilerplate := "<script>" + strings.Repeat("// This is what the menu of the page does.\n", 300) + "</script>" + strings.Repeat(`<a href="/">About the town</a>`, 300)
	var pages []page
	for i, tt := range tests {
		address := fmt.Sprintf("http://a.test/%d/", i)
		pages = append(pages,
			page{URL: address + "html", Body: boilerplate + "<p>" + tt.body},
			page{URL: address + "mislabelled", Type: "text/html; charset=utf-8", Body: "<p>" + tt.body},
			page{URL: address + "text", Type: "text/plain", Body: tt.body},
		)
	}
	x := indexed(t, archivetest.New(t, pages...))
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			results := find(t, x, search.Request{Query: tt.word})
			if got := sorted(results); got != "html mislabelled text" {
				t.Errorf("%s is found in %q, want all three forms", tt.word, got)
			}
		})
	}
}

func TestADeclaredEncodingIsNotSecondGuessed(t *testing.T) {
	// These bytes are also the Russian for "Hello, world" in windows-1251.
	const body = "\xCF\xF0\xE8\xE2\xE5\xF2, \xEC\xE8\xF0"
	x := indexed(t, archivetest.New(t,
		page{URL: "http://a.test/header", Type: "text/html; charset=windows-1252", Body: body},
		page{URL: "http://a.test/meta", Body: "<meta charset=windows-1252>" + body},
		page{URL: "http://a.test/neither", Body: "<p>" + body},
	))
	for query, want := range map[string]string{"Ïðèâåò": "header meta", "Привет": "neither"} {
		if got := sorted(find(t, x, search.Request{Query: query})); got != want {
			t.Errorf("%s is found in %q, want %q", query, got, want)
		}
	}
}

// withMisreadWord leaves an index of the first format, in which the only page has a word too many.
func withMisreadWord(t *testing.T, moreSQL string) *archive.Archive {
	t.Helper()
	a := archivetest.New(t, page{URL: "http://a.test/page", Body: "right"})
	indexed(t, a)
	db, _, err := database.Open(t.Context(), a.Dir()+"/search.sqlite", database.ToWrite, fts5.Register)
	testkit.Must(t, err)
	_, err = db.ExecContext(t.Context(), "INSERT INTO body (rowid, tokens) VALUES (0, 'misread');"+toSecondFormat+"PRAGMA user_version = 1;"+moreSQL)
	testkit.Must(t, err)
	testkit.Must(t, db.Close())
	return a
}

func TestASmallIndexOfTheFirstFormatIsMadeAgain(t *testing.T) {
	x := open(t, withMisreadWord(t, ""))
	if got := sorted(find(t, x, search.Request{Query: "misread"})); got != "page" {
		t.Errorf("before an update: found %q, want the index as it was", got)
	}
	if first, second := update(t, x), update(t, x); first.Extracted != 1 || second.Extracted != 0 {
		t.Errorf("two updates: %+v and %+v, want the page read once", first, second)
	}
	for query, want := range map[string]string{"misread": "", "right": "page"} {
		if got := sorted(find(t, x, search.Request{Query: query})); got != want {
			t.Errorf("after an update: %s is found in %q, want %q", query, got, want)
		}
	}
}

func TestALargeIndexOfTheFirstFormatWaitsForARebuild(t *testing.T) {
	const large = "UPDATE batches SET captures = 50001"
	if p := update(t, open(t, withMisreadWord(t, large))); p.Extracted != 0 {
		t.Errorf("an update: %+v, want nothing read again", p)
	}
	x, err := search.Rebuild(t.Context(), withMisreadWord(t, large))
	testkit.Must(t, err)
	defer x.Close()
	if p, got := update(t, x), sorted(find(t, x, search.Request{Query: "misread"})); p.Extracted != 1 || got != "" {
		t.Errorf("after a rebuild: %+v, and the wrong word is found in %q", p, got)
	}
}
