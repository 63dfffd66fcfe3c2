package config

import (
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/cli/flaggroup"
)

// An Option declares one field of Options or Round.
type Option struct {
	// Name is that of the flag, the campaign key and the row in the settings report.
	Name string
	Kind Kind
	// field returns a pointer to the field. For a field of Round, o.Round must not be nil.
	field func(o *Options) any

	// help is the text of the flag. An option without one has no flag.
	help string
	// group is the heading under which the help lists the flag.
	group flaggroup.Group
	// flagDefault has the type of the field. It is nil for the zero value.
	flagDefault any

	// row orders the settings report. An option without one is not reported.
	row int
	// show returns the values to report, if they are not simply those of the field.
	show func(r report) []string

	// inRound marks a field of Round, which is reported only for a campaign.
	inRound bool
	// file is how a value names a file, which is local to a machine.
	file fileSyntax
	// hasSecret reports whether a value that names no file holds a secret, which
	// is never stored. An option that has this also needs show.
	hasSecret func(value string) bool
	// local marks a field that a cluster's workers are not sent.
	local bool
}

// Kind is how a value is written.
type Kind int

// The kinds.
const (
	// Text is one value, which the flag parses by the type of its field.
	Text Kind = iota
	Switch
	Count
	// Size is a number of bytes, such as 10MB.
	Size
	// List may be given several times.
	List
	// CommaList is a List whose values may also be separated by commas.
	CommaList
)

// IsList reports whether the option takes several values.
func (opt Option) IsList() bool { return opt.Kind == List || opt.Kind == CommaList }

// LookupFlag returns the option that has a flag of that name.
func LookupFlag(name string) (Option, bool) {
	i := slices.IndexFunc(declared, func(opt Option) bool { return opt.Name == name && opt.help != "" })
	if i < 0 {
		return Option{}, false
	}
	return declared[i], true
}

type fileSyntax int

const (
	noFile     fileSyntax = iota
	plainFile             // FILE
	atFile                // @FILE
	siteAtFile            // SITE=@FILE
)

// CutFile splits a value that names a file into the path and the text before it.
func (opt Option) CutFile(value string) (prefix, path string, found bool) {
	switch opt.file {
	case plainFile:
		return "", value, true
	case atFile:
		path, found = strings.CutPrefix(value, "@")
		return "@", path, found
	case siteAtFile:
		site, rest, _ := strings.Cut(value, "=")
		path, found = strings.CutPrefix(rest, "@")
		return site + "=@", path, found
	}
	return "", "", false
}
