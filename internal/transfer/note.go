package transfer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/roost-sched/roost/internal/staging"
)

// notePath is in the scratch directory, so that it outlasts the daemon. A job that spoils it only
// gets its inputs back among its outputs.
const notePath = staging.OwnDir + "/inputs"

const fingerprintBytes = 16

// fingerprint stands for a file's name, size and modification time.
type fingerprint [fingerprintBytes]byte

// note is the inputs as they were before the job began.
type note map[fingerprint]bool

func fingerprintOf(name string, info fs.FileInfo) fingerprint {
	sum := sha256.Sum256(fmt.Append(nil, info.Size(), info.ModTime().UnixNano(), " ", name))
	return fingerprint(sum[:])
}

func writeNote(root *os.Root, names []string) error {
	var data []byte
	for _, name := range names {
		info, err := root.Lstat(name)
		if errors.Is(err, fs.ErrPermission) {
			continue // it is in a directory that the job cannot enter either
		} else if err != nil {
			return err
		}
		f := fingerprintOf(name, info)
		data = append(data, f[:]...)
	}
	if err := root.MkdirAll(staging.OwnDir, ownerAll); err != nil {
		return err
	}
	return root.WriteFile(notePath, data, 0o600)
}

func readNote(root *os.Root) note {
	n := note{}
	file, err := rooted{root}.open(notePath)
	if err != nil {
		return n
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxEntries*fingerprintBytes))
	for ; len(data) >= fingerprintBytes; data = data[fingerprintBytes:] {
		n[fingerprint(data)] = true
	}
	return n
}
