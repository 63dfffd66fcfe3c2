package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

// resolve makes the program's path absolute, since it runs in another folder.
func resolve(args []string) ([]string, error) {
	program, err := exec.LookPath(args[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run the command %q; %s", args[0], advice(args[0], err))
	}
	program, err = filepath.Abs(program)
	return append([]string{program}, args[1:]...), err
}

func advice(program string, cause error) string {
	dir, name := filepath.Split(program)
	elsewhere, notElsewhere := exec.LookPath(name)
	switch {
	case strings.Contains(program, " "):
		return "write the program and each argument as a separate word, with no quotes around the whole command"
	case errors.Is(cause, fs.ErrPermission):
		return "make it executable, with chmod +x"
	case notElsewhere == nil:
		return fmt.Sprintf("did you mean %q?", elsewhere)
	}
	dirs := []string{dir}
	if dir == "" {
		dirs = filepath.SplitList(os.Getenv("PATH"))
	}
	var names []string
	for _, d := range dirs {
		entries, _ := os.ReadDir(d) // a folder that is not there has no suggestions
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	if near := suggest.Nearest(name, slices.DeleteFunc(names, func(other string) bool { return other == name })); near != "" {
		return fmt.Sprintf("did you mean %q? If not, install it", dir+near)
	}
	return "install it, or give its full path"
}
