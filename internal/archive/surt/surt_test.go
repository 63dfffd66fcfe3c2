package surt

import (
	"slices"
	"testing"
)

func TestKeys(t *testing.T) {
	for address, want := range map[string]string{
		"http://example.org":                   "org,example)/",
		"HTTPS://user:pw@WWW2.Example.org:443": "org,example)/",
		"example.org:8080/A/b/#top":            "org,example:8080)/a/b",
		"localhost:8080":                       "localhost:8080)/",
		"http://example.org?b=2&a-b=1&a=1":     "org,example)/?a=1&a-b=1&b=2",
		"http://example.org/a//./b/../c?":      "org,example)/a/c",
		"http://example.org/%7Ea%2520b c/é%":   "org,example)/~a%20b%20c/%c3%a9%25",
		"http://bücher.example./":              "example,xn--bcher-kva)/",
		"http://127.0.0.1:80/":                 "1,0,0,127)/",
		"http://[0:0::1]:81/x":                 "[::1]:81)/x",
		"example.org/go?to=http://a.example/":  "org,example)/go?to=http://a.example/",
		"dns:Example.org":                      "dns:example.org",

		"http://example.org/t?id=1&PHPSESSID=0123456789abcdef0123456789abcdef": "org,example)/t?id=1",
	} {
		if got := Key(address); got != want {
			t.Errorf("Key(%q) = %q, want %q", address, got, want)
		}
	}
}

func TestSpans(t *testing.T) {
	tests := []struct {
		spans   []Span
		in, out []string
	}{
		{Below("example.org/a/"), []string{"example.org/a/", "example.org/a/?x", "https://www.example.org/A/b"}, []string{"example.org/ab", "example.org/"}},
		{Below("example.org/a"), []string{"example.org/a", "example.org/ab"}, []string{"example.org/b"}},
		{Below("example.org"), []string{"example.org/", "example.org/x"}, []string{"example.org.nz/", "a.example.org/"}},
		{Domain("example.org"), []string{"example.org/x", "a.b.example.org/", "example.org:81/"}, []string{"example-two.org/", "examples.org/"}},
	}
	for _, tt := range tests {
		for _, address := range slices.Concat(tt.in, tt.out) {
			if got := slices.ContainsFunc(tt.spans, func(s Span) bool { return s.Has(Key(address)) }); got != slices.Contains(tt.in, address) {
				t.Errorf("%q has %s: %t", tt.spans, address, got)
			}
		}
	}
}
