package loadtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestOnlyTheOptionsOfACaddyfileAreTaken(t *testing.T) {
	const md5 = "oai_pmh {\nplugin md5\n}\n"
	for _, tt := range []struct{ name, caddyfile, want string }{
		{"places are dropped", "a.test {\noai_pmh {\nroot /r\nstate /s\npath /p\nbase_url https://b.test\nbudget 3\nplugin md5\n}\n}", `{"budget":3,"plugins":[{"name":"md5"}]}`},
		{"in a route, beside an unknown directive", "a.test {\nfrom_another_module\nroute {\n" + md5 + "}\n}", `{"plugins":[{"name":"md5"}]}`},
		{"from a snippet, in two sites", "(s) {\n" + md5 + "}\na.test {\nimport s\n}\nb.test {\nimport s\n}", `{"plugins":[{"name":"md5"}]}`},
		{"with a matcher", "a.test {\noai_pmh @m {\nplugin md5\n}\n}", `{"plugins":[{"name":"md5"}]}`},
		{"saved on Windows", "\uFEFFa.test {\r\noai_pmh {\r\nplugin md5\r\n}\r\n}\r\n", `{"plugins":[{"name":"md5"}]}`},
		{"no plugins named", "a.test\noai_pmh", `{"name":"sha256"}`},
		{"only as an argument", "a.test {\nrespond oai_pmh\n}", "has no oai_pmh directive"},
		{"two that differ", "a.test {\n" + md5 + "}\nb.test {\noai_pmh\n}", "Caddyfile:7: this oai_pmh differs from that on line 2"},
	} {
		config, err := readCaddyfile(testkit.Files{"Caddyfile": tt.caddyfile}.Write(t, t.TempDir()) + "/Caddyfile")
		got, _ := json.Marshal(config)
		if err != nil {
			got = fmt.Append(nil, err)
		}
		if !strings.Contains(string(got), tt.want) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}
