package captures

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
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

// freeName keeps a file's own name unless any collection has it, since a CDX line
// gives no folder.
func (i *Importer) freeName(ctx context.Context, baseName string) (string, error) {
	taken, err := filestore.ListWARCs(ctx, i.indexer.warcs.Folder)
	if err != nil {
		return "", err
	}
	if i.published != nil {
		// A file that the cluster's index lacks is from an import that was interrupted.
		indexed, err := i.published.indexedSizes(ctx)
		if err != nil {
			return "", err
		}
		taken = slices.AppendSeq(taken, maps.Keys(indexed))
	}
	isTaken := func(name string) bool {
		return slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(path.Base(other), name) })
	}
	stem := warcExtension.ReplaceAllString(baseName, "")
	stem = unsafeInName.ReplaceAllString(stem, "_")
	stem = strings.ToValidUTF8(stem[:min(len(stem), 200)], "")
	stem = cmp.Or(stem, "records")
	name := stem + filestore.WARCSuffix
	for n := 2; isTaken(name); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, filestore.WARCSuffix)
	}
	return path.Join(folderOf(i.options.Collection), importedDir, name), nil
}
