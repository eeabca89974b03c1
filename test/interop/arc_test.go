//go:build interop

package interop

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

// arc runs NorduGrid's commands.
type arc struct {
	*gridClient
	// prefix is the command that they run under, and submitFlags go to arcsub.
	prefix, submitFlags []string
}

func (a *arc) try(args ...string) pool.Result {
	a.t.Helper()
	command := slices.Concat(a.prefix, []string{
		"env", "-C", a.inside, "HOME=" + a.inside, "X509_CERT_DIR=" + a.inside + "/certificates", "BEARER_TOKEN_FILE=" + a.inside + "/token",
		"X509_USER_CERT=" + a.inside + "/usercert.pem", "X509_USER_KEY=" + a.inside + "/userkey.pem", "X509_USER_PROXY=" + a.inside + "/proxy",
	}, args)
	return a.Spawn(command[0], command[1:]...).Wait()
}

func (a *arc) run(args ...string) pool.Result {
	a.t.Helper()
	return a.try(args...).Exits(0)
}

func (a *arc) trySubmit(xrsl string, flags ...string) pool.Result {
	a.t.Helper()
	a.write("job.xrsl", xrsl, 0o644)
	return a.try(slices.Concat([]string{"arcsub", "-C", a.url()}, a.submitFlags, flags, []string{"job.xrsl"})...)
}

func (a *arc) submit(xrsl string, flags ...string) string {
	a.t.Helper()
	words := strings.Fields(a.trySubmit(xrsl, flags...).Exits(0).Says("Job submitted").Stdout)
	return words[len(words)-1]
}

func (a *arc) await(job, state string) {
	a.t.Helper()
	pool.Eventually(a.t, job+" to be "+state, func() bool { return strings.Contains(a.try("arcstat", job).Stdout, "State: "+state) })
}

// TestArcsub uses the client that Debian has on the PATH, which in Debian 12 is ARC 6.
func TestArcsub(t *testing.T) {
	t.Parallel()
	installed(t, "arcsub")
	a := &arc{gridClient: newGridClient(t, "/")}
	if strings.Contains(a.run("arcsub", "--version").Stdout, "version 6.") {
		a.submitFlags = []string{"-T", "arcrest", "-Q", "arcrest"}
		a.makeProxy()
	}
	a.lifeOfJobs()
}

func TestArc7(t *testing.T) {
	t.Parallel()
	root := trixie(t)
	a := &arc{gridClient: newGridClient(t, root), prefix: []string{"chroot", root}}
	a.run("arcsub", "--version").Says("version 7.")
	a.lifeOfJobs()
}

// makeProxy gives ARC 6 what it will not start without, though it logs in with the token.
func (a *arc) makeProxy() {
	authority, err := tls.LoadX509KeyPair(a.File("authority.key"), a.File("authority.key"))
	a.check(err)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	a.check(err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: "user1"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 2),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
	}, authority.Leaf, key.Public(), authority.PrivateKey)
	a.check(err)
	a.write("usercert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), 0o644)
	a.write("userkey.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})), 0o400)
	a.run("arcproxy")
}

func (a *arc) lifeOfJobs() {
	t := a.t
	whole := a.submit(`&(executable="run.sh")(arguments="one" "two words")(jobname="whole")(queue="gpu")(walltime="10 minutes")
		(count=2)(memory=100)(disk=50)(runtimeenvironment="ENV/GPU" "2")(runtimeenvironment>="APPS/HELLO-1.0")
		(stdout="out.txt")(stderr="logs/err.txt")(gmlog="gm")
		(inputfiles=("in.txt" "")("big.bin" ""))(outputfiles=("result.txt" "")("plots/" ""))`)
	a.await(whole, "Finished")
	printed := a.ranAsAsked("1", 2, "hello")
	if job := a.Job("1"); job.Name != "whole" || job.CPUs != 2 || job.MemoryMiB != 200 || job.TimeLimitS != 600 {
		t.Errorf("the job did not get what it asked for: %+v", job)
	}
	a.run("arcstat", "-l", whole).Says("Exit Code: 0", "Queue: gpu", "Owner: pilot-1")
	a.run("arccat", "-l", whole).Says("queued as job 1.0")
	a.run("arcget", "-D", "fetched", whole)
	fetched := filepath.Join("fetched", path.Base(whole))
	for name, want := range map[string]string{
		"out.txt": printed, "logs/err.txt": "complaint\n", "result.txt": "SOME INPUT\n", "plots/deep/é 5%41 #1;a:b<&.bin": a.big, "plots/empty": "",
	} {
		a.holds(filepath.Join(fetched, name), want)
	}
	if _, err := os.Stat(filepath.Join(a.dir, fetched, "big.bin")); err == nil {
		t.Error("arcget fetched an input")
	}

	// This one has its GPU from the queue, and is killed.
	long := a.submit(`&(executable="/bin/sh")(arguments="-c" "echo on $CUDA_VISIBLE_DEVICES; exec sleep 600")(queue="gpu")(stdout="out.txt")`)
	a.await(long, "Running")
	pool.Eventually(t, "arccat to show the output so far", func() bool { return strings.Contains(a.try("arccat", long).Stdout, "on 0\n") })
	a.run("arckill", "--keep", long)
	a.await(long, "Killed")
	a.Await("2", "removed")
	a.run("arcclean", long)

	failing := a.submit(`&(executable="/bin/sh")(arguments="-c" "test -e tried || { touch tried; exit 3; }")(queue="cpu")`)
	a.await(failing, "Failed")
	a.run("arcstat", "-l", failing).Says("Exit Code: 3")
	a.run("arcresume", failing)
	pool.Eventually(t, "the job to run again", func() bool { return a.Try("show", "4").Code == 0 })
	a.Await("4", "completed")
	a.run("arcclean", "--force", failing)
	a.awaitClean()

	a.trySubmit(`&(executable="/bin/true")(queue="cpu")(runtimeenvironment="ENV/GPU" "1")`, "-d", "VERBOSE").Exits(1).Says("the queue cpu allows 0")
	a.trySubmit(`&(executable="/bin/true")(inputfiles=("in" "`+a.Issuer.URL+`/in"))`, "-d", "VERBOSE").Exits(1).Says("moves no data to or from URLs")
	a.write("token", a.Issuer.Token("pilot-1", map[string]any{"aud": "https://other.example.org"}), 0o600)
	a.trySubmit(`&(executable="/bin/true")`).Exits(1)
	if jobs := append(a.Jobs("q"), a.Jobs("history")...); len(jobs) != 4 {
		t.Errorf("the pool has had %d jobs, want 4: %+v", len(jobs), jobs)
	}
}
