package newfile

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func openUnnamed(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o666)
	if err != nil {
		return nil, err
	}
	// Without /proc it could never be given a name.
	if _, err := os.Lstat(procPath(file)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func procPath(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }

func linkUnnamed(file *os.File, name string) error {
	if err := unix.Linkat(unix.AT_FDCWD, procPath(file), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &os.PathError{Op: "create", Path: name, Err: err}
	}
	return nil
}
