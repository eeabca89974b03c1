package transfer

import (
	"os"
	"syscall"
	"testing"
)

func TestOutputsLandOnAnotherMountInsideTheDirectory(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	must(t, os.Mkdir(to+"/mounted", 0o755))
	if err := syscall.Mount("tmpfs", to+"/mounted", "tmpfs", 0, "size=64k"); err != nil {
		t.Skipf("this test needs to mount a file system: %v", err)
	}
	defer func() { must(t, syscall.Unmount(to+"/mounted", 0)) }()
	write(t, from, "mounted/f", "new", 0o640)
	write(t, to, "mounted/f", "old", 0o644)
	must(t, os.Symlink("f", from+"/mounted/link"))
	_, err := carry(t, from, to, outputs("mounted"), nil)
	must(t, err)
	files{"mounted/f": "new", "mounted/link": "new"}.areAllOf(t, to)
	if info, err := os.Stat(to + "/mounted/f"); err != nil || info.Mode() != 0o640 {
		t.Errorf("the file is %v, %v", info, err)
	}

	write(t, from, "mounted/f", string(make([]byte, 128<<10)), 0o640)
	if _, err := carry(t, from, to, outputs("mounted"), nil); err == nil || read(to, "mounted/f") != "new" {
		t.Errorf("on a full disk: got %v, and the file has %d bytes", err, len(read(to, "mounted/f")))
	}
}
