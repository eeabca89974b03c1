package condor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestQueueViews(t *testing.T) {
	p, s := start(t, pool.Options{GPUs: 2})
	const banner = "\n\nBANNER\n"
	totals := func(query, all string) string {
		return "Total for query: " + query + ", 0 suspended \nTotal for all users: " + all + ", 0 suspended\n\n"
	}
	const none = "0 jobs; 0 completed, 0 removed, 0 idle, 0 running, 0 held"
	s.prints("condor_q", banner+"OWNER BATCH_NAME      SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS\n\n"+totals(none, none))

	s.submit(sleeper + "request_gpus = 1\nqueue 3\n")
	s.submit(onHold + "batch_name = sweep\npriority = 7\nqueue 2\n")
	s.submit(onHold + "batch_name = sweep\nqueue\n")
	s.run("condor_rm 2.0")
	p.Await("1.1", "running")
	const all = "5 jobs; 0 completed, 0 removed, 1 idle, 2 running, 2 held"
	owner, width := fmt.Sprintf("%-14s", s.Name), max(len(s.Name), 8)
	s.prints("condor_q", banner+fmt.Sprintf(`%-[1]*[2]s BATCH_NAME    SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS
%-[1]*[3]s ID: 1       MM/DD hh:mm      _      2      1      _      3 1.0-2
%-[1]*[3]s sweep       MM/DD hh:mm      1      _      _      2      3 2.1 ... 3.0

`, width, "OWNER", s.Name)+totals(all, all))
	s.run("condor_q 1").Omits("HOLD").Says("Total for query: 3 jobs;", "Total for all users: 5 jobs;")
	s.run("condor_q -limit 4").Says("Total for query: 4 jobs; 0 completed, 0 removed, 1 idle, 2 running, 1 held")
	s.prints("condor_q -total", banner+totals(all, all))

	s.prints("condor_q -nobatch", banner+strings.ReplaceAll(` ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD
   1.0   * MM/DD hh:mm   0+00:mm:ss R  0    0.0 sleep 600
   1.1   * MM/DD hh:mm   0+00:mm:ss R  0    0.0 sleep 600
   1.2   * MM/DD hh:mm   0+00:mm:ss I  0    0.0 sleep 600
   2.1   * MM/DD hh:mm   0+00:mm:ss H  7    0.0 echo hi there
   3.0   * MM/DD hh:mm   0+00:mm:ss H  0    0.0 echo hi there

`, "*", owner)+totals(all, all))
	s.prints("condor_q -run 1.1 1.2", banner+" ID      OWNER            SUBMITTED     RUN_TIME HOST(S)\n   1.1   "+owner+
		" MM/DD hh:mm   0+00:mm:ss slot1@"+p.Status().Nodes[0].Name+"\n")
	s.prints("condor_q -idle", banner+" ID      OWNER          UNIVERSE  CPUS MEMORY STARTS LAST_HOST\n   1.2   "+owner+
		" Vanilla      1      0      0 undefined\n")
	s.run("condor_hold -reason 'for the night' 1.2")
	s.run("condor_q --hold 1").Says("HELD_SINCE  HOLD_REASON\n   1.2 ", "held by "+s.Name+": for the night\n").Omits("1.0")

	s.run("condor_release 1.2")
	var why struct{ Reason string }
	p.JSON(&why, "why", "1.2")
	s.run("condor_q -analyze 1.2").Says("001.002:  Job is idle.\n\n" + why.Reason + "\n")
}

func TestQueueChoosesJobs(t *testing.T) {
	p, s := start(t, pool.Options{})
	s.submit(onHold + "+Tag = \"t$(Process)\"\nqueue 3\n")
	s.submit(onHold + "queue 2\n")
	for arguments, want := range map[string]string{
		"":                    "1.0 1.1 1.2 2.0 2.1",
		"2 1.1 99 1.7":        "1.1 2.0 2.1",
		"2.":                  "2.0 2.1",
		"no-such-user":        "",
		"no-such-user 1.2":    "1.2",
		s.Name + "@domain 99": "1.0 1.1 1.2 2.0 2.1",
		"-limit 2":            "1.0 1.1",
		"-limit 0":            "",
		"-run":                "",
		`-c 'Tag == "T1"'`:    "1.1",
		"2 -const ProcId==1":  "2.1",
		"-constraint ProcId==0 --constraint 'Tag =?= undefined'": "2.0",
		"-global -name localhost -pool " + p.Addr() + " 2.0":     "2.0",
	} {
		if got := strings.Fields(s.run("condor_q " + arguments + ` -format %d. ClusterId -format '%d\n' ProcId`).Stdout); strings.Join(got, " ") != want {
			t.Errorf("condor_q %s lists %v, want %s", arguments, got, want)
		}
	}
	s.refuses("condor_q -name schedd.elsewhere.invalid", "neither this machine nor")
}

func TestQueueFormats(t *testing.T) {
	_, s := start(t, pool.Options{})
	s.submit(onHold + "+Foo = \"a b\"\n+Bar = 1 + 2\n+L = {1, \"x\"}\n+R = 2.5\nqueue 2\n")
	for arguments, want := range map[string]string{
		"-af:jr JobStatus Foo Bar":                       "1.0 5 \"a b\" 1 + 2\n1.1 5 \"a b\" 1 + 2\n",
		"1.0 -af Foo Nope 1/0 R*2":                       "a b undefined error 5.0\n",
		"1.0 -af:lrng Foo Bar":                           "\nFoo = \"a b\"\nBar = 1 + 2\n",
		"1.0 -af:jh Foo Bar":                             " ID      Foo Bar\n   1.0   a b 3  \n",
		"1.0 -af:jl Foo":                                 "ID = 1.0 Foo = a b\n",
		"1.0 -autoformat:V, Foo Bar":                     "\"a b\", 3\n",
		"1.0 -af:t Foo Bar":                              "a b\t3\n",
		"99 -af:h Owner":                                 "Owner\n",
		"99 -af:jr JobStatus":                            "",
		"99 -json":                                       "",
		"-long -limit 5 -attributes ProcId,foo,Nope,Bar": "Bar = 1 + 2\nFoo = \"a b\"\nProcId = 0\n\nBar = 1 + 2\nFoo = \"a b\"\nProcId = 1\n\n",
		"-json -attributes ProcId":                       "[\n{\n  \"ProcId\": 0\n}\n,\n{\n  \"ProcId\": 1\n}\n]\n",
		"1.0 -long:jsonl -attributes Bar,L,R":            `{"Bar": "\/Expr(1 + 2)\/","L": [1,"x"],"R": 2.5}` + "\n",
		"1.0 -xml -attributes Bar,L": "<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n<c>\n" +
			"    <a n=\"Bar\"><e>1 + 2</e></a>\n    <a n=\"L\"><l><i>1</i><s>x</s></l></a>\n</c>\n</classads>\n",
		// As blahp asks.
		`1.0 -format %d ClusterId -format , ALWAYS -format %f RemoteUserCpu -format , ALWAYS -format %d ExitBySignal -format , ALWAYS ` +
			`-format %d ExitCode -format '\n' ALWAYS`: "1,0.000000,0,\n",
	} {
		s.prints("condor_q "+arguments, want)
	}
	var whole []map[string]any
	s.run("condor_q -json").Decode(&whole)
	if len(whole) != 2 || whole[1]["Cmd"] != "/bin/echo" || whole[1]["Arguments"] != "hi there" || whole[1]["Iwd"] != s.Dir {
		t.Errorf("the ads are %v", whole)
	}
}

func TestTextForgesNoRow(t *testing.T) {
	p, s := start(t, pool.Options{})
	p.Submit("--hold", "--", "echo", "a\n9.0 4\x1b[2J")
	for _, flags := range []string{"-nobatch", "-af Arguments", "-af:r Arguments", "-format %s Arguments", "-long", "-long:new", "-json", "-xml"} {
		s.run("condor_q "+flags).Says(`a\n9.0 4`).Omits("\x1b", "\n9.0")
	}
}

func TestUsersSeeAndChangeTheirOwn(t *testing.T) {
	p, admin := start(t, pool.Options{})
	one, other := open(t, p, p.As("nobody")), open(t, p, p.As("daemon"))
	one.submit(onHold + "queue\n")
	other.submit(onHold + "+Secret = 1\nqueue\n")

	one.prints("condor_q -af Owner", "nobody\n")
	one.run("condor_q").Says("Total for nobody: 1 jobs;", "Total for all users: 2 jobs;")
	one.prints("condor_q -allusers -af Owner Cmd Secret", "nobody /bin/echo undefined\ndaemon undefined undefined\n")
	one.run("condor_q -nobatch daemon").Says("   2.0   daemon ").Omits("hi there")
	admin.prints("condor_q -af Owner", "nobody\ndaemon\n")
	admin.prints("condor_status -submitters -af 'splitUserName(Name)[0]' HeldJobs", "daemon 1\nnobody 1\n")

	one.refuses("condor_rm 2.0", "permission denied")
	one.refuses("condor_rm daemon", "permission denied")
	one.prints("condor_rm -all", "All jobs have been marked for removal\n")
	one.refuses("condor_rm -constraint true", "Couldn't find/remove all jobs matching constraint (true)")
	one.submit(onHold + "queue\n")
	one.run("condor_rm 2.0 3.0").Says("Job 2.0 not marked for removal: permission denied", "Job 3.0 marked for removal\n")
	admin.prints("condor_q -af Owner", "daemon\n")
	admin.run("condor_rm -all")
	admin.prints("condor_q -af Owner", "")
}
