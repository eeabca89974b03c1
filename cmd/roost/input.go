package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// readInput reads the file that an argument names, or stdin for "-". It also returns a name to use
// in messages. limit is in bytes, and a whole number of MiB.
func readInput(cmd *cobra.Command, arg string, limit int64) (data []byte, name string, err error) {
	from, name := cmd.InOrStdin(), "stdin"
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
