package pronom

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// Open compiles the signatures at some paths, as [Load] does. Without any it takes
// those that [Install] has put in place, or else the built-in ones.
func Open(paths ...string) (*Registry, error) {
	if len(paths) > 0 {
		return Load(paths...)
	}
	path, homeless := InstalledPath()
	if homeless != nil {
		return Builtin()
	}
	sources, err := readInstalled(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Builtin()
	}
	var r *Registry
	if err == nil {
		r, _, err = compileInstalled(sources)
	}
	if err != nil {
		return nil, fmt.Errorf("the installed signatures in %s cannot be used; run 'sheaf signatures update', or remove that file: %w", path, err)
	}
	return r, nil
}

// InstalledPath names the ZIP file that holds this user's signature files. They are
// one file so that one rename replaces both.
func InstalledPath() (string, error) {
	dir, err := dataDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder to install signatures in; set XDG_DATA_HOME: %w", err)
	}
	return filepath.Join(dir, "sheaf", "signatures.zip"), nil
}

func dataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" {
		return dir, nil
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

func readInstalled(path string) (sources []Source, _ error) {
	// A service may have a home that it cannot enter. It has installed nothing there.
	if _, err := os.Stat(path); err != nil {
		return nil, fs.ErrNotExist
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	for _, member := range archive.File[:min(len(archive.File), 2)] {
		content, err := member.Open()
		if err != nil {
			return nil, err
		}
		source, err := ReadSource(member.Name, content)
		content.Close()
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// compileInstalled falls back on the built-in signatures, so that installing loses
// nothing. They are more lenient about damaged PDF and RTF, and without a container
// file every office document would be a ZIP.
func compileInstalled(sources []Source) (*Registry, fileSet, error) {
	r, files, err := compile(sources)
	if err != nil {
		return r, files, err
	}
	ours, err := Builtin()
	if err != nil {
		return nil, files, err
	}
	r.fallback = ours
	r.Name += ", then " + ours.Name
	if files.containers != nil {
		return r, files, nil
	}
	for puid, f := range ours.formats {
		if theirs := r.formats[puid]; theirs != nil {
			theirs.container = f.container
		}
	}
	for _, rule := range ours.containerRules {
		if rule.format = r.formats[rule.format.PUID]; rule.format != nil {
			r.addContainerRule(rule)
		}
	}
	return r, files, nil
}

// Install checks signature files, and makes them this user's default. Of a kind that
// is not among them, the installed file stays. After an error nothing has changed.
func Install(sources []Source) (r *Registry, isNew bool, _ error) {
	path, err := InstalledPath()
	if err != nil {
		return nil, false, err
	}
	earlier, err := readInstalled(path)
	if err == nil {
		_, _, err = compile(earlier)
	}
	if err != nil {
		earlier = nil // damaged files are replaced
	}
	r, files, err := compileInstalled(slices.Concat(earlier, sources))
	if err != nil {
		return nil, false, err
	}
	if len(r.gates)+len(r.ungated) == 0 {
		return nil, false, fmt.Errorf("%s has no signatures; download it again", files.binary.source.Name)
	}
	if files.containers != nil && len(files.containers.Containers) == 0 {
		return nil, false, fmt.Errorf("%s has no signatures; download it again", files.containers.source.Name)
	}
	chosen := files.sources()
	if slices.EqualFunc(earlier, chosen, func(a, b Source) bool { return bytes.Equal(a.Content, b.Content) }) {
		return r, false, nil
	}
	return r, true, writeInstalled(path, chosen)
}

func writeInstalled(path string, sources []Source) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "signatures-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	archive := zip.NewWriter(draft)
	for i, source := range sources {
		member, err := archive.Create([]string{"signatures.xml", "containers.xml"}[i])
		if err != nil {
			return err
		}
		if _, err := member.Write(source.Content); err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), draft.Chmod(0o644), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
