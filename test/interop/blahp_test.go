//go:build interop

package interop

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

// blahp is a blahpd, driven on its standard input as HTCondor's grid manager drives it.
type blahp struct {
	t        *testing.T
	in       io.Writer
	out      *bufio.Scanner
	requests int
	// cache is where blahpd keeps what condor_q said, for 30 s.
	cache string
}

// startBlahp runs blahpd in the chroot, which is lent the host's /tmp, where the pool and its binary are.
func startBlahp(t *testing.T, p *pool.Pool) *blahp {
	t.Helper()
	config := p.WriteFile("blah.config", "supported_lrms=condor\ncondor_binpath="+p.CondorLinks()+"\nblah_shared_directories=/\n")
	ctx, cancel := context.WithTimeout(t.Context(), 2*pool.Patience)
	cmd := exec.CommandContext(ctx, "unshare", "--mount", "--pid", "--kill-child", "sh", "-ec",
		`mount --bind /tmp "$1/tmp"; mount --rbind /dev "$1/dev"; mount -t proc proc "$1/proc"; exec chroot "$1" env -C "$HOME" blahpd`, "sh", trixie(t))
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "HOME=" + p.Dir, "GAHP_TEMP=" + p.Dir, "BLAHPD_CONFIG_LOCATION=" + config, "ROOST_ADDR=" + p.Addr()}
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it was killed
	})
	b := &blahp{t: t, in: in, out: bufio.NewScanner(out), cache: p.Path("cache..")}
	if greeting := b.line(); !strings.Contains(greeting, "GahpVersion") {
		t.Fatalf("blahpd said %q", greeting)
	}
	return b
}

func (b *blahp) line() string {
	b.t.Helper()
	if !b.out.Scan() {
		b.t.Fatalf("blahpd has ended: %v", b.out.Err())
	}
	return strings.TrimSpace(b.out.Text())
}

// call makes a request, which must succeed, and returns the rest of its result.
func (b *blahp) call(command, argument string) string {
	b.t.Helper()
	b.requests++
	fmt.Fprintf(b.in, "%s %d %s\r\n", command, b.requests, strings.ReplaceAll(argument, " ", `\ `))
	if answer := b.line(); answer != "S" {
		b.t.Fatalf("blahpd answered %s with %q", command, answer)
	}
	pool.Eventually(b.t, "the result of "+command, func() bool {
		fmt.Fprint(b.in, "RESULTS\r\n")
		return b.line() == "S 1"
	})
	result := b.line()
	rest, ok := strings.CutPrefix(strings.Replace(result, `No\ Error`, `No\ error`, 1), strconv.Itoa(b.requests)+` 0 No\ error`)
	if !ok {
		b.t.Fatalf("%s %s gave %q", command, argument, result)
	}
	return strings.ReplaceAll(strings.TrimSpace(rest), `\ `, "")
}

// await polls until a job has a JobStatus, and returns the ad that blahpd makes of it.
func (b *blahp) await(id string, status int) (ad string) {
	b.t.Helper()
	pool.Eventually(b.t, fmt.Sprint(id, " to have the status ", status), func() bool {
		_ = os.Remove(b.cache) // there may be none yet
		ad = b.call("BLAH_JOB_STATUS", id)
		return strings.HasPrefix(ad, strconv.Itoa(status)+" ")
	})
	return ad
}

func TestBlahp(t *testing.T) {
	p := pool.Start(t, pool.Options{GPUs: 2})
	b := startBlahp(t, p)
	script := p.WriteFile("job.sh", "#!/bin/sh\necho \"$GREETING $1 on $ROOST_GPU_UUIDS\"\nexit 3\n")
	if err := os.Chmod(script, 0o755); err != nil {
		t.Fatal(err)
	}

	id := b.call("BLAH_JOB_SUBMIT", fmt.Sprintf(`[GridType="condor";Cmd=%q;Args="world";Env="GREETING=hello";Iwd=%q;Out=%q;Err="/dev/null";`+
		`RequestMemory=256;GPUNumber=1;GPUModel=%q;BatchRuntime=3600]`, script, p.Dir, p.Path("job.out"), p.Status().Nodes[0].GPUs[0].Model))
	if id != "condor/1//" {
		t.Fatalf("the job is %q", id)
	}
	if ad := b.await(id, 4); !strings.Contains(ad, "ExitCode=3") {
		t.Errorf("the job ended as %s", ad)
	}
	job := p.Job("1.0")
	if got := p.ReadFile("job.out"); job.MemoryMiB != 256 || got != "hello world on "+job.Placements[0].GPUUUIDs[0]+"\n" {
		t.Errorf("%+v wrote %q", job, got)
	}
	// It was left in the queue, which is how a cancel can clear it away.
	b.call("BLAH_JOB_CANCEL", id)

	id = b.call("BLAH_JOB_SUBMIT", fmt.Sprintf(`[GridType="condor";Cmd="/bin/sleep";Args="600";Iwd=%q]`, p.Dir))
	b.await(id, 2)
	b.call("BLAH_JOB_HOLD", id)
	b.await(id, 5)
	b.call("BLAH_JOB_RESUME", id)
	b.await(id, 2)
	b.call("BLAH_JOB_CANCEL", id)
	p.Await("2.0", "removed")
	b.await(id, 3) // from condor_history
}
