package condor

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestBadUsageIsRefused(t *testing.T) {
	s := offline(t)
	for line, phrase := range map[string]string{
		"condor_q -bogus":                 "unrecognized argument -bogus",
		"condor_q -nobacth":               "did you mean -nobatch?",
		"condor_q -dag":                   "-dag is not supported: Roost has no DAGMan",
		"condor_q -af":                    "-af needs EXPR",
		"condor_q -af:x Owner":            `the modifier "x"`,
		"condor_q -format %d":             "-format needs FORMAT EXPR",
		"condor_q -format '%d %d' ProcId": "only one conversion",
		"condor_q -constraint a+":         `in the expression "a+"`,
		"condor_q -constraint 'nope(1)'":  "nope",
		"condor_q -limit many":            "not a whole number",
		"condor_q -long -af Owner":        "do not go with -long",
		"condor_q -hold -run":             "only one of",
		"condor_q -hold:x":                "nothing after a colon",
		"condor_q 1.x":                    "not a job id",
		"condor_status -master":           "-master is not supported",
		"condor_config_val -set A=1":      "policy file",
		"condor_config_val nope":          "Not defined: NOPE\n",
		// With no pool there must be no empty listing, which would say that the jobs are gone.
		"condor_q":       "roost up",
		"condor_history": "roost up",
		"ln -s condor-bin/condor_q condor_submit_dag && ./condor_submit_dag": "no condor_submit_dag",
	} {
		s.refuses(line, phrase)
	}
}

func TestVersionAndHelpNeedNoPool(t *testing.T) {
	s := offline(t)
	if got := s.run("condor_version").Stdout; !regexp.MustCompile(`^\$CondorVersion: \d+\.\d+\.\d+ .*Roost.* \$\n\$CondorPlatform: \S+ \$\n$`).MatchString(got) {
		t.Errorf("condor_version printed %q", got)
	}
	s.prints("condor_config_val BIN", s.Path("condor-bin")+"\n")
	links, err := os.ReadDir(s.Path("condor-bin"))
	if err != nil || len(links) != 10 {
		t.Fatalf("the links are %v, %v", links, err)
	}
	for _, link := range links {
		s.run(link.Name() + " -help").Says("Usage: " + link.Name())
	}
}

func TestLinksReplaceNothingElse(t *testing.T) {
	s := offline(t)
	s.run("mkdir taken moved && echo mine >taken/condor_rm && ln -s /old/roost moved/condor_q")
	s.Try("condor-links", "taken").Exits(1).Says("taken/condor_rm exists")
	if made, _ := filepath.Glob(s.Path("taken/*")); len(made) != 1 || s.ReadFile("taken/condor_rm") != "mine\n" {
		t.Errorf("the directory now has %v", made)
	}
	s.Run("condor-links", "moved")
	s.Run("condor-links", "moved")
	s.run("moved/condor_q -version").Says("Roost")
}
