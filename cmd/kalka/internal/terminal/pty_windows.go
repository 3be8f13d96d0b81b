package terminal

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// pipeName returns the name of the pipe that f reads, or "".
func pipeName(f *os.File) string {
	handle := windows.Handle(f.Fd())
	if kind, err := windows.GetFileType(handle); err != nil || kind != windows.FILE_TYPE_PIPE {
		return ""
	}
	var info struct { // FILE_NAME_INFO
		bytes uint32
		name  [windows.MAX_PATH]uint16
	}
	err := windows.GetFileInformationByHandleEx(handle, windows.FileNameInfo, (*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	if err != nil {
		return ""
	}
	return windows.UTF16ToString(info.name[:min(info.bytes/2, windows.MAX_PATH)])
}
