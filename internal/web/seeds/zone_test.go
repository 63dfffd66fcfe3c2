package seeds_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

func TestZoneFiles(t *testing.T) {
	for _, tt := range []struct{ name, zone, want string }{
		{"a registry's", strings.Repeat("; The terms of use\n", 300) + `$ORIGIN nz.
$TTL 1d
@ IN SOA ns1.dns.net.nz. soa.dns.net.nz. ( ; "a (comment"
	1 900 300
	604800 3600 )
	NS ns1.dns.net.nz.
ns1.dns.net IN A 192.0.2.1
Library.Govt 3600 IN NS a.library.govt
             IN NS b.example.
             IN DS 1 8 2 AABB
a.library.govt A 192.0.2.2
$ORIGIN co.nz.
xn--mori-qsa NS b.example.
_tcp NS b.example.
`, "library.govt.nz xn--mori-qsa.co.nz"},
		{"a transfer, in lower case", "com.\t900\tin\tsoa\ta.example. b.example. 1 2 3 4 5\none.com.\t172800\tin\tns\tb.example.\ntwo.com.\t172800\tin\tns\tb.example.\n", "one.com two.com"},
		{"a domain's own", "example.org. IN SOA ns1 root 1 2 3 4 5\n@ NS ns1\n@ A 192.0.2.1\nns1 A 192.0.2.2\nshop CNAME @\n* A 192.0.2.1\n@ MX 1 mail\n", "example.org shop.example.org"},
		{"with bad lines", "$ORIGIN dk.\na IN NS ns.example.\nb IN NX ns.example.\nc IN SOA ( open\n$INCLUDE /etc/passwd\nd IN A 300.1.1.1\ne IN NS ns.example.\n", "a.dk 3! 4! 5! 6! e.dk"},
		{"no zone", "Sites in NS today\none.example was found in a newspaper.\n", "1! one.example"},
		{"with no origin", "a IN NS ns.example.\nb.dk. IN NS ns.example.\n", "1! b.dk"},
	} {
		var got []string
		for line, err := range seeds.Read(strings.NewReader(tt.zone)) {
			if testkit.Must(t, err); line.Fault != nil {
				got = append(got, fmt.Sprint(line.Number, "!"))
			} else {
				got = append(got, line.URL.Host)
			}
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}
