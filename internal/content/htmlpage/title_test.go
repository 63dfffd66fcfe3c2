package htmlpage_test

import (
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
)

func TestTitle(t *testing.T) {
	script := "<script>" + strings.Repeat("x = 1;", 2000) + "</script>"
	tests := []struct{ name, page, contentType, want string }{
		{"plain", "<TITLE>\n Tea &amp;  cake </TITLE ><p>é", "", "Tea & cake"},
		{"none", "<p>text</p>", "", ""},
		{"after a long script", script + "<title>Late</title>", "", "Late"},
		{"after one in a comment", "<!-- <title>Old</title> --><title>New</title>", "", "New"},
		{"after that of a drawing", "<svg><title>Logo</title></svg>" + script + "<title>Page</title>", "", "Page"},
		{"in the served encoding", "<title>\xcc\xe8\xf0</title>", "text/html; charset=windows-1251", "Мир"},
		{"before its encoding is declared", "<title>\xcc\xe8\xf0</title><meta charset=windows-1251>", "", "Мир"},
		{"in ISO-2022-JP", "<meta charset=iso-2022-jp><title>\x1b$BF|K\\\x1b(B</title>", "", "日本"},
		{"in UTF-16", "\xff\xfe" + strings.Join(strings.Split("<title>Wide</title>", ""), "\x00") + "\x00", "", "Wide"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := htmlpage.Title(strings.NewReader(tt.page), tt.contentType); got != tt.want {
				t.Errorf("Title(%.60q) = %q, want %q", tt.page, got, tt.want)
			}
		})
	}
}
