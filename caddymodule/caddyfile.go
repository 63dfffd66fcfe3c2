package caddymodule

import (
	"encoding/json"
	"slices"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/plugins"
)

func parseDirective(helper httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) {
	h := new(Handler)
	return h, h.UnmarshalCaddyfile(helper.Dispenser)
}

// UnmarshalCaddyfile reads the oai_pmh directive, whose options are those of
// [Config]:
//
//	oai_pmh [<matcher>] {
//		<option> <value...>
//		plugin <name> {
//			<option> <value...>
//		}
//	}
func (h *Handler) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	d.Next()
	if d.NextArg() {
		return d.Errf("oai_pmh takes no argument such as %q; put options in a block, one per line, like: path /oai", d.Val())
	}
	return parseBlock(d, func() error { return h.Check() }, nil, []option{
		{name: "path", example: "/oai", set: one(&h.Path, text)},
		{name: "root", example: "/var/www", set: one(&h.Root, text)},
		{name: "state", example: "/var/lib/sheaf/example", set: one(&h.State, text)},
		{name: "base_url", example: "https://example.org", set: one(&h.BaseURL, text)},
		{name: "name", example: `"Example town"`, set: one(&h.Name, text)},
		{name: "admin_email", example: "webmaster@example.org", set: one(&h.AdminEmail, text)},
		{name: "publisher", example: `"Example town council"`, set: one(&h.Publisher, text)},
		{name: "rights", example: `"Copyright Example town"`, set: one(&h.Rights, text)},
		{name: "license", example: "https://creativecommons.org/licenses/by/4.0/", set: one(&h.License, text)},
		{name: "licence", example: "https://creativecommons.org/licenses/by/4.0/", set: one(&h.License, text)},
		{name: "origin", example: "http://127.0.0.1:80", set: one(&h.Origin, text)},
		{name: "list", example: "linked", set: one((*string)(&h.List), text)},
		{name: "publish", example: "/tiles/** *.pdf", set: many(&h.Publish), repeats: true},
		{name: "change_marker", example: "/var/lib/cms/changed", set: many(&h.ChangeMarkers), repeats: true},
		{name: "checks_per_day", example: "10", set: one(&h.ChecksPerDay, positive)},
		{name: "sitemap_file", example: "/var/www/sitemap.xml", set: many(&h.SitemapFiles), repeats: true},
		{name: "sitemap_url", example: "/sitemap.xml", set: many(&h.SitemapURLs), repeats: true},
		{name: "walk", example: "off", set: one(&h.WalkOff, isOff(""))},
		{name: "page_rate", example: "20", set: one(&h.PageRate, positive)},
		{name: "max_harvests", example: "2", set: one(&h.MaxHarvests, positive)},
		{name: "max_bandwidth", example: "5MB", set: one(&h.MaxBandwidth, bytesize.ParseRate)},
		{name: "page_size", example: "1000", set: one(&h.PageSize, positive)},
		{name: "max_inline_size", example: "64MB", set: one(&h.MaxInlineSize, bytesize.Parse)},
		{name: "exclude", example: "/drafts/** *.log", set: many(&h.Exclude), repeats: true},
		{name: "include", example: "*.sql", set: many(&h.Include), repeats: true},
		{name: "follow_symlinks", set: flag(&h.FollowSymlinks)},
		{name: "hide_unlisted", set: flag(&h.HideUnlisted)},
		{name: "rescan", example: "5m", set: one(&h.Rescan, duration)},
		{name: "budget", example: "2", set: one(&h.Budget, positive)},
		{name: "cache", example: "off", set: one(&h.CacheOff, isOff("; for a size, use cache_size"))},
		{name: "cache_size", example: "256MB", set: one(&h.CacheSize, bytesize.Parse)},
		{name: "plugin", example: "sha256", repeats: true, block: h.parsePluginBlock, set: func(args []string) error {
			h.Plugins = append(h.Plugins, PluginConfig{})
			return one(&h.Plugins[len(h.Plugins)-1].Name, text)(args)
		}},
	})
}

func (h *Handler) parsePluginBlock(d *caddyfile.Dispenser) error {
	p, name := &h.Plugins[len(h.Plugins)-1], d.Token()
	var own []caddyfile.Token // the lines that only a module knows
	var other func([]caddyfile.Token)
	if p.isModule() {
		other = func(line []caddyfile.Token) { own = append(own, line...) }
	}
	err := parseBlock(d, func() error { return plugins.Types(p.Types).Validate() }, other, []option{
		{name: "types", example: "text/* image/png", set: many(&p.Types), repeats: true},
		{name: "timeout", example: "10s", set: one(&p.Timeout, duration)},
		{name: "weight", example: "1", set: one(&p.Weight, positive)},
		{name: "command", example: "/usr/bin/exiftool -a -u {file}", set: many(&p.Command)},
		{name: "version", example: "/usr/bin/exiftool -ver", set: many(&p.Version)},
		{name: "resident", example: "exiftool", set: one((*string)(&p.Resident), text)},
		{name: "env", example: "JAVA_HOME=/opt/jdk", set: many(&p.Env), repeats: true},
		{name: "signatures", example: "/usr/share/droid", set: many(&p.Signatures), repeats: true},
	})
	if err != nil {
		return err
	}
	p.Command = p.command().Args
	if len(own) > 0 {
		if err := p.parseModuleLines(name, own); err != nil {
			return at(name, err)
		}
	}
	if err := p.check(); err != nil {
		return at(name, err)
	}
	return nil
}

// parseModuleLines gives a module its lines as a block after its name, which is
// how Caddy modules expect them.
func (p *PluginConfig) parseModuleLines(name caddyfile.Token, lines []caddyfile.Token) error {
	opening, closing := name, lines[len(lines)-1]
	opening.Text, closing.Text, closing.Line = "{", "}", closing.Line+closing.NumLineBreaks()+1
	block := slices.Concat([]caddyfile.Token{name, opening}, lines, []caddyfile.Token{closing})
	d := caddyfile.NewDispenser(block)
	d.Next()
	module, err := caddyfile.UnmarshalModule(d, p.moduleID())
	if err != nil {
		return err
	}
	p.Config, err = json.Marshal(module)
	return err
}
