package pronom

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

const (
	binaryRoot    = "FFSignatureFile"
	containerRoot = "ContainerSignatureMapping"
	maxFileSize   = 64 << 20
)

// A Source is one of DROID's two kinds of signature file.
type Source struct {
	// Name is for messages.
	Name    string
	Content []byte
}

// Load compiles DROID's signature file and, if there is one, its container
// signature file. A path may be such a file, or a folder in which the newest of
// each kind is taken.
func Load(paths ...string) (*Registry, error) {
	sources, err := ReadSources(paths...)
	if err != nil {
		return nil, err
	}
	r, _, err := compile(sources)
	return r, err
}

// ReadSources reads the files that [Load] would compile.
func ReadSources(paths ...string) (sources []Source, _ error) {
	for _, name := range filesIn(paths) {
		file, err := os.Open(name)
		if err != nil {
			return nil, fmt.Errorf("reading the signatures in %s: %w", name, err)
		}
		source, err := ReadSource(name, file)
		file.Close()
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	if len(sources) == 0 {
		return nil, noBinaryFile(paths)
	}
	return sources, nil
}

// ReadSource refuses a file that is far too long.
func ReadSource(name string, r io.Reader) (Source, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if len(content) > maxFileSize {
		err = fmt.Errorf("it has over %d MiB, where DROID's own has about 4; check that this is the right file", maxFileSize>>20)
	}
	if err != nil {
		return Source{}, fmt.Errorf("reading the signatures in %s: %w", name, err)
	}
	return Source{name, content}, nil
}

func noBinaryFile(places []string) error {
	return fmt.Errorf("there is no DROID_SignatureFile_V*.xml in %s; download it from PRONOM, with its container-signature-*.xml", strings.Join(places, ", "))
}

// A fileSet has the last file of each kind.
type fileSet struct{ binary, containers *droidFile }

func (f fileSet) sources() []Source {
	if f.containers == nil {
		return []Source{f.binary.source}
	}
	return []Source{f.binary.source, f.containers.source}
}

func compile(sources []Source) (_ *Registry, files fileSet, _ error) {
	var names []string
	for _, source := range sources {
		names = append(names, source.Name)
		file := &droidFile{source: source}
		err := charsets.NewXMLDecoder(bytes.NewReader(source.Content)).Decode(file)
		switch root := file.XMLName.Local; {
		case err == nil && root == binaryRoot:
			files.binary = file
		case err == nil && root == containerRoot:
			files.containers = file
		default:
			return nil, files, errors.Join(fmt.Errorf("reading the signatures in %s: it is not a whole DROID signature file; download it again", source.Name), err)
		}
	}
	if files.binary == nil {
		return nil, files, noBinaryFile(names)
	}
	r := newRegistry()
	r.Name = "DROID V" + files.binary.Version
	if err := r.addBinary(files.binary); err != nil {
		return nil, files, fmt.Errorf("compiling the signatures in %s: %w", files.binary.source.Name, err)
	}
	if files.containers != nil {
		r.Name += ", containers " + files.containers.ContainerVersion
		if err := r.addContainers(files.containers); err != nil {
			return nil, files, fmt.Errorf("compiling the signatures in %s: %w", files.containers.source.Name, err)
		}
	}
	// People add signatures of their own without changing the version.
	contents := sha256.New()
	for _, source := range files.sources() {
		contents.Write(source.Content)
	}
	r.Name += fmt.Sprintf(" (%x)", contents.Sum(nil)[:4])
	return r, files, nil
}

func filesIn(paths []string) (files []string) {
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			files = append(files, path)
		}
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		for _, name := range Newest(names) {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files
}

// Newest picks, from the names of any files, that of the latest signature file of each kind.
func Newest(names []string) (picked []string) {
	for _, prefix := range []string{"droid_signaturefile_v", "container-signature-"} {
		newest, highest := "", -1
		for _, name := range names {
			number, found := strings.CutPrefix(strings.TrimSuffix(strings.ToLower(name), ".xml"), prefix)
			if n, err := strconv.Atoi(number); found && err == nil && n > highest {
				newest, highest = name, n
			}
		}
		if newest != "" {
			picked = append(picked, newest)
		}
	}
	return picked
}

func (r *Registry) addBinary(file *droidFile) error {
	signatures, puids := map[string]droidSignature{}, map[string]string{}
	for _, s := range file.Signatures {
		signatures[s.ID] = s
	}
	for _, f := range file.Formats {
		puids[f.ID] = f.PUID
	}
	for _, entry := range file.Formats {
		f := &format{Format: Format{entry.PUID, entry.Name, entry.Version, entry.MIME}, extensions: entry.Extensions}
		for _, id := range entry.Outranks {
			f.outranks = append(f.outranks, puids[id])
		}
		r.addFormat(f)
		for _, id := range entry.Signatures {
			s, err := signatures[id].compile()
			if err != nil {
				return fmt.Errorf("signature %s of %s: %w", id, f.PUID, err)
			}
			r.addRule(f, s)
		}
	}
	return nil
}

func (r *Registry) addContainers(file *droidFile) error {
	for _, trigger := range file.Triggers {
		if f := r.formats[trigger.PUID]; f != nil {
			f.container = trigger.Kind
		}
	}
	formats := map[string]*format{}
	for _, mapping := range file.Mappings {
		formats[mapping.ID] = r.formats[mapping.PUID]
	}
	for _, entry := range file.Containers {
		rule := containerRule{format: formats[entry.ID], kind: entry.Kind}
		for _, member := range entry.Files {
			compiled := memberRule{path: strings.TrimSpace(member.Path)}
			for _, source := range member.Signatures {
				s, err := source.compile()
				if err != nil {
					return fmt.Errorf("container signature %s: %w", entry.ID, err)
				}
				compiled.signatures = append(compiled.signatures, s)
			}
			rule.members = append(rule.members, compiled)
		}
		// The container file may be newer, and name formats that the other lacks.
		if rule.format != nil && len(rule.members) > 0 {
			r.addContainerRule(rule)
		}
	}
	return nil
}
