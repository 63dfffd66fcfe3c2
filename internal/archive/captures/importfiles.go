package captures

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// source tells a file's format by its first bytes, never by its name.
func (i *Importer) source(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name WARC, ARC or WACZ files, such as %s", name, filepath.Join(name, "*.warc.gz"))
	}
	content := io.NewSectionReader(file, 0, info.Size())
	magic := make([]byte, 4)
	if _, err := content.ReadAt(magic, 0); err == nil && string(magic) == "PK\x03\x04" {
		return i.wacz(ctx, name, content)
	}
	return i.records(ctx, name, filepath.Base(name), content)
}

func (i *Importer) wacz(ctx context.Context, name string, content *io.SectionReader) error {
	members, err := zip.NewReader(content, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no member's path is used
		return fmt.Errorf("%s begins like a WACZ file, but its directory cannot be read (%w); it may be cut off", name, err)
	}
	isWARC := func(member *zip.File) bool {
		return strings.HasPrefix(member.Name, "archive/") && !member.FileInfo().IsDir()
	}
	if !slices.ContainsFunc(members.File, isWARC) {
		return fmt.Errorf("%s is a ZIP file with nothing under archive/, where a WACZ has its WARC files; unpack it and name those", name)
	}
	var faults []error
	for _, member := range members.File {
		if !isWARC(member) {
			continue
		}
		err := i.member(ctx, name+"!"+member.Name, member, content)
		if ctx.Err() != nil || errors.Is(err, filestore.ErrStorage) {
			return err
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

func (i *Importer) member(ctx context.Context, label string, member *zip.File, content *io.SectionReader) error {
	// A member that is not compressed is read where it lies.
	offset, err := member.DataOffset()
	if err == nil && member.Method == zip.Store && member.CompressedSize64 <= uint64(content.Size()-offset) {
		return i.records(ctx, label, path.Base(member.Name), io.NewSectionReader(content, offset, int64(member.CompressedSize64)))
	}
	packed, err := member.Open()
	if err != nil {
		return fmt.Errorf("opening %s: %w", label, err)
	}
	defer packed.Close()
	unpacked := i.spools.New()
	defer unpacked.Close()
	size, err := io.Copy(unpacked, packed)
	if errors.Is(err, spool.ErrWrite) {
		return storageError(err)
	}
	if err != nil {
		i.damage(Damage{File: label, Offset: size, Reason: "it cannot be unpacked beyond here: " + err.Error()})
	}
	return i.records(ctx, label, path.Base(member.Name), unpacked.Reader().SectionReader)
}
