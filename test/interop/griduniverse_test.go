//go:build interop

package interop

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

// personalCondor is a schedd of an ordinary user's own, which runs nothing itself and talks only on loopback.
const personalCondor = `
LOCAL_DIR = DIR/condor
LOG = $(LOCAL_DIR)/log
SPOOL = $(LOCAL_DIR)/spool
EXECUTE = $(LOCAL_DIR)/execute
RUN = $(LOCAL_DIR)/run
LOCK = $(LOCAL_DIR)/lock
TMP_DIR = $(LOCAL_DIR)/run
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
DAEMON_LIST = MASTER COLLECTOR SCHEDD
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:0
NETWORK_HOSTNAME = localhost
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
USE_SHARED_PORT = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_READ = *
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_ADMINISTRATOR = *
# A job that comes as the grid manager exits waits for the next of these to start another.
SCHEDD_INTERVAL = 2
GRIDMANAGER_JOB_PROBE_INTERVAL = 1
GRIDMANAGER_CONTACT_SCHEDD_DELAY = 1
ARC_GAHP_LOG = $(LOG)/ArcGahpLog
GRIDMANAGER_LOG = $(LOG)/GridmanagerLog
`

// gamesUID is that of an account that every Debian has. HTCondor takes no job from root or nobody.
const gamesUID = 5

type gridUniverse struct {
	*gridClient
	prefix []string
}

func (g *gridUniverse) try(args ...string) pool.Result {
	g.t.Helper()
	return g.Spawn(g.prefix[0], slices.Concat(g.prefix[1:], args)...).Wait()
}

func startGridUniverse(t *testing.T) *gridUniverse {
	root := trixie(t)
	g := &gridUniverse{gridClient: newGridClient(t, root)}
	g.write("condor_config", strings.Replace(personalCondor, " DIR/", " "+g.inside+"/", 1), 0o644)
	for _, dir := range []string{"log", "spool", "execute", "run", "lock"} {
		g.check(os.MkdirAll(filepath.Join(g.dir, "condor", dir), 0o755))
	}
	g.check(filepath.WalkDir(g.dir, func(name string, _ fs.DirEntry, _ error) error { return os.Chown(name, gamesUID, gamesUID) }))
	g.prefix = []string{
		"chroot", "--userspec=games", root, "env", "-C", g.inside, "PATH=/usr/sbin:/usr/bin", "HOME=" + g.inside,
		"CONDOR_CONFIG=" + g.inside + "/condor_config", "X509_CERT_DIR=" + g.inside + "/certificates",
	}
	// It needs a /proc, and all its processes end with the first of their namespace. That is a shell,
	// since one that changes its user no longer dies with unshare.
	namespace := []string{"--pid", "--kill-child", "--mount-proc=" + filepath.Join(root, "proc"), "sh", "-c", `"$@" & wait`, "sh"}
	master := g.Spawn("unshare", slices.Concat(namespace, g.prefix, []string{"condor_master", "-f"})...)
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(g.dir, "condor/log/GridmanagerLog"))
			t.Logf("the end of the gridmanager's log:\n%s", log[max(0, len(log)-6000):])
		}
		if !master.Ended() {
			master.Signal(syscall.SIGKILL)
			master.Wait()
		}
	})
	pool.Eventually(t, "HTCondor's schedd to answer", func() bool { return master.Ended() || g.try("condor_q").Code == 0 })
	if master.Ended() {
		t.Fatal(master.Wait())
	}
	return g
}

func (g *gridUniverse) submit(lines string) {
	g.t.Helper()
	g.write("job.sub", "universe = grid\ngrid_resource = arc "+g.url()+"/rest/1.0\nuse_scitokens = true\nscitokens_file = token\n"+lines+"\nqueue\n", 0o644)
	g.try("condor_submit", "job.sub").Exits(0)
}

// awaitLog returns once a job's event log has a phrase.
func (g *gridUniverse) awaitLog(name, phrase string) {
	g.t.Helper()
	var log string
	pool.Eventually(g.t, name+" to say "+phrase, func() bool {
		log = g.ReadFile(filepath.Join(g.dir, name))
		return strings.Contains(log, phrase) || strings.Contains(log, "Job was held")
	})
	if !strings.Contains(log, phrase) {
		g.t.Fatalf("want %q in %s:\n%s", phrase, name, log)
	}
}

func TestGridUniverse(t *testing.T) {
	t.Parallel()
	g := startGridUniverse(t)
	// This one keeps the gridmanager alive. HTCondor can take minutes to notice a job that comes as it exits.
	g.submit("executable = /bin/sleep\ntransfer_executable = false\narguments = 600\nbatch_queue = gpu\nlog = long.log")
	g.awaitLog("long.log", "Job executing")
	if job := g.Await("1", "running"); job.GPUs != 1 {
		t.Errorf("the queue gave the job %d GPUs, want 1", job.GPUs)
	}

	g.submit(`executable = run.sh
arguments = "one 'two words'"
environment = "GREETING=hi"
batch_queue = gpu
arc_rte = ENV/GPU 2
request_cpus = 2
request_memory = 100
transfer_input_files = in.txt, big.bin
transfer_output_files = result.txt
output = out.txt
error = err.txt
log = whole.log`)
	g.awaitLog("whole.log", "Normal termination (return value 0)")
	g.holds("out.txt", g.ranAsAsked("2", 2, "hi"))
	g.holds("err.txt", "complaint\n")
	g.holds("result.txt", "SOME INPUT\n")
	if job := g.Job("2"); job.CPUs != 2 || job.MemoryMiB != 100 || job.TimeLimitS != 3600 {
		t.Errorf("the job did not get what it asked for: %+v", job)
	}

	g.submit("executable = /bin/sh\ntransfer_executable = false\narguments = \"-c 'exit 3'\"\nlog = failing.log")
	g.submit("executable = run.sh\nbatch_queue = none\nlog = refused.log")
	g.submit("executable = run.sh\nbatch_queue = gpu\narc_rte = ENV/GPU 5\nlog = large.log")
	g.awaitLog("failing.log", "Normal termination (return value 3)")
	g.awaitLog("refused.log", `there is no queue "none"`)
	g.awaitLog("large.log", "can never start")
	g.try("condor_rm", "-all").Exits(0)
	g.awaitLog("long.log", "Job was aborted")
	g.Await("1", "removed")
	g.awaitClean()
}
