// Package command makes a plugin of an outside program.
//
// No shell is involved, and the program never sees a resource's name. It runs at
// low priority with a small environment, and its whole process group is killed
// when it ends or overstays. It has the server's own rights, so it must be as
// trusted as the server, with whatever files the site holds.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/plugins"
)

// FilePlaceholder stands for a copy of the resource, anywhere in an argument.
const FilePlaceholder = "{file}"

// Protocol is how a resident program is given file after file.
type Protocol string

const (
	// ExifTool is ExifTool's -stay_open.
	ExifTool Protocol = "exiftool"

	// Lines writes each file's path as a line to standard input. The program
	// answers with any lines, and then one that is just "." or is ".error"
	// and a message. It doubles the dot of any other line that begins with one.
	Lines Protocol = "lines"
)

// Config describes a program.
type Config struct {
	// Args begin with the program. Without FilePlaceholder, and unless it is
	// resident, it gets the bytes on standard input.
	Args []string
	// VersionArgs is a command whose first line of output is the version.
	VersionArgs []string
	// Resident, if set, keeps the program running between files.
	Resident Protocol
	// Env holds further variables, as NAME=VALUE.
	Env []string
}

// Check explains what is wrong with c, without looking for the program.
func (c Config) Check() error {
	switch {
	case len(c.Args) == 0:
		return errors.New("version, resident and env need a command; add a line like: command /usr/bin/wc {file}")
	case c.Resident != "" && c.Resident != ExifTool && c.Resident != Lines:
		return fmt.Errorf("resident %q is not a known protocol; use exiftool or lines", c.Resident)
	case c.Resident == Lines && c.takesFile():
		return errors.New("a resident command reads each file's path from standard input; remove {file}")
	case c.Resident == ExifTool && strings.ContainsAny(strings.Join(c.Args, ""), "\r\n"):
		return errors.New("a resident ExifTool cannot take an argument with a line break in it")
	case slices.ContainsFunc(c.Env, func(variable string) bool { return strings.IndexByte(variable, '=') < 1 }):
		return errors.New("write each variable of env like JAVA_HOME=/opt/jdk")
	case slices.Contains(c.Args, "%s"):
		return fmt.Errorf("write {file} for the file's path, not %%s")
	}
	return nil
}

func (c Config) takesFile() bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool { return strings.Contains(arg, FilePlaceholder) })
}

// Plugin runs a program. It must be closed.
type Plugin struct {
	config    Config
	version   string
	settings  string
	residents residents
}

// New finds the program and asks for its version.
func New(ctx context.Context, config Config) (*Plugin, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	args, err := resolve(config.Args)
	if err != nil {
		return nil, err
	}
	program, err := os.Stat(args[0])
	if err != nil {
		return nil, err
	}
	config.Args = args
	// An upgrade counts as a change even where the version cannot be asked for.
	p := &Plugin{config: config, version: "unknown", settings: fmt.Sprintf("%q %q %d %d", args, config.Env, program.Size(), program.ModTime().Unix())}
	if len(config.VersionArgs) > 0 {
		if p.version, err = askVersion(ctx, config); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func askVersion(ctx context.Context, config Config) (string, error) {
	args, err := resolve(config.VersionArgs)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*plugins.DefaultTimeout)
	defer cancel()
	stdout, stderr, err := runOnce(ctx, args, config.Env, os.TempDir(), nil)
	if err != nil {
		return "", fmt.Errorf("the version command %q failed: %w; many programs want --version", strings.Join(config.VersionArgs, " "), err)
	}
	// Java prints its version on standard error.
	line, _, _ := strings.Cut(cmp.Or(strings.TrimSpace(stdout), strings.TrimSpace(stderr), "unknown"), "\n")
	return strings.TrimSpace(line[:min(len(line), 200)]), nil
}

// Version implements plugins.Plugin.
func (p *Plugin) Version() string { return p.version }

// Settings is for the plugin's [plugins.Rule].
func (p *Plugin) Settings() string { return p.settings }

// Describe implements plugins.Plugin.
func (p *Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	desk, err := newDesk()
	if err != nil {
		return plugins.Output{}, err
	}
	defer desk.clear()
	output, err := p.run(ctx, desk, r)
	if err == nil {
		err = checkIsText(output)
	}
	if err != nil {
		return plugins.Output{}, errors.New(desk.hide(err.Error()))
	}
	return plugins.Output{Text: strings.TrimRight(desk.hide(output), "\r\n")}, nil
}

func (p *Plugin) run(ctx context.Context, desk desk, r *plugins.Resource) (output string, err error) {
	if p.config.Resident == "" && !p.config.takesFile() {
		output, _, err = runOnce(ctx, p.config.Args, p.config.Env, desk.dir, r.Open())
		return output, err
	}
	file, err := desk.put(r)
	switch {
	case err != nil:
		return "", err
	case p.config.Resident != "":
		return p.residents.ask(ctx, p.config, file)
	}
	output, _, err = runOnce(ctx, withFile(p.config.Args, file), p.config.Env, desk.dir, nil)
	return output, err
}

func withFile(args []string, file string) []string {
	filled := make([]string, len(args))
	for i, arg := range args {
		filled[i] = strings.ReplaceAll(arg, FilePlaceholder, file)
	}
	return filled
}

// checkIsText lets a few odd bytes through, as in a tag quoted from the file.
func checkIsText(output string) error {
	odd := 0
	for _, c := range output {
		if c == '\uFFFD' || c < ' ' && c != '\n' && c != '\r' && c != '\t' {
			odd++
		}
	}
	if strings.Contains(output, "\x00") || odd > 16 && odd > len(output)/4 {
		return fmt.Errorf("the output is %d bytes of binary data, not text", len(output))
	}
	return nil
}

// Close ends resident programs as they become idle. Describe goes on working for
// the harvests in flight, with a process for each file.
func (p *Plugin) Close() error {
	p.residents.close()
	return nil
}
