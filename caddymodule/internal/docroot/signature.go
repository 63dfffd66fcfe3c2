package docroot

import (
	"io/fs"
	"time"
)

// TimeGranularity is how coarsely file systems keep times.
const TimeGranularity = 2 * time.Second

// Signature decides when a file must be read again.
type Signature struct {
	Size, Modified, Changed int64 // times in Unix nanoseconds
	Inode                   uint64
}

// SignatureOf returns that of a file as it was looked at.
func SignatureOf(info fs.FileInfo) Signature {
	s := Signature{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = changeTimeAndInode(info)
	return s
}

// Age returns the time since the file's last change. Once that is over
// TimeGranularity, any further write gives it another Signature.
func (s Signature) Age() time.Duration { return time.Since(time.Unix(0, s.Changed)) }
