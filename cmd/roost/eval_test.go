package main

import (
	"testing"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestEval(t *testing.T) {
	workspace(t)
	for line, want := range map[string]string{
		"eval 1+2 --json":                        `{"type":"integer","value":3}`,
		"--json eval -7/2":                       `{"type":"integer","value":-3}`,
		"eval --json {a,1.5,nope} --my=[a=true]": `{"type":"list","value":[true,1.5,null]}`,
		"eval --json 1/0":                        `{"type":"error","value":null}`,
		"eval --my a=b+1 --target [b=2] -- -a":   "-3",
		`eval "\033[2J"`:                         `"\033[2J"`,
	} {
		expect(t, line, outcome{stdout: want + "\n"})
	}
	expectMention(t, "eval 1+", 1, "expected a value", "position 3")
	expectMention(t, "eval 1 --my [a]", 1, "--my", `expected "="`)
	expectMention(t, "eval flor(1)", 0, `no function "flor"`)
	expectMention(t, "eval a --my a=a", 0, "refers to itself")
	expectMention(t, "eval 1 + 2", 2, "one expression")
	expectMention(t, "eval 1 --my", 2, "--my")
	expectMention(t, "eval 1 --my a=1 --job 1", 2, "either")
}

func TestEvalAgainstANode(t *testing.T) {
	newCannedPool(t, &roostv1.GetStatusResponse{Nodes: []*roostv1.Node{{Machine: &roostv1.Machine{Name: "a", Cpus: 8}, CpusUsed: 3}}})
	expect(t, "eval TARGET.Cpus --node a", outcome{stdout: "5\n"})
	expectMention(t, "eval 1 --node b", 1, `no node "b"`)
}
