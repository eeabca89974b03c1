package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

// apart returns a leader that takes no jobs, a member to submit on, and a node.
func apart(t *testing.T) (leader, home, node *pool.Pool) {
	t.Helper()
	leader = pool.New(t, pool.Options{GPUs: 1}).Found()
	leader.Run("node", "drain", "node1")
	return leader, leader.Add("schedd", "home"), leader.Add("startd", "node2")
}

func awaitWhy(t *testing.T, u *pool.User, id, phrase string) {
	t.Helper()
	pool.Eventually(t, "why to say "+phrase, func() bool {
		return strings.Contains(u.Try("why", id).Stdout, phrase)
	})
}

func awaitNoScratch(t *testing.T, node *pool.Pool) {
	t.Helper()
	pool.Eventually(t, "the scratch directories to be removed", func() bool {
		left, err := os.ReadDir(filepath.Join(node.State, "scratch"))
		return err == nil && len(left) == 0
	})
}

// gated is a script that says that it runs, and goes on once its user writes the file "release".
const gated = `echo >"$ROOST_SUBMIT_DIR/running"; until test -e "$ROOST_SUBMIT_DIR/release"; do sleep 0.05; done; `

func TestFilesGoToAnotherMemberAndBack(t *testing.T) {
	t.Parallel()
	_, home, node := apart(t)
	user := home.AsOrSelf("nobody")
	user.Spawn("sh", "-c", `mkdir -p data/deep && echo input >data/deep/f && touch unnamed && chmod +x `+user.WriteFile("job", `#!/bin/sh -e
test ! -e unnamed
pwd
mkdir -p "out/$ROOST_PROC" closed/inner
cp data/deep/f "out/$ROOST_PROC/copy"
chmod 751 "out/$ROOST_PROC/copy"
chmod 500 closed
`)).Wait().Exits(0)
	user.Run("run", "--count", "2", "--transfer-in", "job,data/", "--transfer-out", "out/{proc}", "./job").Says(filepath.Join(node.State, "scratch"))
	for _, name := range []string{"out/0/copy", "out/1/copy"} {
		info, err := os.Stat(user.Path(name))
		if err != nil || info.Mode() != 0o751 || int(info.Sys().(*syscall.Stat_t).Uid) != user.UID || user.ReadFile(name) != "input\n" {
			t.Errorf("%s: %+v, %v", name, info, err)
		}
	}
	if _, err := os.Stat(user.Path("closed")); err == nil {
		t.Error("what was not named came back")
	}
	awaitNoScratch(t, node)
}

func TestTransferOnOneBoxSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	p.Try("submit", "--transfer-in", "../x", "true").Says("below the submit directory")
	p.Try("submit", "--transfer-out", "/x", "true").Says("below the submit directory")
	p.Try("submit", "--transfer-out", "x", "--output", "log", "--", "true").Says("would be lost")
	p.Try("run", "--transfer-in", "absent", "true").Exits(125).Says("an input could not be read: absent: no such file")

	id := p.Script("echo said; echo made >made", "--transfer-out", "made,unmade")
	if job := p.Await(id, "failed"); !strings.Contains(job.Reason, "unmade") || p.ReadFile("made") != "made\n" {
		t.Errorf("the reason is %q, and the other output holds %q", job.Reason, p.ReadFile("made"))
	}
	if p.Try("wait", id).Code == 0 {
		t.Error("wait took a missing output for success")
	}
	p.Run("logs", id).Says("said")

	id = p.Script("echo mine >mine;"+gated, "--transfer-out", "mine")
	p.AwaitFile("running")
	p.Run("exec", id, "--", "cat", "mine").Says("mine")
	p.Run("rm", id)
	p.Await(id, "removed")
	awaitNoScratch(t, p)
}

func TestEveryRankGetsTheInputsAndDeliversWhatItChanged(t *testing.T) {
	t.Parallel()
	leader, home, node := apart(t)
	leader.Add("startd", "node3")
	home.WriteFile("in", "input")
	// On the second attempt rank 1 ends last, and still has the first attempt's shard of rank 0.
	id := home.Script(`mkdir -p ckpt; cat in ckpt/* >"seen.$RANK"; echo "$RANK$ROOST_ATTEMPT" >"ckpt/$RANK"; mv seen.* ckpt/.seen.$RANK
if test $ROOST_ATTEMPT = 1; then
	touch "$SHARED/wrote.$RANK"; until test -e "$SHARED/wrote.0" -a -e "$SHARED/wrote.1"; do sleep 0.05; done; exit 1
fi
test $RANK = 0 || until grep -q 02 "$ROOST_SUBMIT_DIR/ckpt/0"; do sleep 0.05; done`,
		"--nodes", "2", "--retries", "1", "--retry-delay", "1s", "--transfer-in", "in", "--transfer-out", "ckpt")
	home.Run("wait", id)
	wantFiles(t, home.User, map[string]string{"ckpt/0": "02\n", "ckpt/1": "12\n", "ckpt/.seen.0": "input01\n11\n", "ckpt/.seen.1": "input01\n11\n"})

	id = home.Script(`test $RANK = 0 || until test -e "$ROOST_SUBMIT_DIR/made.0"; do sleep 0.05; done; touch made.$RANK`,
		"--nodes", "2", "--transfer-out", "made.0,unmade")
	if job := home.Await(id, "failed"); !strings.Contains(job.Reason, "unmade") {
		t.Errorf("the reason is %q", job.Reason)
	}
	awaitNoScratch(t, node)
}

func TestAFrozenSubmittingMachineIsNoticed(t *testing.T) {
	t.Parallel()
	leader, home, node := apart(t)
	if err := os.Truncate(home.WriteFile("in", "head"), 128<<20); err != nil {
		t.Fatal(err)
	}
	id := home.Script(`cmp in "$ROOST_SUBMIT_DIR/in"`, "--hold", "--transfer-in", "in")
	release := leader.Background("release", id)
	awaitPart(t, filepath.Join(node.State, "scratch", "*"), 2<<20)
	if err := syscall.Kill(home.Pid(), syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	thaw := func() { _ = syscall.Kill(home.Pid(), syscall.SIGCONT) }
	defer thaw()
	release.Wait().Exits(0)
	if job := leader.Jobs("q", id)[0]; !strings.HasPrefix(job.Reason, "fetching its inputs: ") || !strings.Contains(job.Reason, "of 128 MiB") {
		t.Errorf("the reason is %q", job.Reason)
	}
	awaitWhy(t, leader.User, id, "waits for its inputs: home, where it was submitted, is not connected")
	thaw()
	leader.Run("wait", id)
}

func TestRunSaysWhatItsFilesWaitFor(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	p.WriteFile("out", "a file where a directory is to land")
	run := p.Spawn("sh", "-c", "exec roost run --transfer-out out -- mkdir out 2>&1")
	run.Await("roost: delivering its outputs: an output could not be written: out: ")
	shell(p.User, "rm out")
	run.Wait().Exits(0)
}

func TestACheckpointTravelsToAnotherNode(t *testing.T) {
	t.Parallel()
	leader, home, node := apart(t)
	id := home.Script(`test -e ckpt/step && exec cp ckpt/step result
trap 'mkdir ckpt; echo 7 >ckpt/step; exit 1' TERM;`+gated, "--checkpoints", "--transfer-out", "ckpt,result")
	home.AwaitFile("running")
	leader.Run("node", "drain", "node2")
	leader.Add("startd", "node3")
	home.Run("hold", id)
	home.Await(id, "held")
	home.Run("release", id)
	home.Run("wait", id)
	if job := home.Job(id); job.Attempts != 2 || job.Placements[0].Node != "node3" || home.ReadFile("result") != "7\n" {
		t.Errorf("the result is %q, of %+v", home.ReadFile("result"), job)
	}
	awaitNoScratch(t, node)
}

func TestOutputsWaitForTheSubmittingMachine(t *testing.T) {
	t.Parallel()
	leader, home, node := apart(t)
	id := home.Script(`echo >"$ROOST_SUBMIT_DIR/ran.$ROOST_PROC";`+gated+`echo kept >"out.$ROOST_PROC"`, "--count", "2", "--transfer-out", "out.{proc}")
	home.AwaitFile("ran.0")
	home.AwaitFile("ran.1")
	home.Kill()
	home.WriteFile("release", "")
	awaitWhy(t, leader.User, id+".0", "outputs wait on the node: home, where it was submitted, is not connected")
	awaitWhy(t, leader.User, id+".1", "outputs wait on the node")
	leader.Run("rm", id+".1")
	leader.Await(id+".1", "removed")

	node.Down()
	node.Up()
	home.Up()
	home.Run("wait", id+".0")
	if job := home.Job(id + ".0"); job.Attempts != 1 || home.ReadFile("out.0") != "kept\n" || home.ReadFile("out.1") != "" {
		t.Errorf("the outputs are %q and %q, of %+v", home.ReadFile("out.0"), home.ReadFile("out.1"), job)
	}
	awaitNoScratch(t, node)
}

func TestOutputsThatWaitHoldNoGPU(t *testing.T) {
	t.Parallel()
	leader, home, _ := apart(t)
	id := home.Script(gated+"echo kept >out", "--gpus", "1", "--transfer-out", "out")
	home.AwaitFile("running")
	next := leader.Submit("--gpus", "1", "--", "true")
	home.Kill()
	home.WriteFile("release", "")
	leader.Run("wait", next)

	leader.Down()
	leader.Up()
	leader.Run("run", "--gpus", "1", "true")
	if job := leader.Job(id); job.State != "running" || !strings.HasPrefix(job.Reason, "delivering its outputs") {
		t.Errorf("the job is %+v", job)
	}
	leader.Run("node", "drain", "node2")
	leader.AwaitNode("node2", "draining")
	home.Up()
	home.Run("wait", id)
	if got := home.ReadFile("out"); got != "kept\n" {
		t.Errorf("the output is %q", got)
	}
}

func TestStopsReachAJobThatWaitsForItsInputs(t *testing.T) {
	t.Parallel()
	leader, home, node := apart(t)
	home.WriteFile("in", "input")
	submit := func(flags ...string) string {
		return home.Script("cp in out", append(flags, "--hold", "--transfer-in", "in", "--transfer-out", "out")...)
	}
	limited, removed, patient := submit("--time", "1s"), submit(), submit()
	home.Kill()
	leader.Run("release", limited, removed, patient)
	awaitWhy(t, leader.User, removed, "waits for its inputs: home")
	leader.Run("rm", removed)
	leader.Await(removed, "removed")
	if job := leader.Await(limited, "failed"); !strings.Contains(job.Reason, "its inputs had not arrived") {
		t.Errorf("the reason is %q", job.Reason)
	}
	leader.Kill()
	leader.Up()
	home.Up()
	home.Run("wait", patient)
	if job := home.Job(patient); job.Attempts != 1 || home.ReadFile("out") != "input" {
		t.Errorf("the output is %q, of %+v", home.ReadFile("out"), job)
	}
	awaitNoScratch(t, node)
}

// awaitPart returns once a file that is on its way to dir has more than least bytes. It polls faster
// than Eventually, between two looks of which a whole transfer could pass.
func awaitPart(t *testing.T, dir string, least int64) {
	t.Helper()
	for deadline, tick := time.Now().Add(pool.Patience), time.Tick(2*time.Millisecond); time.Now().Before(deadline); <-tick {
		parts, _ := filepath.Glob(filepath.Join(dir, ".roost-transfer-*", "*"))
		for _, part := range parts {
			if info, err := os.Stat(part); err == nil && info.Size() > least {
				return
			}
		}
	}
	t.Fatalf("no part of the file reached %s", dir)
}

func TestATransferOutlivesRestartsInItsMiddle(t *testing.T) {
	t.Parallel()
	const size = 128 << 20
	leader, home, node := apart(t)
	if err := os.Truncate(home.WriteFile("in", "head"), size); err != nil {
		t.Fatal(err)
	}
	id := home.Script("mv in out", "--transfer-in", "in", "--transfer-out", "out")
	awaitPart(t, filepath.Join(node.State, "scratch", "*"), 0)
	node.Kill()
	node.Up()

	awaitPart(t, home.Path("."), 4<<20)
	if err := syscall.Kill(node.Pid(), syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	why := leader.Try("why", id)
	node.Kill()
	why.Says("outputs are being copied back", "of 128 MiB")
	leader.Kill()
	leader.Up()
	node.Up()
	home.Run("wait", id)
	home.Spawn("cmp", "in", "out").Wait().Exits(0)
	if job := home.Job(id); job.Attempts != 1 {
		t.Errorf("it took %d attempts", job.Attempts)
	}
	awaitNoScratch(t, node)
}

func TestFilesAreReadAndWrittenWithTheOwnersRights(t *testing.T) {
	t.Parallel()
	_, home, _ := apart(t)
	user, other := home.As("nobody"), home.As("daemon")
	if err := os.WriteFile(user.Path("roots-own"), []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	id := user.Submit("--transfer-in", "roots-own", "--", "true")
	if job := user.Await(id, "failed"); !strings.Contains(job.Reason, "roots-own: permission denied") {
		t.Errorf("the reason is %q", job.Reason)
	}
	other.Run("why", id).Says("an input could not be read").Omits("roots-own")

	if err := os.Mkdir(user.Path("locked"), 0o755); err != nil {
		t.Fatal(err)
	}
	id = user.Script("mkdir locked; echo kept >locked/out", "--transfer-out", "locked/out")
	awaitWhy(t, user, id, "an output could not be written: locked/out: permission denied")
	other.Run("why", id).Says("an output could not be written (permission denied)").Omits("locked")
	if err := os.Chown(user.Path("locked"), user.UID, user.GID); err != nil {
		t.Fatal(err)
	}
	user.Run("wait", id)
	if got := user.ReadFile("locked/out"); got != "kept\n" {
		t.Errorf("the output is %q", got)
	}
}
