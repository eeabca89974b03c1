//go:build !linux

package transfer

import (
	"os"
	"syscall"
)

var openDirectory = os.OpenRoot

func openPath(path string, flags int) (*os.File, error) {
	return regular(os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0))
}

func checkRegular(file *os.File) error {
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errNotRegular
	}
	return err
}
