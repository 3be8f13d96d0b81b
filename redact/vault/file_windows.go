package vault

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/natefinch/atomic"
)

const noFollow = 0

func openNoFollow(path string) (f *os.File, err error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil, symlinkError(path)
	}
	err = WhileBusy(func() (err error) {
		f, err = os.Open(path)
		return err
	})
	return f, err
}

// tighten has no mode bits to change: a file takes its folder's access list.
func tighten(*os.File, fs.FileMode) error { return nil }

func replace(from, to string) error {
	return WhileBusy(func() error { return atomic.ReplaceFile(from, to) })
}

// syncDir has nothing to do: replace writes through to the disk.
func syncDir(string) error { return nil }

// WhileBusy repeats op for up to two seconds while another handle is in its
// way: Windows neither replaces an open file nor opens one being replaced.
func WhileBusy(op func() error) error {
	const sharingViolation = syscall.Errno(32)
	err := op()
	for range 200 {
		if !errors.Is(err, sharingViolation) && !errors.Is(err, syscall.ERROR_ACCESS_DENIED) {
			break
		}
		time.Sleep(10 * time.Millisecond)
		err = op()
	}
	return err
}
