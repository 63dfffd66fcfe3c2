package describe

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/plugins"
)

type description struct {
	File    string   `json:"file"`
	Type    string   `json:"type,omitempty"`
	Size    int64    `json:"size"`
	Error   string   `json:"error,omitempty"`
	Results []result `json:"results"`
}

type result struct {
	Plugin  string  `json:"plugin"`
	Version string  `json:"version"`
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text,omitempty"`
	XML     string  `json:"xml,omitempty"`
	// Values has the texts of the XML by their paths, for programs that read none.
	Values map[string][]string `json:"values,omitempty"`
	Error  string              `json:"error,omitempty"`
}

func resultOf(r plugins.Result, took time.Duration) result {
	out := result{Plugin: r.Name, Version: r.Version, Seconds: took.Seconds(), Text: r.Text, XML: string(r.XML)}
	if r.Err != nil {
		out.Error = r.Err.Error()
	}
	if root := r.Element(); root != nil {
		out.Values = map[string][]string{}
		out.addValues("", root)
	}
	return out
}

func (r result) addValues(prefix string, parent *etree.Element) {
	for _, e := range parent.ChildElements() {
		path := prefix + e.Tag
		if group, name := e.SelectAttr("group"), e.SelectAttr("name"); group != nil && name != nil {
			path = prefix + group.Value + ":" + name.Value
		}
		if len(e.ChildElements()) > 0 {
			r.addValues(path+"/", e)
			continue
		}
		r.Values[path] = append(r.Values[path], e.Text())
	}
}

func (d description) writeJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}

func (d description) text() string {
	text := fmt.Sprintf("%s, served as %s\n", printable.Line(d.File), d.Type)
	for _, r := range d.Results {
		content := r.Text + r.XML
		if r.Error != "" {
			content = "error: " + r.Error
		}
		text += fmt.Sprintf("\n%s (version %s)\n  %s\n", r.Plugin, r.Version, strings.ReplaceAll(content, "\n", "\n  "))
	}
	if len(d.Results) == 0 {
		text += "None of these plugins applies to that type; 'sheaf plugins' lists their types.\n"
	}
	return printable.Text(text)
}

// timings is a [plugins.Observer] that keeps what each plugin was charged.
type timings struct{ byPlugin sync.Map }

func (t *timings) Ran(plugin string, _, took time.Duration, _ error) { t.byPlugin.Store(plugin, took) }

func (t *timings) Cached(string) {}

func (t *timings) of(plugin string) time.Duration {
	stored, _ := t.byPlugin.Load(plugin)
	took, _ := stored.(time.Duration)
	return took
}
