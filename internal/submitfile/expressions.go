package submitfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/limits"
)

// NewPlaceholder returns text to stand for $(Cluster) until the pool replaces it with the number.
//
// It is a random number of 15 digits. Being a number, it parses wherever the real one will, so an
// expression that holds it is valid both before and after the replacement. Such an expression is
// stored as it was written, since the canonical text of $(Cluster).$(Process) is a rounded real.
func NewPlaceholder() string {
	const lowest = 1e14
	return strconv.FormatInt(lowest+rand.Int64N(9*lowest), 10)
}

// expression is a parsed value. A macro keeps its last, since the next job's is nearly always the same.
type expression struct {
	classad.Expr
	source string
	// stored is what goes into a job: the text that classad.Parse reads.
	stored string
	random bool
}

// parseCost is the work counted for each byte that is parsed as an expression.
const parseCost = 8

func (p *parser) parseExpression(text string) (*expression, error) {
	if text == "" {
		return nil, errors.New("the value is empty")
	}
	if err := p.budget.spend(parseCost * min(len(text), classad.MaxSize)); err != nil {
		return nil, err
	}
	parsed, err := classad.ParseOld(text)
	if syntax, ok := errors.AsType[*classad.SyntaxError](err); ok && strings.HasPrefix(text[syntax.Offset:], "#") {
		return nil, errors.New("a comment needs a line of its own")
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", quote(text), err)
	}
	e := &expression{Expr: parsed, source: text, stored: parsed.String(), random: classad.Calls(parsed, "random")}
	if p.reads.cluster {
		e.stored = classad.Modernize(text)
	}
	if len(e.stored) > limits.ExpressionBytes {
		return nil, fmt.Errorf("an expression may have at most %d KiB", limits.ExpressionBytes>>10)
	}
	return e, nil
}

// expressionOf parses text, which is what m expands to for the present job.
func (p *parser) expressionOf(m *macro, text string) (*expression, error) {
	if m.parsed != nil && m.parsed.source == text {
		return m.parsed, nil
	}
	e, err := p.parseExpression(text)
	if err != nil {
		return nil, err
	}
	// Patterns are slow to check, and a large array's later jobs seldom have faults of another kind.
	if p.faultChecks++; p.faultChecks <= maxWarnings {
		if fault := classad.Fault(e.Expr); fault != nil {
			p.warnOnce("fault "+m.key, m.line, fmt.Sprintf("%s: %v, so that part is always an error", m.shown(), fault))
		}
	}
	m.parsed = e
	return e, nil
}

// evaluate computes an expression now, with the attributes of ad, which may be nil.
func (p *parser) evaluate(e *expression, ad *jobAd) (classad.Value, error) {
	steps := 0
	env := classad.Env{Now: p.now.Unix, Seed: rand.Uint64(), Spent: &steps}
	if ad != nil {
		env.My = ad
	}
	p.reads.process = p.reads.process || e.random
	value := env.Eval(e.Expr)
	if ad != nil && ad.err != nil {
		return value, ad.err
	}
	return value, errors.Join(p.budget.spendOnFile(steps*stepCost), p.checkCluster())
}

// checkCluster refuses to compute with text that holds the placeholder.
func (p *parser) checkCluster() error {
	if !p.reads.cluster {
		return nil
	}
	return p.cannotRun(wholeFile, "", "computing with $(Cluster)", "it is not known until the jobs are queued")
}

// jobAd is the job being built, as a keyword's expression sees it: a job that has not yet run.
type jobAd struct {
	*parser
	err error
	// later is an attribute that was asked for and that has a value only once the job has run.
	later string
}

var laterAttributes = map[string]string{}

func init() {
	for name := range strings.FieldsSeq("MemoryUsage DiskUsage ImageSize ResidentSetSize NumJobStarts NumJobCompletions " +
		"NumShadowStarts NumHolds JobRunCount HoldReasonCode LastHoldReasonCode ExitCode RemoteWallClockTime") {
		laterAttributes[strings.ToLower(name)] = name
	}
}

// Lookup implements [classad.Ad].
func (ad *jobAd) Lookup(name string) classad.Expr {
	if ad.err != nil {
		return nil
	}
	value, e, err := ad.attribute(name)
	if ad.err = err; e != nil {
		ad.reads.process = ad.reads.process || e.random
		return e.Expr
	}
	return classad.Literal(value)
}

func (ad *jobAd) attribute(name string) (classad.Value, *expression, error) {
	m := ad.macros[attributePrefix+name]
	if s, ok := spellingByKey[attributePrefix+name]; ok && strings.HasPrefix(name, "request") {
		m = ad.setting(s.keyword)
	}
	if m != nil && m.value != "" {
		cluster := ad.reads.cluster
		text, err := ad.value(m)
		defer func() { ad.reads.cluster = ad.reads.cluster || cluster }()
		if err != nil || text == "" {
			return classad.Undefined(), nil, err
		}
		if unit, ok := requestUnits[name]; ok {
			if x, ok := parseSize(text, unit); ok {
				return classad.Int(int64(x)), nil, nil
			}
		}
		e, err := ad.expressionOf(m, text)
		return classad.Undefined(), e, m.blame(err)
	}

	if later, ok := laterAttributes[name]; ok {
		ad.later = later
	}
	switch name {
	case "procid", "clusterid":
		text, _ := ad.predefined(name)
		n, _ := strconv.ParseInt(text, 10, 64)
		return classad.Int(n), nil, nil
	case "requestcpus", "jobstatus":
		return classad.Int(1), nil, nil
	case "numjobstarts", "numjobcompletions", "jobruncount", "diskusage", "imagesize", "remotewallclocktime":
		return classad.Int(0), nil, nil
	case "qdate", "currenttime":
		return classad.Int(ad.now.Unix()), nil, nil
	}
	return classad.Undefined(), nil, nil
}

// compute evaluates the value of the keyword being applied. The result is undefined only if
// the file says so, or if it depends on what cannot be known yet; then the default applies.
func (j *job) compute(text, want string) (classad.Value, error) {
	e, err := j.expressionOf(j.source, text)
	if err != nil {
		return classad.Value{}, fmt.Errorf("%w; give %s", err, want)
	}
	if v, ok := classad.Constant(e.Expr); ok {
		return v, j.checkCluster()
	}
	ad := &jobAd{parser: j.parser}
	v, err := j.evaluate(e, ad)
	if err != nil {
		return v, err
	}
	for _, ref := range classad.References(e.Expr) {
		if ref.Scope == classad.TargetScope {
			ad.later = ref.String()
		}
	}
	switch {
	case ad.later != "":
		j.warnOnce("later "+j.source.key, j.source.line, fmt.Sprintf(
			"%s is computed once, at submission, as %s; it does not follow %s", j.source.shown(), v, printable(ad.later)))
	case v.IsUndefined():
		return v, fmt.Errorf("%s evaluates to undefined; give %s", quote(text), want)
	}
	return v, nil
}

// keep returns the value of the keyword being applied as an expression for the pool to evaluate.
// One that is the constant that applies anyway comes back empty.
func (j *job) keep(text string, anyway classad.Value) (string, error) {
	e, err := j.expressionOf(j.source, text)
	if err != nil {
		return "", err
	}
	if v, ok := classad.Constant(e.Expr); ok && v == anyway {
		return "", nil
	}
	return e.stored, j.budget.spendOnFile(len(e.stored))
}

// joined combines stored expressions with && or ||. Either may be empty.
func joined(a, op, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return "(" + a + ") " + op + " (" + b + ")"
}
