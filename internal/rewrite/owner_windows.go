package rewrite

import (
	"io/fs"
	"os"
	"syscall"
)

func links(path string, _ fs.FileInfo) int {
	file, err := os.Open(path)
	if err != nil {
		return 1
	}
	defer file.Close()
	var info syscall.ByHandleFileInformation
	if syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info) != nil {
		return 1
	}
	return int(info.NumberOfLinks)
}

// A new file takes its access list from its folder.
func keepOwner(*os.File, fs.FileInfo) {}
