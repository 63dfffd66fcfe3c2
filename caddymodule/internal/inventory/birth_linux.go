package inventory

import "golang.org/x/sys/unix"

// birthTime returns a time of a file that no copy keeps. The time of its last
// change is second best, since chown moves it too.
func birthTime(name string) (int64, error) {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, name, 0, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return changeTime(name)
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec), nil
}
