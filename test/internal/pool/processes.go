package pool

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Process is a live process of a pool.
type Process struct {
	Pid     int
	Command string
}

// Processes returns the pool's daemon, starter, jobs and commands: every process whose arguments,
// environment or working directory lie in the pool's directory.
func (p *Pool) Processes() []Process {
	p.t.Helper()
	entries, err := os.ReadDir("/proc")
	p.check(err)
	var found []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		// What cannot be read has exited, or is another user's.
		arguments, _ := os.ReadFile(procFile(pid, "cmdline"))
		environment, _ := os.ReadFile(procFile(pid, "environ"))
		dir, _ := os.Readlink(procFile(pid, "cwd"))
		if strings.Contains(string(arguments)+string(environment)+dir, p.Root+"/") && Alive(pid) {
			found = append(found, Process{pid, strings.ReplaceAll(string(arguments), "\x00", " ")})
		}
	}
	return found
}

// StarterPid returns the id of the process that is the parent of the pool's jobs.
func (p *Pool) StarterPid() int {
	p.t.Helper()
	for _, process := range p.Processes() {
		if name, _ := os.ReadFile(procFile(process.Pid, "comm")); string(name) == "roost-starter\n" && strings.Contains(process.Command, p.State+"/") {
			return process.Pid
		}
	}
	p.t.Fatal("the pool has no starter")
	return 0
}

// Alive reports whether a process has a thread left. A zombie has none, though in a container
// nothing may ever reap it.
func Alive(pid int) bool {
	status, err := os.ReadFile(procFile(pid, "status"))
	zombie := bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
	return err == nil && !zombie
}

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }
