package grid

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
	"github.com/roost-sched/roost/test/internal/site"
)

const quick = "&(executable=/bin/true)"

func TestTokensAndScopes(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{Issuer: "map: [{subject: banned, deny: true}, {group: /lab, account: ACCOUNT}]"})
	lab := claims{"wlcg.groups": []string{"/lab"}}
	c := as(t, s, "s1", lab)
	c.do("GET", "/info", "", "Authorization: ").is(401, "needs a bearer token")
	c.do("GET", "/jobs", "", "Authorization: Bearer "+c.token[:len(c.token)-4]+"AAAA").is(401, "signature")
	as(t, s, "s1", lab, claims{"exp": time.Now().Unix() - 1}).do("GET", "/jobs", "").is(401, "expired")
	as(t, s, "s1", lab, claims{"aud": "elsewhere"}).do("GET", "/jobs", "").is(401, "another audience")
	as(t, s, "s1", lab, claims{"iss": s.Issuer.URL + "/other"}).do("GET", "/jobs", "").is(401, "does not trust")
	as(t, s, "s1").do("GET", "/jobs", "").is(403, "no account")
	as(t, s, "banned", lab).do("GET", "/jobs", "").is(403, "no account")
	as(t, s, "s1", lab, claims{"scope": "storage.read:/"}).do("GET", "/info", "").is(403, "lacks the scope")

	id := c.submit("&(executable=run)")
	all := "compute.create compute.read compute.modify compute.cancel"
	for scope, requests := range map[string][]string{
		"compute.create": {"POST /jobs?action=new"},
		"compute.modify": {"PUT /jobs/ID/session/run", "POST /jobs?action=restart"},
		"compute.cancel": {"POST /jobs?action=kill", "POST /jobs?action=clean"},
		"compute.read": {
			"GET /jobs", "POST /jobs?action=status", "POST /jobs?action=info", "POST /jobs?action=delegations",
			"GET /jobs/ID/session/run", "PROPFIND /jobs/ID/session", "GET /jobs/ID/diagnose/errors",
		},
	} {
		lacking := as(t, s, "s1", lab, claims{"scope": strings.Replace(all, scope, "", 1)})
		for _, request := range requests {
			method, path, _ := strings.Cut(strings.Replace(request, "ID", id, 1), " ")
			lacking.do(method, path, "").is(403, "lacks the scope "+scope)
		}
	}

	s.Issuer.AddKey()
	as(t, s, "s1", lab).await(id, "PREPARING")
	apply(s, site.Options{Issuer: "account: ACCOUNT, map: [{subject: s1, deny: true}]"})
	pool.Eventually(t, "the subject to be shut out", func() bool { return c.do("GET", "/jobs", "").code == 403 })
}

func TestSubjectsOfOneAccountAreKeptApart(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{})
	owner, other := as(t, s, "s1"), as(t, s, "s2")
	id := owner.submit(`&(executable=run)(inputfiles=(private ""))`)
	owner.put(id, "private", "for s1").is(200)

	other.do("GET", "/jobs", "").is(200, `{"job":[]}`)
	for _, action := range []string{"status", "info", "kill", "clean", "restart", "delegations"} {
		other.must(action, id, "404")
	}
	for _, request := range []string{"GET session/private", "PUT session/run", "PROPFIND session", "GET diagnose/description"} {
		method, path, _ := strings.Cut(request, " ")
		other.do(method, "/jobs/"+id+"/"+path, "").is(404, "there is no such job")
	}

	own := other.submit(script("ln -s ../"+id+" near; ln -s $PWD/../"+id+"/private far; mkfifo pipe", `(outputfiles=("/" ""))`))
	other.await(own, "FINISHED")
	other.get(own, "").is(200, `{"dir":[],"file":["out"]}`)
	for _, name := range []string{"near/private", "far", "pipe", "../../" + id + "/session/private"} {
		other.get(own, name).is(404)
	}
	other.get(own, "..%2F"+id+"%2Fprivate").is(400, "not a name within")
	other.must("clean", own, "202")
	awaitErased(t, s, own)
	owner.get(id, "private").is(200, "for s1")
	owner.await(id, "PREPARING")
}

func TestAccounts(t *testing.T) {
	t.Parallel()
	const mapped = "account: [nobody, daemon], map: [{subject: gone, account: no-such-user}, {subject: admin, account: bin}]"
	s, flags := site.New(t, site.Options{Issuer: mapped, Policy: "admins: [bin]"})
	s.As("daemon")
	s.As("bin")
	s.Up(flags...).Says("grid jobs cannot run as no-such-user")
	first, second := as(t, s, "s1"), as(t, s, "s2")
	id := first.submit(script("id -un", ""))
	second.refuses(quick, "403", "below 1000")
	s.Run("status").Says("grid jobs cannot run as daemon", "grid jobs cannot run as no-such-user")
	s.Down()
	s.Up("--allow-system-users")
	as(t, s, "gone").refuses(quick, "403", "no such user")
	as(t, s, "admin").refuses(quick, "403", "an admin of the pool")

	// Each subject has an account to itself for as long as it has a job, so not even its jobs see another's.
	first.await(id, "FINISHED")
	first.get(id, "out").is(200, "nobody")
	peek := second.submit(script("id -un; cat ../"+id+"/out; ls ..; cat ../../jobs/"+id+".json", ""))
	second.await(peek, "FAILED")
	if out := second.get(peek, "out").is(200, "daemon\n").body; strings.Count(out, "Permission denied") != 3 {
		t.Errorf("another subject's job printed %s", out)
	}
	third := as(t, s, "s3")
	third.refuses(quick, "503", "in use by other subjects")
	first.must("clean", id, "202")
	pool.Eventually(t, "the account to be free", func() bool { return third.offer(quick).Code == "201" })

	s.Run("policy", "apply", s.WriteFile("typo.yaml", s.Policy(site.Options{Issuer: "account: nobdy"}))).Says("cannot run as nobdy")
	s.Try("policy", "apply", s.WriteFile("root.yaml", s.Policy(site.Options{Issuer: "account: root"}))).Exits(1).Says("never run as root")
}

func TestADaemonThatIsNotRootServesItsOwnUser(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{Operator: "nobody", Issuer: "account: nobody, map: [{subject: s2, account: daemon}]"})
	c := as(t, s, "s1")
	c.await(c.submit(quick), "FINISHED")
	as(t, s, "s2").refuses(quick, "403", "only for its own user")
}

func TestNoUserCanClaimTheClass(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{})
	claim, err := proto.Marshal(&roostv1.Caller{Name: s.Account, Grid: true})
	check(t, err)
	_, err = roostv1.NewRoostServiceClient(s.Dial()).Submit(metadata.AppendToOutgoingContext(t.Context(), "roost-caller-bin", string(claim)),
		&roostv1.SubmitRequest{Specs: []*roostv1.JobSpec{{Launch: &roostv1.Launch{Command: []string{"true"}, Dir: "/"}}}})
	check(t, err)
	s.Run("show", "--json", "1").Says(`"class":"batch"`, `"owner":"`+s.Name+`"`)
}

func TestFilesThatAnAdminInstalls(t *testing.T) {
	t.Parallel()
	s := site.Start(t, site.Options{Issuer: "account: ACCOUNT, keys: lab.jwks"})
	c := as(t, s, "s1")
	c.do("GET", "/jobs", "").is(503, "cannot be had")
	s.Run("status").Says("lab.jwks: no such file")
	install(t, s.File("keys/lab.jwks"), s.Issuer.KeySet())
	if c.do("GET", "/jobs", "").is(200); s.Issuer.Asked.Load() != 0 {
		t.Error("an issuer with a key file was contacted")
	}

	// Any certificate will do to be told apart from the service's own.
	key, err := x509.MarshalPKCS8PrivateKey(s.Issuer.TLS.Certificates[0].PrivateKey)
	check(t, err)
	install(t, s.File("hostkey.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	install(t, s.File("hostcert.pem"), s.Issuer.Authority())
	pool.Eventually(t, "the new certificate to be served", func() bool {
		conn, err := tls.Dial("tcp", s.Address, &tls.Config{RootCAs: s.Issuer.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs, ServerName: "127.0.0.1"})
		return err == nil && conn.Close() == nil
	})
	s.Down()
	check(t, os.Remove(s.File("hostkey.pem")))
	s.TryUp().Exits(1).Says("cannot serve --grid", "hostkey.pem")
	s.Up("--grid", "none").Omits("Grid clients")
}
