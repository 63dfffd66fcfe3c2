// Package describe shows plugins and their output to a person.
package describe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// File prints what each rule that applies says about a file.
func File(ctx context.Context, out io.Writer, name, contentType string, rules []plugins.Rule) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file; name one file to describe", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	r, hash := plugins.Resource{Content: file, Extension: filepath.Ext(name)}, sha256.New()
	if r.Size, err = io.Copy(hash, file); err != nil {
		return err
	}
	found, err := format.Identify(r.Open())
	if err != nil {
		return err
	}
	r.SHA256, r.ContentType = [sha256.Size]byte(hash.Sum(nil)), cmp.Or(contentType, mime.TypeByExtension(r.Extension), found.MIME)
	results, err := (&plugins.Runner{Rules: rules, Budget: plugins.NewBudget()}).Describe(ctx, r)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%s, served as %s\n", name, r.ContentType)
	for _, result := range results {
		text += fmt.Sprintf("\n%s (version %s)\n  %s\n", result.Name, result.Version, strings.ReplaceAll(content(result), "\n", "\n  "))
	}
	if len(results) == 0 {
		text += "None of these plugins applies to that type; 'sheaf plugins' lists their types.\n"
	}
	_, err = io.WriteString(out, printable.Text(text))
	return err
}

func content(result plugins.Result) string {
	switch {
	case result.Err != nil:
		return "error: " + result.Err.Error()
	case result.XML == nil:
		return result.Text
	}
	return string(result.XML)
}

// Plugins prints a table of the built-in plugins.
func Plugins(out io.Writer, options builtin.Options) error {
	rules, err := builtin.Rules(options, "all")
	if err != nil {
		return err
	}
	defaults, err := builtin.Names("default")
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tDEFAULT\tVERSION\tTYPES")
	for _, rule := range rules {
		isDefault := "no"
		if slices.Contains(defaults, rule.Name) {
			isDefault = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", rule.Name, isDefault, rule.Plugin.Version(), cmp.Or(strings.Join(rule.Types, " "), "*/*"))
	}
	return table.Flush()
}
