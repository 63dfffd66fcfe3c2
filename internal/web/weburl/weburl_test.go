package weburl

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	base, _ := Parse("http://site.test/a/b?q")
	for reference, want := range map[string]string{
		"":                        "http://site.test/a/b?q",
		"../c\n.html#top":         "http://site.test/c.html",
		`\\Other.test:80\x`:       "http://other.test/x",
		"//bücher.test":           "http://xn--bcher-kva.test/",
		"http://0x7f.1/":          "http://127.0.0.1/",
		"100%/a|b%2Fc?100%|":      "http://site.test/a/100%25/a%7Cb%2Fc?100%|",
		"mailto:a@site.test":      "<nil>",
		"http://me:pw@site.test/": "<nil>",
	} {
		if got, _ := Resolve(base, reference); fmt.Sprint(got) != want {
			t.Errorf("Resolve(%q) = %v, want %s", reference, got, want)
		}
	}
}

func TestTheShortCutAgreesWithTheFullParser(t *testing.T) {
	pieces := strings.Fields("http:// https:// HTTP:// http: / / / // . .. ../ ./ a b.html site.test A.test 1 0x1 ? ?x=1 & : :80 :8080 :65536 :0443 %41 %2F %2e % @ ; ( * - xn--a c: ~")
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	text := func() (s string) {
		for range 1 + random.IntN(6) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 50_000 {
		base, err := Parse("http://base.test/" + text())
		if err != nil {
			t.Fatal(err)
		}
		reference := text()
		if quick := resolvePlain(base, reference); quick != nil {
			taken++
			if full, _ := resolveFully(base, reference); fmt.Sprint(full) != quick.String() {
				t.Fatalf("%q on %s: %s, but the full parser gives %v", reference, base, quick, full)
			}
		}
	}
	if taken < 5_000 {
		t.Errorf("the short cut was taken only %d times", taken)
	}
}

func TestDomain(t *testing.T) {
	for host, want := range map[string]string{"a.b.example.co.nz": "example.co.nz", "www.x.test.": "x.test", "localhost": "localhost", "192.0.2.1": "192.0.2.1"} {
		if got := Domain(host); got != want {
			t.Errorf("Domain(%s) = %s, want %s", host, got, want)
		}
	}
}
