package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// devNull is spelt out because an empty stdout would ask Roost to keep the output, which
// HTCondor discards.
const devNull = "/dev/null"

// job is one job while its keywords are applied.
type job struct {
	*parser
	terms  terms
	launch *roostv1.Launch
	hold   bool

	source            *macro // of the keyword being applied
	executable        string
	executableInPlace bool
	arguments         []string
}

func (p *parser) buildJob() (*job, error) {
	p.parallel = false
	j := &job{
		parser: p,
		terms:  terms{cpus: 1},
		launch: &roostv1.Launch{Dir: p.Dir, Stdin: devNull, Stdout: devNull, Stderr: devNull},
	}
	for i, k := range keywords {
		if j.source = p.setting(i); j.source == nil {
			continue
		}
		value, err := p.value(j.source)
		if err != nil {
			return nil, err
		}
		if value == "" {
			continue
		}
		if err := k.apply(j, value); err != nil {
			return nil, atLine(j.source.line, fmt.Errorf("%s: %w", j.source.shown(), err))
		}
	}
	if j.executable == "" {
		return nil, errors.New(`no executable is set; put "executable = PROGRAM" before the queue statement`)
	}
	j.launch.Command = append(append(make([]string, 0, 1+len(j.arguments)), j.executable), j.arguments...)
	size := totalLength(j.launch.Command) + totalLength(j.launch.Env)
	if size > limits.LaunchBytes {
		return nil, fmt.Errorf("a job's arguments and environment may have at most %d MiB", limits.LaunchBytes>>20)
	}
	if err := p.budget.spendOnFile(size + stepCost*len(p.attributes)); err != nil {
		return nil, err
	}
	return j, j.setAttributes()
}

func totalLength(words []string) (n int) {
	for _, word := range words {
		n += len(word) + 1
	}
	return n
}

func (j *job) setAttributes() error {
	if len(j.attributes) == 0 {
		return nil
	}
	j.launch.Attributes = make(map[string]string, len(j.attributes))
	size := 0
	for _, m := range j.attributes {
		if m.line == wholeFile {
			continue // the variable of an earlier queue statement
		}
		value, err := j.value(m)
		if err != nil {
			return err
		}
		if size += len(value); size > limits.LaunchBytes {
			return atLine(m.line, fmt.Errorf("a job's attributes may have at most %d MiB", limits.LaunchBytes>>20))
		}
		j.launch.Attributes[m.name[len(attributePrefix):]] = cmp.Or(value, "undefined")
	}
	return nil
}

// cannotRun refuses a job that would run in the wrong surroundings. A dry run runs nothing.
func (j *job) cannotRun(what, advice string) error {
	err := unsupported(what, advice)
	if !j.DryRun {
		return err
	}
	j.warnOnce(j.source.key, j.source.line, j.source.shown()+": "+err.Error())
	return nil
}

func (j *job) setUniverse(value string) error {
	switch name := strings.ToLower(value); name {
	case "vanilla":
		return nil
	case "container", "docker", "grid", "java", "local", "parallel", "scheduler", "standard", "vm", "mpi", "globus":
		j.parallel = name == "parallel"
		return j.cannotRun("the "+name+" universe", "only vanilla jobs can be submitted")
	}
	return fmt.Errorf("%s is not a universe; Roost runs vanilla jobs", quote(value))
}

func (j *job) setImage(string) error {
	return j.cannotRun("container images", "start the container from the executable")
}

func setPath(field *string, value string) error {
	if len(value) > limits.PathBytes {
		return fmt.Errorf("the path is longer than %d bytes", limits.PathBytes)
	}
	*field = value
	return nil
}

func (j *job) setDir(value string) error {
	return setPath(&j.launch.Dir, absolute(j.Dir, value))
}

func (j *job) setTransferExecutable(value string) error {
	transfer, err := j.boolean(value)
	j.executableInPlace = !transfer
	return err
}

func (j *job) setExecutable(value string) error {
	if j.executableInPlace { // HTCondor then looks for it where the job runs
		return setPath(&j.executable, absolute(j.launch.Dir, value))
	}
	return setPath(&j.executable, absolute(j.Dir, value))
}

func (j *job) setArguments(value string) (err error) {
	if strings.Contains(value, "\u00a0") { // it comes with text copied from a web page
		j.warnOnce("no-break space", j.source.line, j.source.name+" holds a no-break space, which does not separate arguments")
	}
	if j.arguments, err = splitArguments(value); err != nil {
		return err
	}
	return checkLengths(j.arguments)
}

func (j *job) setShell(value string) error {
	if j.executable != "" || len(j.arguments) > 0 {
		j.warnOnce("shell", j.source.line, "shell takes the place of executable and arguments, which are ignored")
	}
	j.executable, j.arguments = "/bin/sh", []string{"-c", value}
	return checkLengths(j.arguments)
}

func (j *job) setGetenv(value string) (err error) {
	all, ok := parseBoolean(value)
	if j.launch.Getenv = all; !ok {
		j.launch.Env, err = j.inherited(value)
	}
	return err
}

func (j *job) setEnvironment(value string) error {
	entries, err := splitEnvironment(value)
	j.launch.Env = mergeEnvironments(j.launch.Env, entries)
	return err
}

func (j *job) setLog(value string) error {
	if value != devNull {
		j.warnOnce("log", j.source.line, "log: no event log is written; follow the jobs with roost q and roost wait")
	}
	return setPath(&j.launch.Log, value)
}

// isUndefined reports the one expression that needs no evaluator: it leaves the default.
func isUndefined(value string) bool { return strings.EqualFold(value, "undefined") }

func (j *job) setCount(field *uint32, value string, highest int64) error {
	if isUndefined(value) {
		return nil
	}
	n, err := j.integer(value, 0, highest)
	*field = uint32(n)
	return err
}

func (j *job) setSize(field *uint64, value string, unit float64) (err error) {
	if !isUndefined(value) {
		*field, err = j.size(value, unit)
	}
	return err
}

func (j *job) setCPUs(value string) error {
	err := j.setCount(&j.terms.cpus, value, math.MaxInt32)
	j.terms.cpus = max(j.terms.cpus, 1)
	return err
}

func (j *job) setGPUs(value string) error { return j.setCount(&j.terms.gpus, value, math.MaxInt32) }
func (j *job) setRetries(value string) error {
	return j.setCount(&j.terms.retries, value, limits.Retries)
}
func (j *job) setMemory(value string) error { return j.setSize(&j.terms.memoryMiB, value, mib) }
func (j *job) setDisk(value string) error   { return j.setSize(&j.terms.diskKiB, value, kib) }

func (j *job) setName(value string) error {
	if j.terms.name = unquote(value); len(j.terms.name) > limits.NameBytes {
		return fmt.Errorf("the name is longer than %d bytes", limits.NameBytes)
	}
	return nil
}

func (j *job) setPriority(value string) error {
	n, err := j.integer(value, math.MinInt32, math.MaxInt32)
	j.terms.ownPriority = int32(n)
	return err
}

func (j *job) setHold(value string) (err error) {
	j.hold, err = j.boolean(value)
	return err
}

func (j *job) setStopSignal(value string) error {
	const highestSignal = 64
	name := "SIG" + strings.TrimPrefix(strings.ToUpper(unquote(value)), "SIG")
	n := int64(unix.SignalNum(name))
	if n == 0 {
		var err error
		if n, err = j.integer(value, 1, highestSignal); err != nil {
			return fmt.Errorf("%s is not a signal; give a name such as SIGINT, or a number", quote(value))
		}
	}
	j.terms.stopSignal = uint32(n)
	return nil
}

// limitTime keeps the shorter limit, since each keyword that sets one would end the job.
func (j *job) limitTime(value string) error {
	if isUndefined(value) {
		return nil
	}
	seconds, err := j.integer(value, 1, int64(limits.Duration/time.Second))
	if limit := time.Duration(seconds) * time.Second; j.terms.timeLimit == 0 || limit < j.terms.timeLimit {
		j.terms.timeLimit = limit
	}
	return err
}

func (j *job) setNotBefore(value string) (err error) {
	j.terms.notBefore, err = j.integer(value, 0, j.now.Add(limits.Duration).Unix())
	return err
}
