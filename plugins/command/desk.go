package command

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/plugins"
)

// A desk is a private temporary folder for one run.
type desk struct{ dir string }

func newDesk() (desk, error) {
	dir, err := os.MkdirTemp("", "sheaf-plugin-")
	if err != nil {
		return desk{}, errors.New("no temporary folder could be made for the command")
	}
	// A program may print the path in either form; this leaves only one.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	dir, err = filepath.Abs(dir)
	return desk{dir}, err
}

func (d desk) clear() { _ = os.RemoveAll(d.dir) }

var plainExtension = regexp.MustCompile(`^\.[\w+-]{1,32}$`)

// put copies the resource under a name that depends only on its extension, by
// which many programs go.
func (d desk) put(r *plugins.Resource) (string, error) {
	path := filepath.Join(d.dir, "resource"+plainExtension.FindString(r.Extension))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, r.Open())
	return path, errors.Join(err, file.Close())
}

// hide takes the folder's path out of a program's output.
func (d desk) hide(output string) string {
	return strings.NewReplacer(d.dir+string(filepath.Separator), "", d.dir, ".", filepath.Base(d.dir), ".").Replace(output)
}
