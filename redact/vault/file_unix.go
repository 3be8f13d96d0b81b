//go:build unix

package vault

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// noFollow makes opening fail on a symbolic link, and not hang on a named pipe.
const noFollow = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

func openNoFollow(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, symlinkError(path)
	}
	return f, err
}

func tighten(f *os.File, mode fs.FileMode) error {
	if mode.Perm()&0o077 == 0 {
		return nil
	}
	return f.Chmod(mode.Perm() & 0o600)
}

func replace(from, to string) error { return os.Rename(from, to) }

func syncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	// Some network and virtual file systems cannot sync a folder.
	if err = d.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, d.Close())
}

// WhileBusy runs op. On Windows, where an open file can be neither replaced nor
// removed, it repeats op for up to two seconds while another handle is in its way.
func WhileBusy(op func() error) error { return op() }
