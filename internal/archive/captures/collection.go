package captures

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DefaultCollection is that of a harvest that names none.
const DefaultCollection = "default"

// CheckCollection explains what is wrong with a collection's name, if anything.
func CheckCollection(name string) error {
	if len(name) > 100 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || name != strings.TrimSpace(name) {
		return fmt.Errorf("%q cannot name a collection; use up to 100 bytes of plain text, like elections-2026", name)
	}
	return nil
}

// folderOf makes a collection's name safe as a folder's. It can be undone, since
// an imported file has only its folder to say which collection it is in.
func folderOf(collection string) string {
	var folder strings.Builder
	for _, c := range collection {
		if c >= utf8.RuneSelf || unicode.IsLetter(c) || unicode.IsDigit(c) || c == '-' || c == '_' {
			folder.WriteRune(c)
		} else {
			fmt.Fprintf(&folder, "%%%02X", c)
		}
	}
	return folder.String()
}

// collectionByName is for a file that has no warcinfo of ours, or a damaged one.
func collectionByName(name string) string {
	folder, _, hasFolder := strings.Cut(name, "/")
	if collection, err := url.PathUnescape(folder); err == nil && hasFolder {
		return collection
	}
	return DefaultCollection
}

func collectionIn(warcinfo io.Reader) string {
	for lines := bufio.NewScanner(warcinfo); lines.Scan(); {
		if name, found := strings.CutPrefix(lines.Text(), collectionKey+": "); found {
			return name
		}
	}
	return DefaultCollection
}
