// Package input reads the files that commands are given.
package input

import (
	"fmt"
	"io"
	"os"
)

// Read reads the file that an argument names, or stdin for "-". It also returns a name to use
// in messages. limit is in bytes, and a whole number of MiB.
func Read(stdin io.Reader, arg string, limit int64) (data []byte, name string, err error) {
	from, name := stdin, "stdin"
	if arg != "-" {
		file, err := os.Open(arg)
		if err != nil {
			return nil, "", err
		}
		defer file.Close()
		from, name = file, arg
	}
	data, err = io.ReadAll(io.LimitReader(from, limit+1))
	if int64(len(data)) > limit {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return data, name, err
}
