package archive

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// importedDir is within a collection's folder.
const importedDir = "imported"

var (
	warcExtension = regexp.MustCompile(`(?i)(\.warc)?(\.gz)?(\.open)?$`)
	unsafeInName  = regexp.MustCompile(`^\.|[^\pL\pN._-]+`)
)

func isImported(name string) bool {
	parts := strings.Split(name, "/")
	return len(parts) == 3 && parts[1] == importedDir
}

// collectionByName is for a file that has no warcinfo of ours, or a damaged one.
func collectionByName(name string) string {
	folder, _, hasFolder := strings.Cut(name, "/")
	if collection, err := url.PathUnescape(folder); err == nil && hasFolder {
		return collection
	}
	return DefaultCollection
}

// freeImportName keeps a file's own name unless any collection has it, since a
// CDX line gives no folder.
func (a *Archive) freeImportName(ctx context.Context, collection, baseName string) (string, error) {
	taken, err := a.warcNames(ctx)
	if a.draft != nil && err == nil {
		// A file that the cluster's index lacks is from an import that was cut off.
		var published map[string]int64
		published, err = a.draft.of.indexedSizes(ctx)
		taken = slices.AppendSeq(taken, maps.Keys(published))
	}
	stem := unsafeInName.ReplaceAllString(warcExtension.ReplaceAllString(baseName, ""), "_")
	stem = cmp.Or(strings.ToValidUTF8(stem[:min(len(stem), 200)], ""), "records")
	name := stem + warcSuffix
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(path.Base(other), name) }); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, warcSuffix)
	}
	return path.Join(folderOf(collection), importedDir, name), err
}

func moveIn(from, to string) error {
	dir := filepath.Dir(to)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(syncDir(dir), syncDir(filepath.Dir(dir)), syncDir(filepath.Dir(filepath.Dir(dir))))
}

// source goes by a file's first bytes, never by its name.
func (i *importer) source(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name WARC, ARC or WACZ files, such as %s", name, filepath.Join(name, "*.warc.gz"))
	}
	content, magic := io.NewSectionReader(file, 0, info.Size()), make([]byte, 4)
	if _, err := content.ReadAt(magic, 0); err == nil && string(magic) == "PK\x03\x04" {
		return i.wacz(ctx, name, content)
	}
	return i.records(ctx, name, filepath.Base(name), content)
}

func (i *importer) wacz(ctx context.Context, name string, content *io.SectionReader) error {
	members, err := zip.NewReader(content, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no member's path is used
		return fmt.Errorf("%s begins like a WACZ file, but its directory cannot be read (%w); it may be cut off", name, err)
	}
	var faults []error
	isWARC := func(member *zip.File) bool {
		return strings.HasPrefix(member.Name, "archive/") && !member.FileInfo().IsDir()
	}
	if !slices.ContainsFunc(members.File, isWARC) {
		return fmt.Errorf("%s is a ZIP file with nothing under archive/, where a WACZ has its WARC files; unpack it and name those", name)
	}
	for _, member := range members.File {
		if isWARC(member) {
			if err := i.member(ctx, name+"!"+member.Name, member, content); ctx.Err() != nil || errors.Is(err, ErrStorage) {
				return err
			} else if err != nil {
				faults = append(faults, err)
			}
		}
	}
	return errors.Join(faults...)
}

func (i *importer) member(ctx context.Context, label string, member *zip.File, content *io.SectionReader) error {
	if offset, err := member.DataOffset(); err == nil && member.Method == zip.Store && member.CompressedSize64 <= uint64(content.Size()-offset) {
		return i.records(ctx, label, path.Base(member.Name), io.NewSectionReader(content, offset, int64(member.CompressedSize64)))
	}
	packed, err := member.Open()
	if err != nil {
		return fmt.Errorf("opening %s: %w", label, err)
	}
	defer packed.Close()
	unpacked := i.spools.New()
	defer unpacked.Close()
	if size, err := io.Copy(unpacked, packed); errors.Is(err, spool.ErrWrite) {
		return fmt.Errorf("%w: %w", ErrStorage, err)
	} else if err != nil {
		i.damage(Damage{File: label, Offset: size, Reason: "it cannot be unpacked beyond here: " + err.Error()})
	}
	return i.records(ctx, label, path.Base(member.Name), unpacked.Reader().SectionReader)
}
