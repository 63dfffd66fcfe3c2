package loadtest

import (
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

type pluginSet = []caddymodule.PluginConfig

// A row is how to get the samples of a results.Row.
type row struct {
	results.Row
	plugins pluginSet
	// prefix is that of a list request.
	prefix string
	// needs is a program that must be installed.
	needs string
	// idleOnly spares a quick run the samples with visitors, which take longest.
	idleOnly bool
	// idleIfLate does so once the run is short of time.
	idleIfLate bool
}

// getsVisitors decides by the time that is left. A harvest gives way to visitors,
// so at full load one alone may take a third of a quick run.
func (r row) getsVisitors(spent, limit time.Duration) bool {
	return !r.idleOnly && (!r.idleIfLate || spent < limit/3)
}

// essentialRows give a verdict, and are run under load even in a quick run.
func essentialRows() []string {
	return []string{results.PlainCaddy, results.Crawl, results.Bare, results.Default, results.All, results.Baseline}
}

func newRow(group results.Group, name, paper, about string) row {
	return row{Row: results.Row{Key: results.Key{Name: name}, Group: group, Paper: paper, About: about}, prefix: crate.PrefixCrate}
}

func (r row) with(plugins ...caddymodule.PluginConfig) row {
	r.plugins = plugins
	for _, plugin := range plugins {
		r.Plugins = append(r.Plugins, plugin.Name)
	}
	return r
}

func (r row) in(prefix string) row    { r.prefix = prefix; return r }
func (r row) needing(name string) row { r.needs = name; return r }

func only(set pluginSet, keep func(name string) bool) pluginSet {
	return slices.DeleteFunc(slices.Clone(set), func(p caddymodule.PluginConfig) bool { return !keep(p.Name) })
}

// allRows returns the rows for a set of plugins, in the report's order.
func allRows(all pluginSet) []row {
	standard := eachPlugin(pluginSet{{Name: "default"}})
	rows := []row{
		newRow(results.NoHarvest, results.Baseline, "", "no harvest").with(all...),
		newRow(results.NoHarvest, results.PlainCaddy, "", "no harvest, and no oai_pmh"),
		newRow(results.Crawls, results.Crawl, "wget", "a crawl that follows links and keeps nothing"),
		newRow(results.Crawls, results.Wget, "wget", "wget -r").needing("wget"),
		newRow(results.Crawls, results.WgetWARC, "", "wget -r --warc-file").needing("wget"),
		newRow(results.Crawls, results.Harvest, "", "sheaf harvest into synced WARCs, default plugins").with(standard...),
		newRow(results.Lists, results.Static, "", "one static file as large as the bare CRATEs"),
		newRow(results.Lists, results.Identifiers, "ListIdentifiers", "ListIdentifiers").in(crate.PrefixDC),
		newRow(results.Lists, results.DublinCore, "oai_dc", "ListRecords in oai_dc, no plugins").in(crate.PrefixDC),
		newRow(results.Lists, results.Bare, "oai_crate", "ListRecords in oai_crate, no plugins"),
	}
	sets := []row{newRow(results.PluginSets, results.Default, "", "the default plugins").with(standard...)}
	if others := only(all, func(name string) bool { return name != "pronom" }); len(others) < len(all) {
		sets = append(sets, newRow(results.PluginSets, results.AllButPronom, "All but Droid", "all plugins but pronom").with(others...))
	}
	sets = append(sets,
		newRow(results.PluginSets, results.All, "All", "all plugins").with(all...),
		newRow(results.PluginSets, results.Cached, "", "all plugins, from the cache").with(all...),
		newRow(results.PluginSets, results.ByReference, "", "all plugins, in oai_crate_ref").with(all...).in(crate.PrefixCrateRef),
		newRow(results.PluginSets, results.Incremental, "", "all plugins, 10 changes").with(all...))
	sets = append(sets, processRows()...)

	for _, plugin := range all {
		name := plugin.Name
		if slices.ContainsFunc(slices.Concat(rows, sets), func(r row) bool { return r.Name == name }) {
			name = "plugin-" + name
		}
		rows = append(rows, newRow(results.PluginAlone, name, papersUtility(plugin.Name), "only the plugin "+plugin.Name).with(plugin))
	}
	return append(rows, sets...)
}

// papersUtility returns the row of Table 3 that did a built-in plugin's job.
func papersUtility(plugin string) string {
	return map[string]string{
		"file": "File", "md5": "MD5", "sha256": "SHA", "sha1": "SHA-1", "wc": "WC", "exif": "Exif",
		"dc": "DC", "summary": "OTS", "properties": "MetaX", "validate": "Jhove", "pronom": "Droid",
	}[plugin]
}

// processRows start a program for each file, as the paper's mod_oai did.
func processRows() (rows []row) {
	var installed pluginSet
	for _, utility := range []struct{ command, version, types, paper string }{
		{"file --brief", "--version", "*/*", "File"},
		{"md5sum", "--version", "*/*", "MD5"},
		{"sha1sum", "--version", "*/*", "SHA-1"},
		{"sha256sum", "--version", "*/*", "SHA"},
		{"wc", "--version", "text/*", "WC"},
		{"exiftool -a -u", "-ver", "image/jp*", "Exif"},
		{"ots", "--version", "text/*", "OTS"},
		{"pdfinfo", "-v", "application/pdf", "MetaX"},
	} {
		args := append(strings.Fields(utility.command), "{file}")
		name := args[0]
		plugin := caddymodule.PluginConfig{Name: "process-" + name, Command: args, Version: []string{name, utility.version}, Types: []string{utility.types}}
		rows = append(rows, newRow(results.Processes, plugin.Name, utility.paper, "a process of "+name+" for each file").with(plugin).needing(name))
		if isInstalled(name) {
			installed = append(installed, plugin)
		}
	}
	if len(installed) > 1 {
		rows = append(rows, newRow(results.Processes, results.AllProcesses, "All but Droid", "a process for each file and installed utility").with(installed...))
	}
	return rows
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return program == "" || err == nil
}

// chooseRows returns the rows that the options ask for, once for each budget.
func chooseRows(o Options, plugins pluginSet, budgets []int) (chosen []row, err error) {
	rows := allRows(plugins)
	names := []string{string(results.Crawls), string(results.Lists), string(results.PluginAlone), string(results.PluginSets), string(results.Processes)}
	for _, r := range rows {
		names = append(names, r.Name)
	}
	for _, name := range o.Rows {
		if !slices.Contains(names, name) {
			return nil, wrongOption("--rows: there is no row %q; %s", name, suggest.Among(name, names))
		}
	}
	for _, r := range rows {
		named := slices.Contains(o.Rows, r.Name)
		r.idleOnly = o.Quick && !named && !slices.Contains(essentialRows(), r.Name)
		r.idleIfLate = o.Quick && !named && slices.Contains([]string{results.Crawl, results.Bare, results.Default}, r.Name)
		byDefault := len(o.Rows) == 0 && (!o.Quick || r.Group != results.Processes)
		switch wanted := named || byDefault || slices.Contains(o.Rows, string(r.Group)) || r.Name == results.Baseline; {
		case named && !isInstalled(r.needs):
			return nil, wrongOption("--rows: the row %s needs the program %s; install it, or leave the row out", r.Name, r.needs)
		case !wanted || !isInstalled(r.needs):
		case len(r.plugins) == 0 || r.Name == results.Baseline:
			chosen = append(chosen, r)
		default:
			for _, r.Budget = range budgets {
				chosen = append(chosen, r)
			}
		}
	}
	return chosen, nil
}
