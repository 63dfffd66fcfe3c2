package config

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/internal/cli/flagvalue"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// AddFlags gives o the defaults of the sheaf command, and defines the flags that set it.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	for _, opt := range declared {
		if opt.help != "" {
			opt.addFlag(flags, o)
			opt.group.Add(flags.Lookup(opt.Name))
		}
	}
}

func (opt Option) addFlag(flags *pflag.FlagSet, o *Options) {
	switch field := opt.field(o).(type) {
	case *string:
		flags.StringVar(field, opt.Name, defaultOr(opt, ""), opt.help)
	case *Mode:
		flags.StringVar((*string)(field), opt.Name, string(defaultOr(opt, Mode(""))), opt.help)
	case *BrowserUse:
		flags.StringVar((*string)(field), opt.Name, string(defaultOr(opt, BrowserUse(""))), opt.help)
	case *bool:
		flags.BoolVar(field, opt.Name, defaultOr(opt, false), opt.help)
	case *int:
		flags.IntVar(field, opt.Name, defaultOr(opt, 0), opt.help)
	case **int:
		*field = flags.Int(opt.Name, defaultOr(opt, 0), opt.help)
	case *int64:
		if opt.Kind == Size {
			*field = defaultOr(opt, *field)
			flags.Var(flagvalue.Size(field), opt.Name, opt.help)
		} else {
			flags.Int64Var(field, opt.Name, defaultOr(opt, int64(0)), opt.help)
		}
	case *time.Duration:
		*field = defaultOr(opt, *field)
		flags.Var(flagvalue.Duration(field), opt.Name, opt.help)
	case *oaipmh.Datestamp:
		flags.Var(flagvalue.Date(field, oaipmh.ParseDate), opt.Name, opt.help)
	case *[]string:
		if opt.Kind == CommaList {
			flags.StringSliceVar(field, opt.Name, nil, opt.help)
		} else {
			flags.StringArrayVar(field, opt.Name, nil, opt.help)
		}
	default:
		panic(fmt.Sprintf("config: --%s has a field of type %T, for which there is no flag", opt.Name, field))
	}
}

// defaultOr returns the default of the option's flag, or fallback if it declares none.
func defaultOr[T any](opt Option, fallback T) T {
	if opt.flagDefault == nil {
		return fallback
	}
	return opt.flagDefault.(T)
}
