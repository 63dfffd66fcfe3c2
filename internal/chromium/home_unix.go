//go:build unix

package chromium

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/chromedp/chromedp"
)

const homePattern = "sheaf-browser-*"

// A home is a browser's temporary folder, and the user that the browser runs as.
type home struct {
	dir string
	// lock tells other processes that the folder is in use.
	lock *os.File
	// user is nil unless this process is root's.
	user *syscall.Credential
}

func newHome() (*home, error) {
	h := &home{}
	owner := uint32(os.Geteuid())
	if owner == 0 {
		h.user = unprivilegedUser()
		owner = h.user.Uid
	}
	parent := h.parentDir()
	removeAbandonedHomes(parent, owner)

	var err error
	h.dir, err = os.MkdirTemp(parent, homePattern)
	if err != nil {
		return nil, err
	}
	h.lock, err = lockDir(h.dir)
	if err == nil && h.user != nil {
		err = h.lock.Chown(int(h.user.Uid), int(h.user.Gid))
	}
	if err != nil {
		return nil, errors.Join(err, h.remove())
	}
	return h, nil
}

func unprivilegedUser() *syscall.Credential {
	const usualID = 65534
	credential := &syscall.Credential{Uid: usualID, Gid: usualID}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return credential
	}
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	if uidErr == nil && gidErr == nil && uid != 0 {
		credential.Uid, credential.Gid = uint32(uid), uint32(gid)
	}
	return credential
}

// parentDir returns the folder for temporary files, if the browser can use it.
func (h *home) parentDir() string {
	// Chromium makes a socket below its home, and a socket's path is short.
	const longestPath = 30
	dir, err := filepath.Abs(os.TempDir())
	if err != nil || len(dir) > longestPath {
		return "/tmp"
	}
	for above := dir; h.user != nil && above != "/"; above = filepath.Dir(above) {
		info, err := os.Stat(above)
		if err != nil || info.Mode()&0o001 == 0 {
			return "/tmp"
		}
	}
	return dir
}

func lockDir(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// removeAbandonedHomes removes what killed processes have left.
func removeAbandonedHomes(parent string, owner uint32) {
	dirs, _ := filepath.Glob(filepath.Join(parent, homePattern))
	for _, dir := range dirs {
		// A home without a profile may be so new that it is not locked yet.
		info, err := os.Lstat(filepath.Join(dir, "profile"))
		if err != nil || info.Sys().(*syscall.Stat_t).Uid != owner {
			continue
		}
		if lock, err := lockDir(dir); err == nil {
			_ = os.RemoveAll(dir) // the next start tries again
			lock.Close()
		}
	}
}

// processOptions keep this process's privileges and secrets from the browser.
func (h *home) processOptions() []chromedp.ExecAllocatorOption {
	environment := []string{"HOME=" + h.dir, "TMPDIR=" + h.dir, "LANG=C.UTF-8", "TZ=UTC"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "FONTCONFIG_PATH", "CHROME_DEVEL_SANDBOX"} {
		if value, isSet := os.LookupEnv(name); isSet {
			environment = append(environment, name+"="+value)
		}
	}
	return []chromedp.ExecAllocatorOption{chromedp.NoInheritEnv, chromedp.Env(environment...), chromedp.ModifyCmdFunc(h.prepare)}
}

func (h *home) prepare(cmd *exec.Cmd) {
	cmd.Dir = h.dir
	// In a group of its own the browser outlasts Ctrl-C, so that its pages are not taken for crashed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.user, Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error {
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
}

func (h *home) remove() error {
	defer h.lock.Close()
	return removeWhenUnused(h.dir)
}
