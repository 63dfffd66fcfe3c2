package pronom

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

const (
	binaryRoot    = "FFSignatureFile"
	containerRoot = "ContainerSignatureMapping"
	maxFileSize   = 64 << 20
)

// Load compiles DROID's signature file and, if there is one, its container
// signature file. A path may be such a file, or a folder in which the newest of
// each kind is taken.
func Load(paths ...string) (*Registry, error) {
	var binary, containers *droidFile
	names, contents := filesIn(paths), sha256.New()
	for _, name := range names {
		file, err := readDROID(name, contents)
		if err != nil {
			return nil, fmt.Errorf("reading the signatures in %s: %w", name, err)
		}
		if file.XMLName.Local == binaryRoot {
			binary = file
		} else {
			containers = file
		}
	}
	if binary == nil {
		return nil, fmt.Errorf("there is no DROID_SignatureFile_V*.xml in %s; download it from PRONOM, with its container-signature-*.xml", strings.Join(paths, ", "))
	}
	r := newRegistry()
	r.Name = "DROID V" + binary.Version
	err := r.addBinary(binary)
	if containers != nil {
		r.Name += ", containers " + containers.ContainerVersion
		err = errors.Join(err, r.addContainers(containers))
	}
	if err != nil {
		return nil, fmt.Errorf("compiling the signatures in %s: %w", strings.Join(names, " and "), err)
	}
	// People add signatures of their own without changing the version.
	r.Name += fmt.Sprintf(" (%x)", contents.Sum(nil)[:4])
	return r, nil
}

func filesIn(paths []string) (files []string) {
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			files = append(files, path)
		}
		for _, prefix := range []string{"droid_signaturefile_v", "container-signature-"} {
			newest, highest := "", -1
			for _, entry := range entries {
				number, found := strings.CutPrefix(strings.TrimSuffix(strings.ToLower(entry.Name()), ".xml"), prefix)
				if n, err := strconv.Atoi(number); found && err == nil && n > highest {
					newest, highest = entry.Name(), n
				}
			}
			if newest != "" {
				files = append(files, filepath.Join(path, newest))
			}
		}
	}
	return files
}

func readDROID(name string, contents io.Writer) (*droidFile, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	var file droidFile
	if info, err := source.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, fmt.Errorf("it has over %d MiB, where DROID's own has about 4; check that this is the right file", maxFileSize>>20)
	}
	decoder := charsets.NewXMLDecoder(io.TeeReader(source, contents))
	if err := decoder.Decode(&file); err != nil || !slices.Contains([]string{binaryRoot, containerRoot}, file.XMLName.Local) {
		return nil, errors.Join(errors.New("it is not a whole DROID signature file; download it again"), err)
	}
	return &file, nil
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
