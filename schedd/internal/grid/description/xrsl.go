package description

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
)

// readXRSL reads the xRSL that people write: times are in minutes, and the executable and stdin are
// inputs without being listed.
func readXRSL(text string) (drafts []*draft, err error) {
	p := &rsl{text: text}
	job := func() {
		p.peek()
		start := p.at
		p.variables = map[string]string{}
		p.take('&')
		if relations := p.conjunction(0); p.err == nil {
			drafts = append(drafts, interpret(text[start:p.at], relations))
		}
	}
	if !p.take('+') {
		job()
	} else {
		for p.take('(') {
			job()
			p.expect(')')
		}
	}
	if p.peek() != 0 {
		p.surprise(`"("`)
	}
	return drafts, p.err
}

// xrslDraft holds the attributes whose effect depends on others.
type xrslDraft struct {
	draft
	executable             string
	arguments, executables []string
	join                   bool
}

func interpret(text string, relations []relation) *draft {
	d := &xrslDraft{draft: draft{text: text}}
	for _, r := range relations {
		d.attribute(r)
	}
	d.Command = append([]string{d.executable}, d.arguments...)
	for _, name := range append(d.executables, d.executable) {
		if name != "" && !path.IsAbs(name) {
			d.Inputs = append(d.Inputs, Input{Name: name, Executable: true})
		}
	}
	if d.Stdin != "" && d.Stdin != Null {
		d.Inputs = append(d.Inputs, Input{Name: d.Stdin})
	}
	if d.join {
		if d.Stdout != "" && d.Stderr != "" && d.Stdout != d.Stderr {
			d.fail("join asks for one file, but stdout and stderr name two")
		}
		d.Stdout = cmp.Or(d.Stdout, d.Stderr)
		d.Stderr = d.Stdout
	}
	return &d.draft
}

func (d *xrslDraft) attribute(r relation) {
	const mib = 1 << 20
	texts := map[string]*string{
		"executable": &d.executable, "jobname": &d.Name, "queue": &d.Queue,
		"stdin": &d.Stdin, "stdout": &d.Stdout, "stderr": &d.Stderr, "gmlog": &d.LogDir,
	}
	if into := texts[r.attribute]; into != nil {
		*into = d.one(r)
		return
	}
	switch name := r.attribute; name {
	case "rslsubstitution", "delegationid":
	case "arguments":
		d.arguments = append(d.arguments, d.words(r, r.values)...)
	case "executables":
		d.executables = append(d.executables, d.words(r, r.values)...)
	case "join":
		d.join = d.yes(r)
	case "environment":
		for _, pair := range d.pairs(r) {
			d.variable(pair[0], pair[1])
		}
	case "inputfiles":
		for _, pair := range d.pairs(r) {
			d.Inputs = append(d.Inputs, Input{Name: pair[0]})
			d.noURL(pair[0], pair[1], "upload")
		}
	case "outputfiles":
		for _, pair := range d.pairs(r) {
			d.Outputs = append(d.Outputs, pair[0])
			d.noURL(pair[0], pair[1], "fetch")
		}
	case "runtimeenvironment":
		if words := d.words(r, r.values); len(words) == 0 {
			d.fail("runtimeenvironment names nothing")
		} else {
			d.Runtimes = append(d.Runtimes, Runtime{Name: words[0], Options: words[1:]})
		}
	case "count":
		d.Slots = d.number(name, d.one(r), 1, maxSlots)
	case "countpernode":
		d.slotsPerHost = d.number(name, d.one(r), 1, maxSlots)
	case "memory":
		d.slotMemory = d.number(name, d.one(r), 0, maxAmount/mib) * mib
	case "disk":
		d.DiskBytes = d.number(name, d.one(r), 0, maxAmount/mib) * mib
	case "priority":
		d.Priority = d.number(name, d.one(r), 1, 100)
	case "walltime":
		d.TimeLimit = d.period(name, d.one(r), time.Minute)
	case "cputime":
		d.cpuTime = d.period(name, d.one(r), time.Minute)
	case "lifetime":
		d.Keep = d.period(name, d.one(r), time.Minute)
	case "starttime":
		d.NotBefore = d.instant(name, d.one(r))
	case "dryrun", "exclusiveexecution":
		if d.yes(r) {
			d.unsupported(name)
		}
	default:
		d.ignore(name)
	}
}

// words returns values that must be plain. An amount may be given as a least one, and gets that.
func (d *xrslDraft) words(r relation, values []value) (words []string) {
	amount := slices.Contains([]string{"memory", "disk", "runtimeenvironment"}, r.attribute)
	if r.operator != "=" && (r.operator != ">=" || !amount) {
		d.fail("%s takes = here, not %s", r.attribute, r.operator)
	}
	for _, v := range values {
		if v.isList {
			d.fail("%s has parentheses where a plain value should be", r.attribute)
		}
		words = append(words, v.text)
	}
	return words
}

func (d *xrslDraft) one(r relation) string {
	words := d.words(r, r.values)
	if len(words) != 1 {
		d.fail("%s takes one value, not %d; quote one that has spaces", r.attribute, len(words))
		return ""
	}
	return words[0]
}

func (d *xrslDraft) yes(r relation) bool {
	word := strings.ToLower(d.one(r))
	if !slices.Contains([]string{"yes", "no", "true", "false"}, word) {
		d.fail("%s is %.40q, not yes or no", r.attribute, word)
	}
	return word == "yes" || word == "true"
}

// pairs returns lists of two values or more. The rest are options of a transfer.
func (d *xrslDraft) pairs(r relation) (pairs [][]string) {
	for _, v := range r.values {
		if words := d.words(r, v.list); len(words) < 2 {
			d.fail(`%s takes pairs, like ("name" "")`, r.attribute)
		} else {
			pairs = append(pairs, words)
		}
	}
	return pairs
}
