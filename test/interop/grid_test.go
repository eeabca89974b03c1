//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
	"github.com/roost-sched/roost/test/internal/site"
)

// gridScript shows what a job was given, and makes outputs of its inputs.
const gridScript = `#!/bin/sh
echo "user=$(id -un) arguments=$1|$2 greeting=$GREETING"
echo "gpus=$ROOST_GPU_UUIDS"
echo complaint >&2
tr a-z A-Z <in.txt >result.txt
mkdir -p plots/deep && cp big.bin 'plots/deep/é 5%41 #1;a:b<&.bin' && : >plots/empty
`

// gridClient is a directory from which someone uses a site's grid interface.
type gridClient struct {
	*site.Site
	t *testing.T
	// dir is the directory as the test sees it, and inside as the client's programs do.
	dir, inside string
	big         string
}

// newGridClient starts a site, and gives a client below root a token, the site's authority and a job's files.
func newGridClient(t *testing.T, root string) *gridClient {
	t.Helper()
	c := &gridClient{t: t, big: strings.Repeat("0123456789abcde\n", 200_000)}
	c.Site = site.Start(t, site.Options{Grid: "queues: {cpu: {max_gpus: 0}, gpu: {gpus: 1, max_time: 1h}}, runtime_environments: {APPS/HELLO-1.2: {GREETING: hello}}"})
	var err error
	c.dir, err = os.MkdirTemp(filepath.Join(root, "tmp"), "roost-grid") //nolint:usetesting // it may have to be in the chroot
	c.check(err)
	t.Cleanup(func() { c.check(os.RemoveAll(c.dir)) })
	c.inside = filepath.Join("/tmp", filepath.Base(c.dir))
	c.check(os.CopyFS(filepath.Join(c.dir, "certificates"), os.DirFS(c.File("certificates"))))
	c.write("token", c.Issuer.Token("pilot-1"), 0o600)
	c.write("run.sh", gridScript, 0o755)
	c.write("in.txt", "some input\n", 0o644)
	c.write("big.bin", c.big, 0o644)
	return c
}

func (c *gridClient) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *gridClient) write(name, content string, mode os.FileMode) {
	c.t.Helper()
	c.check(os.WriteFile(filepath.Join(c.dir, name), []byte(content), mode))
}

// holds fails the test unless a file in the client's directory has this content.
func (c *gridClient) holds(name, want string) {
	c.t.Helper()
	if got, err := os.ReadFile(filepath.Join(c.dir, name)); err != nil || string(got) != want {
		c.t.Errorf("%s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

// ranAsAsked checks what the pool knows of a job that ran gridScript, and returns what that printed.
func (c *gridClient) ranAsAsked(id string, gpus int, greeting string) string {
	c.t.Helper()
	job := c.Await(id, "completed")
	if c.Run("show", "--json", id).Says(`"class":"grid"`); job.Owner != c.Account || len(job.Placements[0].GPUUUIDs) != gpus {
		c.t.Errorf("want a job of %s with %d GPUs, got %+v", c.Account, gpus, job)
	}
	return "user=" + c.Account + " arguments=one|two words greeting=" + greeting + "\ngpus=" + strings.Join(job.Placements[0].GPUUUIDs, ",") + "\n"
}

// awaitClean returns once the site has erased every job.
func (c *gridClient) awaitClean() {
	c.t.Helper()
	pool.Eventually(c.t, "the sandboxes to be removed", func() bool {
		left, err := os.ReadDir(c.File("sandboxes"))
		return err == nil && len(left) == 0
	})
}

func (c *gridClient) url() string { return "https://" + c.Address + "/arex" }
