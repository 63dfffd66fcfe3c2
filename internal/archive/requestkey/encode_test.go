package requestkey

import (
	"strings"
	"testing"
)

func TestEncodeBody(t *testing.T) {
	tests := []struct{ name, contentType, body, want string }{
		{"binary", "", "hello", "__wb_post_data=aGVsbG8="},
		{"text that is no JSON", plainType, "hello", "__wb_post_data=aGVsbG8="},
		{"a form", formType + "; charset=UTF-8", "q=a%20b%7e&flag&x=100%", "q=a+b~&flag&x=100%25"},
		{"a form that is no UTF-8", formType, "q=\xFF", "__wb_post_data=cT3/"},
		{"a broken multipart form", "multipart/form-data; boundary=b", "hello", "__wb_post_data=aGVsbG8="},
		{
			"JSON with repeated names", jsonType,
			`{"n": 7.0, "flags": [true, false, null], "inner": {"n": "a+b&c= d", "flags": [[1]]}, "last": ""}`,
			"n=7.0&flags=True&flags.2_=False&flags.3_=None&n.2_=a%2Bb%26c%3D+d&flags.4_=1&last=",
		},
		{"JSON that breaks off", jsonType, `{"a": 1, "b": `, "a=1"},
		{"JSON that nests without end", jsonType, strings.Repeat("[", MaxParsed), ""},
		{"a long body", formType, "q=" + strings.Repeat("x", 5000), "q=" + strings.Repeat("x", maxEncoded-2)},
	}
	for _, tt := range tests {
		if got := EncodeBody(tt.contentType, []byte(tt.body)); got != tt.want {
			t.Errorf("%s: %.200q, want %.200q", tt.name, got, tt.want)
		}
	}
}

func TestCDX(t *testing.T) {
	tests := []struct{ method, address, body, want string }{
		{"GET", "http://a.test/x?b=1", "", "test,a)/x?b=1"},
		{"OPTIONS", "http://a.test/", "", "test,a)/?__wb_method=options"},
		{"POST", "http://a.test/x?z=1#top", "Q=1", "test,a)/x?__wb_method=post&q=1&z=1"},
	}
	for _, tt := range tests {
		if got := CDX(tt.method, tt.address, tt.body); got != tt.want {
			t.Errorf("%s %s with %q: %q, want %q", tt.method, tt.address, tt.body, got, tt.want)
		}
	}
}

func TestLargeBodiesThatBeginAlikeStayApart(t *testing.T) {
	start := strings.Repeat("x", MaxParsed)
	one, other := ReadBody("", strings.NewReader(start+"1")), ReadBody("", strings.NewReader(start+"2"))
	if one.Digest == other.Digest || one.Loose == other.Loose {
		t.Errorf("the digests are %s and %s, and the loose ones %s and %s", one.Digest, other.Digest, one.Loose, other.Loose)
	}
}
