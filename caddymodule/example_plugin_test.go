package caddymodule_test

import (
	"bufio"
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/plugins"
)

func init() { caddy.RegisterModule(Mentions{}) }

// Mentions is a whole plugin. It counts how often a word occurs.
type Mentions struct {
	Word string `json:"word"`
}

func (Mentions) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: caddymodule.PluginNamespace + ".mentions", New: func() caddy.Module { return new(Mentions) }}
}

func (Mentions) Version() string { return "1" }

// Types is optional.
func (Mentions) Types() plugins.Types { return plugins.Types{"text/*"} }

func (m Mentions) Describe(_ context.Context, r *plugins.Resource) (plugins.Output, error) {
	words, count := bufio.NewScanner(r.Open()), 0
	for words.Split(bufio.ScanWords); words.Scan(); {
		if strings.EqualFold(words.Text(), m.Word) {
			count++
		}
	}
	return plugins.Output{Text: strconv.Itoa(count)}, words.Err()
}

// UnmarshalCaddyfile is optional. It gets the lines that oai_pmh does not know.
func (m *Mentions) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	for d.Next(); d.NextBlock(0); {
		if d.Val() != "word" || !d.AllArgs(&m.Word) {
			return d.Err("write it like: word bridge")
		}
	}
	return nil
}

func TestAGoPlugin(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "Bridge over bridge", "b.png": "bridge"})
	for word, want := range map[string]string{"bridge": "2", "over": "1"} {
		s.LoadFolder("", "plugin mentions {\nword "+word+"\ntimeout 5s\n}")
		records, _ := s.crates(crate.PrefixCrateRef)
		if got := records["a.txt"].Plugins; len(got) != 1 || got[0].Name != "mentions" || got[0].Text != want || len(records["b.png"].Plugins) > 0 {
			t.Errorf("%s: got %+v, want %s for the text and nothing for the image", word, got, want)
		}
	}
}
