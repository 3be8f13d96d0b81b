package store

import (
	"errors"
	"os"
	"runtime"

	"github.com/kalka-mcp/kalka/redact/vault"
)

// replace moves a committed file over its target. On Windows a program that keeps the
// target open blocks a rename for as long as it likes, though it mostly lets others
// write. Writing in place is safe here: no reader has the lock, and the committed
// file stays until that is done, so the next process would do it again.
func replace(committed, target string) error {
	blocked := Rename(committed, target)
	if blocked == nil || runtime.GOOS != "windows" {
		return blocked
	}
	data, err := os.ReadFile(committed)
	if err != nil {
		return blocked
	}
	f, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return blocked
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Truncate(int64(len(data))), f.Sync(), f.Close()); err != nil {
		return err
	}
	return vault.WhileBusy(func() error { return os.Remove(committed) })
}
