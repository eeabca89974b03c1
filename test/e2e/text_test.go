package e2e

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	const name = "\x1b[2J\xff\r\n9.0 root"
	args := []string{"", "two words", "$(touch pwned)", "`touch pwned`; *", "\xff\xfe", "\x1b]0;title\a", "a\nb", "{proc} $(Process) %s", "--json"}
	id := p.WithEnv("ODD=\xff\x1b[1m").Submit(append([]string{
		"--name", name, "--output", "out\xff $(x)", "--hold", "--", "sh", "-c", `printf '%s|' "$@" "$ODD"`, "sh",
	}, args...)...)
	missing := p.Submit("--", "./\x1b[31m\xff")
	listed := []pool.Result{p.Run("q"), p.Run("__complete", "release", "")}
	p.Kill() // the text must also survive the disk
	p.Up()
	p.Run("release", id)
	p.Run("wait", id)
	equal(t, "what the job was given", p.ReadFile("out\xff $(x)"), strings.Join(args, "|")+"|\xff\x1b[1m|")

	listed = append(listed, p.Try("wait", missing).Exits(125), p.Run("history").Says(`\x1b[2J`), p.Run("show", "--env", id, missing), p.Run("why", missing), p.Run("events"))
	for _, got := range listed {
		if got.Omits("\x1b", "\a", "\r", "\n9.0"); !utf8.ValidString(got.Stdout + got.Stderr) {
			t.Errorf("not UTF-8: %v", got)
		}
	}
	equal(t, "the name in JSON", p.Job(id).Name, strings.ToValidUTF8(name, "\uFFFD"))
	equal(t, "escapes in the log", strings.Count(p.Log(), "\x1b"), 0)
}

func TestAVeryLongCommandLine(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{})
	command := []string{"printf", "%s"}
	for i := range 15 {
		command = append(command, strings.Repeat(string(rune('a'+i)), 100_000))
	}
	id := p.Submit(append([]string{"--hold", "--"}, command...)...)
	if n := len(p.Run("q").Stdout); n > 2000 {
		t.Errorf("q prints %d bytes for one job", n)
	}
	p.Run("release", id)
	equal(t, "the command is stored whole", slices.Equal(p.Await(id, "completed").Command, command), true)
	equal(t, "the job got it whole", p.Run("logs", id).Stdout == strings.Join(command[2:], ""), true)
}
