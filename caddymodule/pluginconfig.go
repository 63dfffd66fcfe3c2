package caddymodule

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
	"github.com/sheaf-archive/sheaf/plugins/command"
)

// PluginNamespace is where Caddy modules that are a [plugins.Plugin] register.
// The module with the ID PluginNamespace + ".x" is the plugin x. If it has a
// method Types() plugins.Types, those are its default types.
const PluginNamespace = "http.handlers.oai_pmh.plugins"

// PluginConfig switches on a plugin, or a group of them. An entry replaces any
// other of the same name that a group brings, so one of a group can be adjusted.
type PluginConfig struct {
	// Name is that of a built-in plugin, of a module, or "default", "all" or
	// "none". With a Command it is any label.
	Name string `json:"name"`

	// Types are patterns of served MIME types, such as image/*. Default: those
	// that the plugin understands, or all.
	Types []string `json:"types,omitempty"`

	// Timeout for one resource. Default: 10s.
	Timeout caddy.Duration `json:"timeout,omitempty"`

	// Weight is the share of the budget that one run takes. Default: 1.
	Weight int `json:"weight,omitempty"`

	// Command is a program and its arguments, in which {file} stands for a copy
	// of the resource. Without {file}, the bytes go to standard input.
	Command []string `json:"command,omitempty"`

	// Version is a command whose first line of output is the plugin's version.
	Version []string `json:"version,omitempty"`

	// Resident keeps the command running between files: "exiftool" or "lines".
	Resident command.Protocol `json:"resident,omitempty"`

	// Env holds further variables for the commands, as NAME=VALUE.
	Env []string `json:"env,omitempty"`

	// Signatures, for pronom, are DROID's signature files or folders that hold
	// them. Default: a built-in set.
	Signatures []string `json:"signatures,omitempty"`

	// Config is the JSON of a module's own fields.
	Config json.RawMessage `json:"config,omitempty"`
}

func (p PluginConfig) isCommand() bool {
	return len(p.Command)+len(p.Version)+len(p.Env) > 0 || p.Resident != ""
}

func (p PluginConfig) command() command.Config {
	args := slices.Clone(p.Command)
	for i, arg := range args {
		// The Caddyfile adapter has expanded {file} to this before we see it.
		args[i] = strings.ReplaceAll(arg, "{http.request.uri.path.file}", command.FilePlaceholder)
	}
	return command.Config{Args: args, VersionArgs: p.Version, Resident: p.Resident, Env: p.Env}
}

func (p PluginConfig) moduleID() string { return PluginNamespace + "." + p.Name }

func (p PluginConfig) isModule() bool {
	_, err := caddy.GetModule(p.moduleID())
	return err == nil && !p.isCommand()
}

// check looks for no file, since a configuration may be meant for another machine.
func (p PluginConfig) check() error {
	var modules []string
	for _, module := range caddy.GetModules(PluginNamespace) {
		modules = append(modules, module.ID.Name())
	}
	members, unknown := builtin.Names(p.Name, modules...)
	isGroup := unknown == nil && !slices.Equal(members, []string{p.Name})
	var err error
	switch {
	case p.Timeout < 0 || p.Weight < 0:
		err = errors.New("timeout and weight cannot be negative; leave one out to get its default")
	case len(p.Signatures) > 0 && (p.isCommand() || !slices.Contains(members, "pronom")):
		err = errors.New("only pronom takes signatures")
	case len(p.Config) > 0 && !p.isModule():
		err = errors.New("only a plugin that is a Go module takes a config")
	case p.isCommand() && (isGroup || p.Name == ""):
		err = errors.New("that name cannot be used for a command; choose another")
	case p.isCommand():
		err = p.command().Check()
	case unknown != nil && !p.isModule():
		return unknown
	}
	if err != nil {
		return fmt.Errorf("plugin %s: %w", p.Name, err)
	}
	return plugins.Types(p.Types).Validate()
}

func (p PluginConfig) load(ctx caddy.Context) ([]plugins.Rule, error) {
	switch {
	case p.isCommand():
		plugin, err := command.New(ctx, p.command())
		if err != nil {
			return nil, err
		}
		return []plugins.Rule{{Name: p.Name, Plugin: plugin, Settings: plugin.Settings()}}, nil
	case p.isModule():
		return p.loadModule(ctx)
	}
	return builtin.Rules(builtin.Options{Signatures: p.Signatures}, p.Name)
}

func (p PluginConfig) loadModule(ctx caddy.Context) ([]plugins.Rule, error) {
	module, err := ctx.LoadModuleByID(p.moduleID(), p.Config)
	if err != nil {
		return nil, err
	}
	plugin, ok := module.(plugins.Plugin)
	if !ok {
		return nil, fmt.Errorf("the module %s lacks the methods of plugins.Plugin", p.moduleID())
	}
	rule := plugins.Rule{Name: p.Name, Plugin: plugin, Settings: string(p.Config)}
	if typed, ok := module.(interface{ Types() plugins.Types }); ok {
		rule.Types = typed.Types()
	}
	return []plugins.Rule{rule}, nil
}

func loadPlugins(ctx caddy.Context, configs []PluginConfig) (rules []plugins.Rule, _ error) {
	if len(configs) == 0 {
		configs = []PluginConfig{{Name: "default"}}
	}
	for _, config := range configs {
		loaded, err := config.load(ctx)
		if err != nil {
			return nil, fmt.Errorf("plugin %s: %w", config.Name, err)
		}
		for _, rule := range loaded {
			if len(config.Types) > 0 {
				rule.Types = config.Types
			}
			rule.Timeout, rule.Weight = time.Duration(config.Timeout), config.Weight
			switch i := slices.IndexFunc(rules, func(r plugins.Rule) bool { return r.Name == rule.Name }); {
			case i < 0:
				rules = append(rules, rule)
			case rule.Name == config.Name:
				rules[i] = rule
			}
		}
	}
	return rules, nil
}
