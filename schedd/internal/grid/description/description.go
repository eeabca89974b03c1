// Package description reads what grid clients say of a job, in either of ARC's languages: ADL, which
// is XML, and xRSL. It knows nothing of the site.
//
// What would change a job's result, and is not offered, is refused. Whatever else is not understood
// is listed in Job.Ignored.
package description

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/staging"
)

const (
	// MaxBytes bounds a text, and maxJobs the jobs in it.
	MaxBytes = 256 << 10
	maxJobs  = 100
	// Everything stands among the outputs for the whole sandbox.
	Everything = "."
	// Null is the one path outside the sandbox that a standard stream may have.
	Null = "/dev/null"

	maxDepth = 32
	// nameBytes is the longest name of a file on Linux.
	nameBytes = 255
	// maxSlots keeps a slot's memory times the slots from overflowing.
	maxSlots  = limits.NodeCPUs
	maxAmount = 1 << 46
)

// Job is one job. Zero means that it did not say. Paths are clean, and lie within its sandbox.
type Job struct {
	Name string
	// Command's program may also be absolute.
	Command []string
	// Env holds NAME=VALUE entries.
	Env                   []string
	Stdin, Stdout, Stderr string
	// LogDir is where it wants the service's log of it.
	LogDir string
	// Inputs are what the client will upload, and Outputs the files and directories that it will fetch.
	Inputs  []Input
	Outputs []string

	Queue    string
	Runtimes []Runtime
	// CUDA is set if it needs a GPU, without saying how many.
	CUDA  bool
	Slots int64
	// MemoryBytes is for all the slots together.
	MemoryBytes, DiskBytes int64
	// TimeLimit is its wall time, or else its CPU time shared among the slots.
	TimeLimit time.Duration
	// Priority is from 1 to 100.
	Priority  int64
	NotBefore time.Time
	// Keep is how long it wants its sandbox kept after it has ended.
	Keep        time.Duration
	SuccessCode int64

	// Ignored names what has no effect here.
	Ignored []string
}

// Input is a file that a job waits for.
type Input struct {
	Name       string `json:"name"`
	Executable bool   `json:"executable,omitempty"`
}

// Runtime is a runtime environment that a job asks for. Name includes any version: APPS/X-1.2.
type Runtime struct {
	Name     string
	Options  []string
	Optional bool
}

// Result is a job, or why it is refused.
type Result struct {
	Job *Job
	Err error
	// Text is the part of the request that describes it.
	Text string
}

// Parse reads one description or a list of them. Its error means that none could be told apart.
func Parse(text []byte) ([]Result, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the description is larger than the limit of %d KiB", MaxBytes>>10)
	}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	read := readXRSL
	switch {
	case len(text) == 0:
		return nil, errors.New("the description is empty")
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("the description is not UTF-8 text")
	case text[0] == '<':
		read = readADL
	case !strings.ContainsRune("&+(", rune(text[0])):
		return nil, errors.New("the description is neither ADL, which begins with <, nor xRSL, which begins with &")
	}
	drafts, err := read(string(text))
	switch {
	case err != nil:
		return nil, err
	case len(drafts) == 0 || len(drafts) > maxJobs:
		return nil, fmt.Errorf("the request describes %d jobs, and may describe from 1 to %d", len(drafts), maxJobs)
	}
	results := make([]Result, len(drafts))
	for i, d := range drafts {
		if d.finish(); d.err == nil {
			results[i].Job = &d.Job
		}
		results[i].Err, results[i].Text = d.err, d.text
	}
	return results, nil
}

// Local cleans a client's name for something in a sandbox, or refuses it.
func Local(name string) (string, error) {
	clean := path.Clean(name)
	tooLong := func(part string) bool { return len(part) > nameBytes }
	switch {
	case !staging.Downward(name):
		return "", fmt.Errorf("%.100q is not a name within the job's directory", name)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "", fmt.Errorf("the name %.100q is not printable text", name)
	case len(clean) > limits.PathBytes/2 || strings.Count(clean, "/") >= maxDepth || slices.ContainsFunc(strings.Split(clean, "/"), tooLong):
		return "", fmt.Errorf("the name %.100q is too long", name)
	}
	return clean, nil
}

// draft is a job as it is being read. It keeps its first fault, so that readers need not stop for one.
type draft struct {
	Job
	text         string
	err          error
	slotsPerHost int64
	// slotMemory is in bytes, and cpuTime is that of all slots.
	slotMemory int64
	cpuTime    time.Duration
}

func (d *draft) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

func (d *draft) unsupported(what string) { d.fail("this site does not offer %s", what) }

func (d *draft) ignore(what string) {
	const most = 20
	if what = fmt.Sprintf("%.60s", what); len(d.Ignored) < most && !slices.Contains(d.Ignored, what) {
		d.Ignored = append(d.Ignored, what)
	}
}

func (d *draft) number(what, text string, least, most int64) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n < least || n > most {
		d.fail("%s is %.40q, not a whole number from %d to %d", what, text, least, most)
		return 0
	}
	return n
}

func (d *draft) variable(name, value string) {
	if name == "" || strings.Contains(name, "=") {
		d.fail("%.60q is not the name of a variable", name)
	}
	d.Env = append(d.Env, name+"="+value)
}

// noURL refuses a file that the site would have to move. A file: URL is the client's own business.
func (d *draft) noURL(name, url, verb string) {
	if scheme, _, ok := strings.Cut(url, "://"); ok && !strings.EqualFold(scheme, "file") {
		d.fail("this site moves no data to or from URLs: leave out the URL of %.100q, and %s it with the client", name, verb)
	}
}

func (d *draft) local(name string) string {
	clean, err := Local(name)
	if err != nil {
		d.fail("%w", err)
	}
	return clean
}

func (d *draft) file(name string) string {
	if name = d.local(name); name == Everything {
		d.fail("the job's directory itself is named where a file must be")
	}
	return name
}

// finish checks what both languages have in common, and puts it in its plain form.
func (d *draft) finish() {
	if len(d.Command) == 0 || d.Command[0] == "" {
		d.fail("the job has no executable")
	} else if !path.IsAbs(d.Command[0]) {
		d.Command[0] = d.file(d.Command[0])
	}
	for _, stream := range []*string{&d.Stdin, &d.Stdout, &d.Stderr} {
		if *stream == Null {
			*stream = ""
		} else if *stream != "" {
			*stream = d.file(*stream)
		}
	}
	if d.LogDir != "" {
		d.LogDir = d.file(d.LogDir)
	}
	d.finishInputs()
	for i, name := range d.Outputs {
		if strings.HasPrefix(name, "@") {
			d.unsupported("lists of outputs that the job writes (@FILE): name a directory of outputs")
		}
		if d.Outputs[i] = Everything; name != "/" {
			d.Outputs[i] = d.local(name)
		}
	}
	slices.Sort(d.Outputs)
	d.Outputs = slices.Compact(d.Outputs)

	if d.Slots = max(d.Slots, 1); d.slotsPerHost > 0 && d.slotsPerHost < d.Slots {
		d.unsupported("slots on several hosts to one job")
	}
	d.MemoryBytes += d.slotMemory * d.Slots
	if d.TimeLimit == 0 && d.cpuTime > 0 {
		d.TimeLimit = max(d.cpuTime/time.Duration(d.Slots), time.Second)
	}
}

// finishInputs merges repeats, and makes the program executable.
func (d *draft) finishInputs() {
	executable := map[string]bool{}
	for _, in := range d.Inputs {
		name := d.file(in.Name)
		executable[name] = executable[name] || in.Executable || d.err == nil && name == d.Command[0]
	}
	d.Inputs = nil
	if d.err != nil {
		return
	}
	for name, x := range executable {
		d.Inputs = append(d.Inputs, Input{name, x})
	}
	slices.SortFunc(d.Inputs, func(a, b Input) int { return strings.Compare(a.Name, b.Name) })
	for _, in := range d.Inputs {
		for dir := path.Dir(in.Name); dir != "."; dir = path.Dir(dir) {
			if _, taken := executable[dir]; taken {
				d.fail("%.100q is both an input file and the directory of another", dir)
			}
		}
	}
}
