package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
)

// ForWorkers returns a copy of o that a cluster may store for its workers. It lacks
// what is local to this process, and names its files by absolute paths. It is an
// error if o holds a secret that is not in a file.
func ForWorkers(o Options) (Options, error) {
	if o.Round != nil {
		o.Round = new(*o.Round)
	}
	for _, opt := range declared {
		if opt.inRound && o.Round == nil {
			continue
		}
		if err := opt.makePortable(&o); err != nil {
			return Options{}, err
		}
	}
	return o, nil
}

func (opt Option) makePortable(o *Options) (err error) {
	if opt.local {
		reflect.ValueOf(opt.field(o)).Elem().SetZero()
		return nil
	}
	switch field := opt.field(o).(type) {
	case *string:
		if *field != "" {
			*field, err = opt.portableValue(*field)
		}
	case *[]string:
		values := slices.Clone(*field) // the caller's slice must not change
		for i := range values {
			values[i], err = opt.portableValue(values[i])
			if err != nil {
				return err
			}
		}
		*field = values
	}
	return err
}

func (opt Option) portableValue(value string) (string, error) {
	prefix, path, found := opt.CutFile(value)
	if found {
		absolute, err := filepath.Abs(path)
		return prefix + absolute, err
	}
	if opt.hasSecret == nil || !opt.hasSecret(value) {
		return value, nil
	}
	advice := "that file"
	if opt.file == atFile {
		advice = fmt.Sprintf("the %s's URL in that file", opt.Name)
	}
	return "", fmt.Errorf("a cluster stores no secret; write --%s %sFILE, with %s on every worker", opt.Name, prefix, advice)
}
