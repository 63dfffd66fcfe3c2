package links

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// An ImportPrefix is an entry of an import map that stands for a folder of modules.
type ImportPrefix struct {
	// Specifier ends with a slash, as in "lodash/". URL is absolute.
	Specifier string `json:"s"`
	URL       string `json:"u"`
}

// Every script of a page carries them through the queue.
const maxImportPrefixes = 20

// importMap adds the modules that a map names, and notes its prefixes for the page's scripts.
func (c *collector) importMap(source []byte) {
	type specifiers map[string]string
	var parsed struct {
		Imports specifiers            `json:"imports"`
		Scopes  map[string]specifiers `json:"scopes"`
	}
	const memoryPerByte = 16
	_ = json.Unmarshal(c.fitting(source, memoryPerByte), &parsed) // whatever could be read counts
	all := []specifiers{parsed.Imports}
	for _, scope := range slices.Sorted(maps.Keys(parsed.Scopes)) {
		all = append(all, parsed.Scopes[scope])
	}
	for _, mapping := range all {
		for _, specifier := range slices.Sorted(maps.Keys(mapping)) {
			c.mapImport(specifier, mapping[specifier])
		}
	}
}

func (c *collector) mapImport(specifier, target string) {
	if !strings.HasSuffix(specifier, "/") {
		c.add(target, Embed)
		return
	}
	folder, err := weburl.Resolve(c.base, target)
	if err == nil && len(c.ImportPrefixes) < maxImportPrefixes {
		c.ImportPrefixes = append(slices.Clip(c.ImportPrefixes), ImportPrefix{Specifier: specifier, URL: folder.String()})
	}
}

// importedModule adds the module that a specifier names through the longest prefix, if one fits.
func (c *collector) importedModule(specifier string) (isMapped bool) {
	var longest ImportPrefix
	for _, prefix := range c.ImportPrefixes {
		if strings.HasPrefix(specifier, prefix.Specifier) && len(prefix.Specifier) > len(longest.Specifier) {
			longest = prefix
		}
	}
	if longest.URL == "" {
		return false
	}
	c.add(longest.URL+strings.TrimPrefix(specifier, longest.Specifier), Embed)
	return true
}
